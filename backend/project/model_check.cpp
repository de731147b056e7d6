#include "project/model_check.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/model_name.h"
#include "core/sha256.h"

namespace blindspot {

std::string modelProblem(const std::string &path, const std::string &expected) try {
    requireReadableFile(modelFileOf(path), "model file");
    const std::string sha256 = expected.empty() || isLiveModel(path) ? expected : sha256OfFile(path, "model file");
    return sha256 == expected ? "" : changedModelText(path, sha256, expected);
} catch (const BadInput &error) {
    return error.what();
}

} // namespace blindspot
