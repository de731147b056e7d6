#pragma once

#include "project/recovery.h"

namespace blindspot {

/// What a window has of a project.
struct ProjectState {
    std::map<RunId, Run> runs;
    std::optional<Job> setup;
    /// What is not saved until the user says so. Runs and their steps are stored as they come.
    bool isSetupEdited = false;
    std::set<RunId> edited;
    std::set<RunId> removed;
};

struct OpenedProject {
    std::string path;   ///< Empty if it has no name yet.
    ProjectState state; ///< Only the newest run has its arrays.
    RunId lastId = 0;
    bool isReadOnly = false;
    std::vector<std::string> cautions;
};

/// A run that was refused, or cancelled before it had a plan, is listed but not stored.
bool isWorthStoring(const Run &run);

/// The files behind a window: its project, if that has a name, and its recovery file. For one thread at a time.
/// Its members throw as Project's do.
class WorkingProject {
public:
    /// With no folder, it opens projects for reading only and keeps nothing.
    explicit WorkingProject(std::filesystem::path recoveryFolder) : folder_(std::move(recoveryFolder)) {}

    /// A project, with any changes to it that a crash left unsaved; or one of recoveryFiles().
    /// Unless it throws, what was open is closed.
    OpenedProject open(const std::filesystem::path &path);
    /// Gives up what is not saved, and begins a project with no name.
    void close();
    std::vector<RecoveryFile> recoveryFiles() const { return findRecoveryFiles(folder_); }
    /// Counts the projects that have been opened and closed.
    int generation() const { return generation_; }

    Run load(RunId id, const Project::Glance &glance = {});
    /// After one of these has failed for a run, the rest of that run is ignored until it is saved as a whole.
    void putRun(RunId id, const Run &run);
    void addEvents(RunId id, const std::vector<Event> &events);
    void removeRun(RunId id);

    /// Needs only the edited ones of the state's runs.
    void keepForRecovery(const ProjectState &state);
    void dropRecovery();
    void save(const ProjectState &state);
    /// Replaces the file as a whole or not at all, and goes on with it.
    void saveAs(const std::filesystem::path &path, const ProjectState &state);

private:
    bool isOpen(const std::filesystem::path &path) const;
    Project &recovery();
    Project &writable();
    void storing(RunId id, const std::function<void(Project &)> &action);

    std::filesystem::path folder_;
    std::shared_ptr<Project> named_;
    std::shared_ptr<Project> recovery_;
    std::string whyReadOnly_;
    std::set<RunId> unstored_;
    int generation_ = 0;
};

} // namespace blindspot
