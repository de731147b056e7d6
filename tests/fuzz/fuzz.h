#pragma once

#include <filesystem>
#include <string>

namespace blindspot::fuzz {

/// Gives the parser of that name one input. Returns false if that refuses it; it must do nothing worse.
/// `folder` is the one that tests/fuzz/seeds.py wrote, and `scratch` is empty at the first call.
bool feed(const std::string &parser, std::string_view input, const std::filesystem::path &folder,
          const std::filesystem::path &scratch);

/// Changes one of its numbers, strings or words to another, drops or repeats a part, or flips a byte. JSON mostly stays
/// JSON, which changes of bytes alone would not allow.
std::string mutated(std::string text, unsigned seed);

/// An input whose first line says what the rest stands in for.
inline std::pair<std::string, std::string> splitLabel(std::string_view input) {
    const size_t end = std::min(input.find('\n'), input.size());
    return {std::string(input.substr(0, end)), std::string(input.substr(std::min(end + 1, input.size())))};
}

} // namespace blindspot::fuzz
