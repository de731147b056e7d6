#include "project/project_lock.h"

#include "core/errors.h"
#include "core/text.h"
#include "project/project_file.h"

#include <QTemporaryFile>

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

/// Gives the error's number, or zero.
int takeLock(int file) {
    constexpr off_t Byte = 0x40000200;
    flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = Byte, .l_len = 1};
    return fcntl(file, F_OFD_SETLK, &range) == 0 ? 0 : errno;
}

/// Lustre without its flock option gives the first, and NFS without its lock daemon the second.
/// SQLite cannot go on without: a reader would take a writer's journal for a crash's, and undo it.
void refuseIfWithoutLocks(int error, const fs::path &project) {
    if (error == ENOSYS || error == ENOLCK || error == EOPNOTSUPP)
        throw BadInput("The project " + inQuotes(project.string()) + " is on a file system that has no locks (" +
                       std::strerror(error) +
                       "), where two programs could spoil it. Work on it in a folder that has them, such as one on a "
                       "local disk, and copy it when it is closed; or have Lustre mounted with flock, or NFS with "
                       "locking.");
}

} // namespace

ProjectLock::ProjectLock(fs::path path) : path_(std::move(path)), isNew_(!fs::exists(path_)) {
    file_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file_ < 0)
        throw BadInput("Cannot write " + inQuotes(path_.string()) + ": " + std::strerror(errno) + ".");
    const int error = takeLock(file_);
    if (error == EAGAIN || error == EACCES) {
        close(file_);
        throw ProjectInUse("The project " + inQuotes(path_.string()) +
                           " is in use by another Blindspot, and only one at a time can write to it.");
    }
    try {
        refuseIfWithoutLocks(error, path_);
    } catch (const BadInput &) {
        release();
        throw;
    }
}

ProjectLock::~ProjectLock() { release(); }

void ProjectLock::release() {
    if (std::error_code error; isNew_ && fs::file_size(path_, error) == 0)
        fs::remove(path_, error);
    close(file_);
}

void requireLocks(const fs::path &project) {
    // Not the project itself: closing it would drop the locks that SQLite has on it in other threads.
    QTemporaryFile trial(QString::fromStdString(fs::absolute(project).parent_path() / ".blindspot-XXXXXX"));
    if (trial.open())
        refuseIfWithoutLocks(takeLock(trial.handle()), project);
}

} // namespace blindspot
