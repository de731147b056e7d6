#include "attack/model/model_guard.h"

#include "core/errors.h"
#include "core/model_name.h"
#include "core/sha256.h"

#include <sys/stat.h>

namespace blindspot {

void ModelGuard::check() try {
    if (isLiveModel(path_)) // Its interpreter holds it for as long as the job lasts.
        return;
    struct stat file{};
    const bool isThere = stat(path_.c_str(), &file) == 0;
    // Checkpoints of one model have one size, and copying can keep the time of modification.
    const std::array<int64_t, 6> stamp{static_cast<int64_t>(file.st_ino),
                                       file.st_size,
                                       file.st_mtim.tv_sec,
                                       file.st_mtim.tv_nsec,
                                       file.st_ctim.tv_sec,
                                       file.st_ctim.tv_nsec};
    if (isThere && stamp == stamp_)
        return;
    const std::string now = sha256OfFile(path_, "model file");
    if (!sha256_.empty() && now != sha256_)
        throw BadInput(changedModelText(path_, now, sha256_));
    sha256_ = now;
    stamp_ = stamp;
} catch (const BadInput &problem) {
    throw std::runtime_error(std::string(problem.what()) + " The run can go on with the model that it began with.");
}

} // namespace blindspot
