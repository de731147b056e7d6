#pragma once

#include "jobs/errands.h"
#include "jobs/inputs.h"
#include "widgets/common/named_moment.h"
#include "widgets/selection/drawn_selection.h"
#include "window/indexing.h"
#include "window/playback.h"
#include "window/project_document.h"

#include <set>

namespace blindspot {

/// What is open, and which of it is shown. Files are read off the GUI thread.
class Workspace : public QObject {
    Q_OBJECT

public:
    /// Unsaved work is kept in the folder. With none, projects are only looked at.
    explicit Workspace(const std::filesystem::path &recoveryFolder);
    ~Workspace() override;

    JobQueue &queue() { return queue_; }
    ProjectDocument &project() { return project_; }
    Playback &playback() { return playback_; }
    Errands &errands() { return errands_; }
    SelectionDocument &selection() { return selection_; }
    DrawnSelection &drawnSelection() { return drawnSelection_; }
    Indexing &indexing() { return indexing_; }
    /// What fails in it becomes a problem().
    Background &background() { return background_; }

    /// If one of these fails, openingFailed() says why and what was open stays open.
    void openInputs(const InputPaths &paths);
    void openFrame(int frame);
    /// These two give up what is unsaved, and the runs in the list.
    void openProject(const std::string &path);
    void closeProject();
    bool hasInputs() const { return !inputs_.job.frame.cameras.empty(); }
    const Inputs &inputs() const { return inputs_; }
    /// The last model and scene that were to be opened, whatever came of it. None after a project.
    const std::optional<InputPaths> &lastAskedFor() const { return lastAskedFor_; }
    bool isOpening() const { return onTrial_.has_value() || reader_.isBusy() || project_.isReading(); }

    /// Null if no run is shown.
    const ListedRun *shown() const { return queue_.find(shown_); }
    /// The shown run, or while it is played, as much of it as has come.
    const ListedRun *drawn() const { return playback_.current() != nullptr ? playback_.current() : shown(); }
    /// That one, or else the clean prediction of the open frame.
    const Run &run() const { return drawn() != nullptr ? drawn()->run : cleanRun_; }
    Moment moment() const;
    NamedMoment namedMoment() const { return {moment(), shown() != nullptr ? tr("Run %1").arg(shown_) : QString()}; }
    /// With its frame, once its arrays have been read. 0 shows none.
    void show(RunId id);
    /// From now until another is chosen, each run on the open frame is shown once it has a plan.
    /// So a refused run hides nothing.
    void followNewRuns() { isFollowing_ = true; }
    void setStep(std::optional<int> step);

    /// Whether the run is of the open model and frame.
    bool isOnOpenFrame(const Run &run) const;
    const ListedRun *compared() const;
    void compareWith(RunId id);
    const std::set<RunId> &overlaid() const { return overlaid_; }
    void setOverlaid(RunId id, bool isOverlaid);

    /// Plays the shown run as it happened.
    void play(int speed);
    /// Each queues a run again, and shows it when there is something to see. `step` counts from 1.
    void resume(RunId id);
    void rebuild(RunId id, int step);
    /// The open model is checked when it is opened, and only warnings are told of. This tells the outcome either way.
    void checkModel();
    /// Points the runs that were made with a model at where it is now.
    void relinkModel(const std::string &from, const std::string &sha256, const std::string &to);
    /// Lets the runs that came with a project reach their server, which only the user may decide.
    void chooseHost(const std::string &host);

Q_SIGNALS:
    void inputsChanged();
    /// For inputs that came from a run.
    void sceneFound();
    void inputsOpened(const blindspot::InputPaths &paths);
    /// A project's selection and settings are to be those of the next run.
    void setupOpened(const blindspot::Job &job, bool isSaved);
    void projectOpened();
    void projectClosed();
    void resumed();
    /// At most once in 40 ms while events stream in.
    void changed();
    void openingFailed(const QString &message);
    void runFailed(blindspot::RunId id, const blindspot::Ended &ended);
    void problem(const QString &message);
    void warning(const QString &message);
    void runWarning(blindspot::RunId id, const QString &message);
    void notice(const QString &message);

private:
    struct Trial {
        Inputs inputs;
        InputPaths paths;
    };

    /// Calls `then` unless the indexing is cancelled.
    void readInputs(const InputPaths &paths, InputOptions options, const std::function<void(const Inputs &)> &then);
    void announce(const InputPaths &paths);
    void warnOfFaults();
    Job predictionJob(const Inputs &inputs) const;
    void replaceInputs(const Inputs &inputs, const std::optional<Prediction> &clean);
    void acceptInputs(const Inputs &inputs);
    void forgetRuns();
    void adoptProject(const OpenedProject &opened);
    void switchTo(RunId id);
    void takeInputsOf(const Run &run, bool mayLoadModel);
    void lookForScene();
    void prove(const JobSpec &spec);
    void receiveForRun(RunId id, const Event &event);
    void receivePrediction(const Run &run, const Event &event);
    void receiveCheck(const Run &run);
    void redrawSoon(const Event &event);

    JobQueue queue_;
    Errands errands_{queue_};
    ProjectDocument project_;
    Playback playback_;
    SelectionDocument selection_;
    DrawnSelection drawnSelection_{selection_};
    Inputs inputs_;
    std::optional<InputPaths> lastAskedFor_;
    Run cleanRun_;
    std::optional<Trial> onTrial_;     ///< Takes the place of inputs_ once the worker has accepted its model.
    std::string provenDevice_ = "cpu"; ///< The last that a worker could use. New inputs are tried on it.
    std::string provenHost_;
    RunId shown_ = 0;
    RunId compared_ = 0;
    std::set<RunId> overlaid_;
    RunId wanted_ = 0;     ///< To be shown once it has been read.
    RunId lastOpened_ = 0; ///< Runs up to this one came with the project.
    RunId rebuiltRun_ = 0;
    RebuiltStep rebuilt_;
    std::optional<int> step_;
    bool isFollowing_ = false;
    bool isCheckAskedFor_ = false;
    QTimer redraw_;
    Indexing indexing_; ///< Outlives the threads below.
    Background reader_;
    Background background_;
};

} // namespace blindspot
