#pragma once

#include "jobs/inputs.h"
#include "jobs/run.h"

#include <QPointer>
#include <QThreadPool>
#include <QTimer>

namespace blindspot {

class WorkerJob;

/// What the window shows, and what can be done to it. Files and models are dealt with off the GUI thread.
class Workspace : public QObject {
    Q_OBJECT

public:
    Workspace();
    ~Workspace() override;

    /// If one of these fails, problem() says why and what was open stays open.
    void openInputs(const InputPaths &paths);
    void openProject(const std::string &path);

    /// `spec` is inputs().job.spec with the user's selection and settings.
    void startAttack(JobSpec spec);
    void cancel();

    void addRunToProject(const std::string &path);
    void exportImages(const std::string &folder);

    bool hasInputs() const { return !inputs_.job.frame.cameras.empty(); }
    const Inputs &inputs() const { return inputs_; }
    /// The run to show. It gives way to a new one only when that has a plan, so a refused run loses nothing.
    const Run &run() const { return run_; }
    /// The run that is going on, which may not be shown yet; otherwise run().
    const Run &newestRun() const { return starting_ ? *starting_ : run_; }
    /// The shown run's result as images. Empty until it has one.
    const Array<uint8_t> &attackedPixels() const { return attackedPixels_; }

    bool isOpening() const { return opening_.has_value(); }
    bool isAttacking() const;
    bool isCancelling() const { return isAttacking() && isCancelling_; }
    qint64 workerProcessId() const;

Q_SIGNALS:
    void inputsChanged();
    /// At most once in 40 ms while events stream in.
    void runChanged();
    void problem(const QString &message);
    void warning(const QString &message);
    void notice(const QString &message);

private:
    template <class Work, class Then> void inBackground(const Work &work, const Then &then);
    void replaceInputs(Inputs inputs, Run run);
    void start(Job job);
    void stopWorker();
    void receive(const Event &event);
    void announceWarnings();
    void show(Run run);
    void makeAttackedPixels();

    Inputs inputs_;
    std::string provenDevice_ = "cpu"; ///< The last that a worker could use. New inputs are tried on it.
    Run run_;
    std::optional<Run> starting_;
    std::optional<Inputs> opening_; ///< Take the place of inputs_ once the worker has accepted their model.
    Array<uint8_t> attackedPixels_;
    QPointer<WorkerJob> worker_;
    bool isCancelling_ = false;
    QTimer redraw_;
    QThreadPool background_;
};

} // namespace blindspot
