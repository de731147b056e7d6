#pragma once

#include "widgets/common/banner.h"
#include "window/project_opener.h"

namespace blindspot {

class AttackPanel;

/// Makes jobs of the open frame, the selection and the settings, queues them, and offers a way on when one fails.
class Launcher : public QObject {
    Q_OBJECT

public:
    Launcher(JobQueue &queue, BackgroundRequests &requests, ProjectDocument &project, SelectionDocument &selection,
             OpenInputs &open, RunViewer &viewer, ProjectOpener &opener, Background &background, AttackPanel &settings,
             Banner &banner);

    /// Nothing, with a banner that says why, if a setting makes no sense.
    std::optional<Job> attackJob();
    RunId start(Job job);
    void startAttack();
    void chooseWorstCase();
    void startSeries(const std::vector<SeriesJob> &jobs);
    /// `makeJob` reads files, and is called off the GUI thread.
    void startWhenMade(const std::function<Job()> &makeJob);
    /// Of the whole of each view that has selected pixels, or of all views if none has.
    void startGradient();
    void resume(RunId id);
    void continueRun(RunId id, int steps);
    /// Makes the run's selection and settings those of the next.
    void duplicate(RunId id);
    /// Takes a gradient first, unless there is one for this frame and aim.
    void selectStrongest(double share);

    /// The next attack, as far as its cost goes.
    const JobSpec &costedSpec() const { return costedSpec_; }
    /// Why no cost is being worked out, or empty.
    const QString &obstacle() const { return obstacle_; }

Q_SIGNALS:
    void started(const blindspot::JobSpec &spec);
    void seriesStarted();
    void dataSetStarted();
    /// The settings are about to be given the keyboard.
    void settingsWanted();
    void modelWanted(blindspot::RunId id);

private:
    struct WantedSelection {
        RunId gradient = 0;
        double share = 0;
    };

    std::optional<Job> jobOn(Selection selection, Task task);
    void prepareToStart(const JobSpec &spec);
    void editSettings();
    void updateCost();
    const Run *knownGradient() const;
    void selectFrom(const Run &gradient, double share);
    Banner::Remedy remedyOnThisMachine(RunId id, const QString &label, const std::function<void(JobSpec &)> &change);
    Banner::Remedy remedyOfGiving(RunId id, const JobSpec &spec);
    void offerRemedy(RunId id, const Ended &ended);

    JobQueue &queue_;
    BackgroundRequests &requests_;
    ProjectDocument &project_;
    SelectionDocument &selection_;
    OpenInputs &open_;
    RunViewer &viewer_;
    ProjectOpener &opener_;
    Background &background_;
    AttackPanel &settings_;
    Banner &banner_;
    JobSpec costedSpec_;
    QString obstacle_;
    QString budgetRefusal_; ///< What the banner said of the last run that did not fit.
    WantedSelection wanted_;
};

} // namespace blindspot
