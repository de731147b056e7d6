#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace blindspot {

constexpr int64_t KiB = 1024;
constexpr int64_t MiB = 1024 * KiB;
constexpr int64_t GiB = 1024 * MiB;

/// "312 MiB" or "2.41 GiB".
std::string formatBytes(int64_t bytes);
/// "0.42 s", "12 s", "3 min 20 s" or "1 h 05 min".
std::string formatDuration(double seconds);
/// "[1, 6, 3]".
std::string formatShape(std::span<const int64_t> shape);

std::string joined(const std::vector<std::string> &parts, std::string_view separator = ", ");
/// "1 step" or "2 steps".
std::string counted(size_t count, const std::string &noun);
/// Also true of no text.
inline bool hasOnlyDigits(std::string_view text) {
    return text.find_first_not_of("0123456789") == std::string_view::npos;
}
std::string lowerCase(std::string_view text);
std::string inQuotes(std::string_view text);
/// Libraries append stack traces and advice to their errors.
std::string firstLine(std::string_view text);

} // namespace blindspot
