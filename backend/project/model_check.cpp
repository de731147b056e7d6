#include "project/model_check.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/sha256.h"

namespace blindspot {

std::string modelProblem(const std::string &path, const std::string &sha256) try {
    requireReadableFile(path, "model file");
    const std::string now = sha256.empty() ? sha256 : sha256OfFile(path, "model file");
    return now == sha256 ? "" : changedModelText(path, now, sha256);
} catch (const BadInput &error) {
    return error.what();
}

} // namespace blindspot
