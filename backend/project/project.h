#pragma once

#include "jobs/run.h"

#include <filesystem>

namespace SQLite {
class Database;
}

namespace blindspot {

/// A project file: frames, and the runs made on them. The format is described in docs/formats.md.
/// Every member throws BadInput for a file that is not a sound project, and std::runtime_error if the disk fails it.
class Project {
public:
    enum class Mode : uint8_t { Read, Write };
    using RunId = int64_t;

    /// Mode::Write creates the file if there is none.
    Project(std::filesystem::path path, Mode mode);
    ~Project();

    /// Throws now what opening for writing would throw later, and creates nothing.
    static void checkWritable(const std::filesystem::path &path);

    /// Each of these two is one transaction.
    RunId addRun(const Job &job, const std::vector<Event> &events);
    void addEvents(RunId run, const std::vector<Event> &events);

    /// Oldest first.
    std::vector<RunId> runs() const;
    Run loadRun(RunId id) const;

private:
    template <class Action> auto guarded(const Action &action) const;
    void checkFormat(Mode mode);
    int64_t storeFrame(const Frame &frame);
    void storeEvents(RunId run, const std::vector<Event> &events);

    std::filesystem::path path_;
    std::unique_ptr<SQLite::Database> database_;
};

} // namespace blindspot
