#include "scene/limits.h"

#include "core/errors.h"
#include "core/files.h"

namespace blindspot {

std::string readWithin(const std::filesystem::path &path, std::string_view role, int64_t mostBytes) {
    requireReadableFile(path, role);
    if (const auto bytes = static_cast<int64_t>(std::filesystem::file_size(path)); bytes > mostBytes)
        throw BadInput("The " + std::string(role) + " " + inQuotes(path.string()) + " takes " + formatBytes(bytes) +
                       ", and the limit is " + formatBytes(mostBytes) + "; check that it is the right file.");
    return readFile(path, role);
}

} // namespace blindspot
