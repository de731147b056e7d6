#include "core/files.h"

#include "core/errors.h"
#include "core/text.h"

#include <fstream>

namespace blindspot {

void requireReadableFile(const std::filesystem::path &path, std::string_view role) {
    const std::string subject = "The " + std::string(role) + " " + inQuotes(path.string());
    std::error_code error;
    const auto status = std::filesystem::status(path, error);
    if (status.type() == std::filesystem::file_type::not_found)
        throw BadInput(subject + " does not exist.");
    if (std::filesystem::is_directory(status))
        throw BadInput(subject + " is a folder, not a file.");
    if (!std::filesystem::is_regular_file(status) || !std::ifstream(path))
        throw BadInput(subject + " cannot be read; check its permissions.");
}

std::string readFile(const std::filesystem::path &path, std::string_view role, size_t limit) {
    requireReadableFile(path, role);
    std::string bytes(std::min<size_t>(limit, std::filesystem::file_size(path)), '\0');
    if (!std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(bytes.size())))
        throw BadInput("The " + std::string(role) + " " + inQuotes(path.string()) + " could not be read to its end.");
    return bytes;
}

} // namespace blindspot
