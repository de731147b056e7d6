#pragma once

#include "core/text.h"
#include "jobs/queue/job_queue.h"
#include "project/working_project.h"
#include "widgets/common/background.h"

namespace blindspot {

/// The window's project. It stores the queue's runs step by step, knows what else is unsaved, and lets go of the arrays
/// of runs that have not been looked at for long. Its files are read and written on one thread of its own.
class ProjectDocument : public QObject {
    Q_OBJECT

public:
    /// With no folder, projects are only looked at.
    ProjectDocument(JobQueue &queue, const std::filesystem::path &recoveryFolder);
    ~ProjectDocument() override;

    /// Empty until it is first saved.
    const std::string &path() const { return path_; }
    bool isViewer() const { return isViewer_; }
    bool canSaveInPlace() const { return !path_.empty() && !isReadOnly_; }
    bool isModified() const;
    bool isReading() const { return reading_ > 0; }
    /// Whether all that has been handed over has reached the disk, or failed to.
    bool isIdle() const { return !storage_.isBusy() && !autosave_.isActive(); }
    bool holdsAllRuns() const { return unstored_.empty(); }
    bool holds(RunId id) const { return !path_.empty() && !unstored_.contains(id); }

    /// Whether the run's arrays are in a file, so that memory need not hold them.
    bool canReadBack(RunId id) const;

    /// Each of these gives up what is unsaved, and empties the queue. If opening fails, nothing changes.
    void open(const std::string &path);
    void close();
    /// With no path, in place. `then` is called if it has worked.
    void save(const std::string &path = {}, const std::function<void()> &then = {});
    void findRecoveryFiles(const std::function<void(const std::vector<RecoveryFile> &)> &then);

    /// Calls `then` once the run has its arrays, which may be at once.
    void withArrays(RunId id, const std::function<void()> &then);
    /// With their figures by class, which runs that have no arrays may lack.
    void withAllFigures(const std::function<void(const std::map<RunId, Run> &)> &then);
    /// For its label, or the path of its model.
    void edit(RunId id, const std::function<void(Run &)> &change);
    void setSetupEdited(bool isEdited);

    /// The frame, the selection and the settings of the next run.
    std::function<std::optional<Job>()> setup = [] { return std::nullopt; };
    /// Those that must keep their arrays.
    std::function<std::set<RunId>()> runsInSight;
    int64_t mostArrayBytes = 2 * GiB;

Q_SIGNALS:
    void aboutToForgetRuns();
    /// The queue has the runs by now, and `project` only the newest.
    void opened(const blindspot::OpenedProject &project);
    void openingFailed(const QString &message);
    /// While withArrays() reads a large run: all of it but its result's values. Only for drawing.
    void glanced(const blindspot::ListedRun &listed);
    void readingFailed(blindspot::RunId id);
    void aboutToSave();
    void saved();
    /// Its name, or whether it is modified.
    void changed();
    /// What was to be stored is in memory only.
    void storingFailed(const QString &message);
    void problem(const QString &message);

private:
    using Work = std::function<void(WorkingProject &)>;
    using Then = std::function<void(const QString &failure)>;

    /// Both are left out if another project has been opened by their turn.
    void onDisk(const Work &work, const Then &then);
    void store(RunId id, const Work &work);
    void storeWhole(RunId id);
    void receive(RunId id, const Event &event);
    void flush();
    ProjectState state(bool hasAllRuns) const;
    void adopt(const OpenedProject &project, std::map<RunId, ListedRun> runs);
    void noteChange();
    void keepForRecovery();
    void freeMemory();

    JobQueue &queue_;
    WorkingProject files_; ///< Touched on the thread of storage_ alone.
    bool isViewer_;
    int generation_ = 0;
    std::string path_;
    bool isReadOnly_ = false;
    ProjectState unsaved_; ///< Without runs or a setup.
    int changeCount_ = 0;
    std::set<RunId> unstored_; ///< Those that the disk refused.
    std::set<RunId> editedAndRemoved_;
    std::set<RunId> dropped_; ///< Those that were not worth storing.
    std::map<RunId, std::vector<Event>> unwritten_;
    bool wantsFlush_ = false;
    bool hasRecoveryFailed_ = false;
    std::map<RunId, std::vector<std::function<void()>>> awaitingArrays_;
    std::map<RunId, int> lastUse_;
    int uses_ = 0;
    int reading_ = 0;
    QTimer autosave_;
    Background storage_;
};

} // namespace blindspot
