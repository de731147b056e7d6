#pragma once

#include "jobs/errands.h"
#include "jobs/inputs.h"
#include "jobs/moment.h"
#include "widgets/common/background.h"
#include "widgets/selection/selection_document.h"

#include <set>

namespace blindspot {

/// What is open, and which of it is shown. Files are read off the GUI thread.
class Workspace : public QObject {
    Q_OBJECT

public:
    Workspace();

    JobQueue &queue() { return queue_; }
    Errands &errands() { return errands_; }
    SelectionDocument &selection() { return selection_; }
    /// What fails in it becomes a problem().
    Background &background() { return background_; }

    /// If one of these fails, openingFailed() says why and what was open stays open. Runs stay in the list either way.
    void openInputs(const InputPaths &paths);
    void openFrame(int frame);
    void openProject(const std::string &path);
    bool hasInputs() const { return !inputs_.job.frame.cameras.empty(); }
    const Inputs &inputs() const { return inputs_; }
    bool isOpening() const { return onTrial_.has_value() || reader_.isBusy(); }

    /// Null if no run is shown.
    const ListedRun *shown() const { return queue_.find(shown_); }
    /// The shown run, or else the clean prediction of the open frame.
    const Run &run() const { return shown() != nullptr ? shown()->run : cleanRun_; }
    Moment moment() const { return {&run(), step_, cleanRun_.clean ? &*cleanRun_.clean : nullptr}; }
    /// With its frame. 0 shows none.
    void show(RunId id);
    /// From now until another is chosen, each run on the open frame is shown once it has a plan.
    /// So a refused run hides nothing.
    void followNewRuns() { isFollowing_ = true; }
    void setStep(std::optional<int> step);

    /// Whether the run is of the open model and frame.
    bool isOnOpenFrame(const Run &run) const;
    /// The shown run, or else the newest on the open frame, that is a finished Gradient. Null if there is none.
    const ListedRun *gradientRun(bool mustCoverAllViews = false) const;
    const ListedRun *compared() const;
    void compareWith(RunId id);
    const std::set<RunId> &overlaid() const { return overlaid_; }
    void setOverlaid(RunId id, bool isOverlaid);

    /// The attacks that have steps which are in no project, whether they have ended or not.
    std::vector<const ListedRun *> unsavedRuns() const;
    void noteSaved(RunId id, size_t steps) { savedSteps_[id] = steps; }

Q_SIGNALS:
    void inputsChanged();
    void frameCountChanged();
    void inputsOpened(const blindspot::InputPaths &paths);
    void projectOpened(const QString &path);
    /// At most once in 40 ms while events stream in.
    void changed();
    void openingFailed(const QString &message);
    void runFailed(blindspot::RunId id, const blindspot::Ended &ended);
    void problem(const QString &message);
    void warning(const QString &message);
    void notice(const QString &message);

private:
    struct Trial {
        Inputs inputs;
        InputPaths paths;
    };

    Job predictionJob(const Inputs &inputs) const;
    void replaceInputs(const Inputs &inputs, const std::optional<Prediction> &clean);
    void acceptInputs(const Inputs &inputs);
    void switchTo(RunId id);
    void takeInputsOf(const ListedRun &listed);
    void receiveForRun(RunId id, const Event &event);
    void receivePrediction(const Run &run, const Event &event);
    void redrawSoon(const Event &event);

    JobQueue queue_;
    Errands errands_{queue_};
    SelectionDocument selection_;
    Inputs inputs_;
    Run cleanRun_;
    std::optional<Trial> onTrial_;     ///< Takes the place of inputs_ once the worker has accepted its model.
    std::string provenDevice_ = "cpu"; ///< The last that a worker could use. New inputs are tried on it.
    RunId shown_ = 0;
    RunId compared_ = 0;
    std::set<RunId> overlaid_;
    std::map<RunId, size_t> savedSteps_;
    std::optional<int> step_;
    bool isFollowing_ = false;
    QTimer redraw_;
    Background reader_;
    Background background_;
};

} // namespace blindspot
