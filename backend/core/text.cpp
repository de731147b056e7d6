#include "core/text.h"

#include <cmath>
#include <iomanip>
#include <sstream>

namespace blindspot {
namespace {

std::string decimal(double value, int places) {
    std::ostringstream text;
    text << std::fixed << std::setprecision(places) << value;
    return text.str();
}

} // namespace

std::string formatBytes(int64_t bytes) {
    const auto amount = static_cast<double>(bytes);
    if (bytes >= GiB)
        return decimal(amount / GiB, 2) + " GiB";
    if (bytes > 0 && bytes < MiB / 10)
        return decimal(std::ceil(amount / KiB), 0) + " KiB";
    return decimal(amount / MiB, bytes < 10 * MiB ? 1 : 0) + " MiB";
}

std::string formatDuration(double seconds) {
    const int64_t whole = std::llround(seconds);
    if (seconds > 0 && seconds < 0.01)
        return decimal(seconds * 1000, 1) + " ms";
    if (whole < 60)
        return decimal(seconds, seconds < 1 ? 2 : (seconds < 10 ? 1 : 0)) + " s";
    const auto twoDigits = [](int64_t value) { return (value < 10 ? "0" : "") + std::to_string(value); };
    if (whole < 3600)
        return std::to_string(whole / 60) + " min " + twoDigits(whole % 60) + " s";
    return std::to_string(whole / 3600) + " h " + twoDigits(whole / 60 % 60) + " min";
}

std::string formatShape(std::span<const int64_t> shape) {
    std::vector<std::string> sizes;
    for (const int64_t size : shape)
        sizes.push_back(std::to_string(size));
    return "[" + joined(sizes) + "]";
}

std::string joined(const std::vector<std::string> &parts, std::string_view separator) {
    std::string text;
    for (size_t i = 0; i < parts.size(); ++i)
        text.append(i == 0 ? "" : separator).append(parts[i]);
    return text;
}

std::string counted(size_t count, const std::string &noun) {
    return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

std::string lowerCase(std::string_view text) {
    std::string lower;
    for (const char letter : text)
        lower += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    return lower;
}

std::string inQuotes(std::string_view text) { return "'" + std::string(text) + "'"; }

std::string firstLine(std::string_view text) { return std::string(text.substr(0, text.find('\n'))); }

} // namespace blindspot
