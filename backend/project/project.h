#pragma once

#include "project/event_writer.h"
#include "project/packing.h"
#include "project/project_file.h"

#include <map>

namespace blindspot {

/// Frames, the runs made on them, and what was set up for the next. The format is described in docs/project-format.md.
/// Each member is one transaction, and throws as ProjectFile does.
class Project {
public:
    using Mode = ProjectFile::Mode;
    /// Is given a run that lacks only its result's values, if those will take long to read.
    using Glance = std::function<void(const Run &)>;

    Project(std::filesystem::path path, Mode mode) : file_(std::move(path), mode) {}

    const std::filesystem::path &path() const { return file_.path(); }

    /// Oldest first.
    std::vector<RunId> runs() const;
    std::map<RunId, std::string> creationTimes() const;
    /// A run that has no end is given Outcome::Interrupted. With Arrays::Skip it lacks even its figures by class.
    Run loadRun(RunId id, Arrays arrays = Arrays::Read, const Glance &glance = {}) const;
    /// Takes the place of the run with that id if there is one. Without an id it is the next.
    RunId putRun(const Run &run, std::optional<RunId> id = {});
    void addEvents(RunId id, const std::vector<Event> &events);
    /// Stores the run's label, host, model and scene. The setup follows the model if it had the same.
    void relabel(RunId id, const Run &run);
    void removeRun(RunId id);

    /// The frame, the selection and the settings that a window had when it last saved.
    std::optional<Job> setup() const;
    /// Only if there is a setup.
    RunId lastRunBeforeSetup() const;
    void putSetup(const std::optional<Job> &job);

    /// What a window keeps in a recovery file besides runs and a setup. Empty if there is none.
    std::string recoveryText() const;
    void putRecoveryText(const std::string &text);

private:
    void write(const std::function<void(SQLite::Database &)> &action);
    void writeEvents(SQLite::Database &database, RunId id, const std::vector<Event> &events);
    /// From a row with the columns of `runs`.
    Run runIn(SQLite::Database &database, SQLite::Statement &row, Arrays arrays, const Glance &glance = {}) const;

    ProjectFile file_;
    std::map<RunId, EventWriter> writers_;
    mutable std::pair<int64_t, Frame> lastFrame_; ///< So that the runs on one frame share its pixels.
};

} // namespace blindspot
