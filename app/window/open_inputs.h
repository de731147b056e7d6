#pragma once

#include "jobs/options/inputs.h"
#include "jobs/queue/background_requests.h"
#include "widgets/selection/selection_document.h"
#include "window/indexing.h"
#include "window/messages.h"
#include "window/project_document.h"

namespace blindspot {

/// The model, the scene and the frame that are open, and what the model makes of that frame.
/// Files are read off the GUI thread.
class OpenInputs : public QObject {
    Q_OBJECT

public:
    OpenInputs(JobQueue &queue, BackgroundRequests &requests, ProjectDocument &project, SelectionDocument &selection,
               Messages &messages);
    ~OpenInputs() override;

    /// If one of these fails, Messages::openingFailed() says why.
    void openInputs(const InputPaths &paths);
    void openFrame(int frame);
    /// Opens those that a run was made on, and looks for its scene.
    void takeInputsOf(const Run &run, bool mayLoadModel);
    /// For a project that is about to be opened.
    void stopOpening();

    bool hasInputs() const { return !inputs_.job.frame.cameras.empty(); }
    const Inputs &inputs() const { return inputs_; }
    /// The prediction on the clean frame, as far as it has got.
    const Run &cleanRun() const { return cleanRun_; }
    /// The last model and scene that were to be opened, whatever came of it. None after a project.
    const std::optional<InputPaths> &lastAskedFor() const { return lastAskedFor_; }
    bool isOpening() const { return onTrial_.has_value() || reader_.isBusy() || project_.isReading(); }
    /// Whether the run is of the open model and frame.
    bool isOnOpenFrame(const Run &run) const;
    Indexing &indexing() { return indexing_; }

    /// The model is checked when it is opened, and only warnings are shown. This shows the outcome either way.
    void checkModel();
    /// Points the runs that were made with a model at where it is now.
    void relinkModel(const std::string &from, const std::string &sha256, const std::string &to);
    /// Lets the runs of that live model be computed, which only the user may decide. It has their choice of `python`.
    void giveLiveModel(const JobSpec &given);
    /// Lets the runs that came with a project reach their server, which only the user may decide.
    void chooseHost(const std::string &host);

Q_SIGNALS:
    /// The user's choice is about to replace the inputs.
    void aboutToReplace();
    void inputsChanged();
    void inputsOpened(const blindspot::InputPaths &paths);
    /// For inputs that came from a run.
    void sceneFound();
    void cleanRunAdvanced(const blindspot::Event &event);
    /// Of isOpening(), or anything above.
    void stateChanged();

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
    void lookForScene();
    void noteWorkingDevice(const JobSpec &spec);
    void receiveForRun(RunId id, const Event &event);
    void receivePrediction(const Run &run, const Event &event);
    void receiveCheck(const Run &run);

    JobQueue &queue_;
    BackgroundRequests &requests_;
    ProjectDocument &project_;
    SelectionDocument &selection_;
    Messages &messages_;
    Inputs inputs_;
    std::optional<InputPaths> lastAskedFor_;
    Run cleanRun_;
    std::optional<Trial> onTrial_;      ///< Takes the place of inputs_ once the worker has accepted its model.
    std::string workingDevice_ = "cpu"; ///< The last that a worker could use. New inputs are tried on it.
    std::string workingHost_;
    bool isCheckAskedFor_ = false;
    Indexing indexing_; ///< Outlives the threads below.
    Background reader_;
    Background sceneFinder_;
};

} // namespace blindspot
