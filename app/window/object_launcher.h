#pragma once

#include "jobs/objects/object_jobs.h"
#include "window/launcher.h"

namespace blindspot {

/// Starts gradients, attacks and searches about the objects of the open frame, with the panel's settings.
class ObjectLauncher : public QObject {
    Q_OBJECT

public:
    enum class Pixels : uint8_t { Selection, Own, Others, Strongest };
    struct Request {
        Goal goal = Goal::Vanish;
        std::optional<int> target;
        Pixels pixels = Pixels::Selection;
        double strongestShare = DefaultStrongestShare;
        std::optional<Search::Axis> search;
    };

    ObjectLauncher(JobQueue &queue, Background &background, Messages &messages, Launcher &launcher);

    /// In all views.
    void startGradient(const FrameObjects &objects, const FrameObject &object);
    void startAttack(const FrameObjects &objects, const FrameObject &object, const Request &request);
    void startLadder(const FrameObjects &objects);
    /// For what fools the model as a whole.
    void startSearch(Search::Axis axis);

private:
    /// A refusal goes to the banner, and then this returns 0.
    RunId start(const std::function<Job(Job)> &change);
    void attackStrongest(const Run &gradient, Job job, const Request &request);

    Background &background_;
    Messages &messages_;
    Launcher &launcher_;
    std::map<RunId, std::pair<Job, Request>> awaitingGradient_;
};

} // namespace blindspot
