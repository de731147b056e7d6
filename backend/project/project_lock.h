#pragma once

#include <filesystem>

namespace blindspot {

/// Keeps other writers out. It is on one byte just past those that SQLite locks, and the system lets go of it however
/// its holder ends, so it is never stale.
class ProjectLock {
public:
    /// Creates the file if need be, and takes it away again if it stays empty. Throws ProjectInUse, or BadInput.
    explicit ProjectLock(std::filesystem::path path);
    ProjectLock(const ProjectLock &) = delete;
    ProjectLock &operator=(const ProjectLock &) = delete;
    ~ProjectLock();

private:
    void release();

    std::filesystem::path path_;
    bool isNew_;
    int file_ = -1;
};

/// Throws BadInput, with a way out, if the project's place is on a file system that has no locks.
void requireLocks(const std::filesystem::path &project);

} // namespace blindspot
