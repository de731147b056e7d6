#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace blindspot {

/// Throws BadInput unless `path` is a file that can be read. `role` says what it is for, as in "model file".
void requireReadableFile(const std::filesystem::path &path, std::string_view role);

/// At most `limit` bytes from the start of a file. Throws as requireReadableFile does.
std::string readFile(const std::filesystem::path &path, std::string_view role, size_t limit = std::string::npos);

} // namespace blindspot
