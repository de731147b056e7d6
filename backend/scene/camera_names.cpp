#include "scene/camera_names.h"

#include "core/text.h"

#include <algorithm>
#include <array>

namespace blindspot {
namespace {

using Words = std::vector<std::string>;

enum class Letter : uint8_t { Separator, Upper, Lower, Digit, Foreign };

Letter kindOf(char letter) {
    if (letter >= 'A' && letter <= 'Z')
        return Letter::Upper;
    if (letter >= 'a' && letter <= 'z')
        return Letter::Lower;
    if (letter >= '0' && letter <= '9')
        return Letter::Digit;
    return letter >= ' ' && letter <= '~' ? Letter::Separator : Letter::Foreign;
}

/// Of the first word, which ends where the kind of letter changes. "CAMFront" is CAM and Front.
size_t wordLength(std::string_view text) {
    const auto kindAt = [&](size_t at) { return at < text.size() ? kindOf(text[at]) : Letter::Separator; };
    const Letter kind = kindAt(0) == Letter::Upper && kindAt(1) == Letter::Lower ? Letter::Lower : kindAt(0);
    size_t length = 1;
    while (length < text.size() && kindAt(length) == kind &&
           (kind != Letter::Upper || kindAt(length + 1) != Letter::Lower))
        ++length;
    return length;
}

/// "camfrontleft" is three words, and "background" is one.
Words partsOf(const std::string &word) {
    constexpr auto Known = std::to_array<std::string_view>({"camera", "cam", "front", "back", "rear", "left", "right"});
    Words parts;
    for (std::string_view rest = word; !rest.empty(); rest.remove_prefix(parts.back().size())) {
        const auto *part = std::ranges::find_if(Known, [&](std::string_view known) { return rest.starts_with(known); });
        if (part == Known.end())
            return {word};
        parts.emplace_back(*part);
    }
    return parts;
}

Words wordsOf(std::string_view name) {
    Words words;
    while (!name.empty()) {
        const std::string word = lowerCase(name.substr(0, wordLength(name)));
        name.remove_prefix(word.size());
        for (const std::string &part : kindOf(word.front()) == Letter::Separator ? Words() : partsOf(word)) {
            if (part != "cam" && part != "camera")
                words.push_back(part == "rear" ? "back" : part);
        }
    }
    for (size_t at = 1; at < words.size(); ++at) {
        if ((words[at - 1] == "left" || words[at - 1] == "right") && (words[at] == "front" || words[at] == "back"))
            std::swap(words[at - 1], words[at]);
    }
    return words;
}

bool isDirection(const std::string &word) {
    return word == "front" || word == "back" || word == "left" || word == "right";
}

} // namespace

NameMatch matchCamera(std::string_view text, std::string_view camera) {
    const Words words = wordsOf(text);
    const Words wanted = wordsOf(camera);
    if (wanted.empty())
        return lowerCase(text) == lowerCase(camera) ? NameMatch::Exact : NameMatch::None;
    if (words == wanted)
        return NameMatch::Exact;
    const auto found = std::ranges::search(words, wanted);
    if (found.empty())
        return NameMatch::None;
    const bool goesOn = (found.begin() != words.begin() && isDirection(*(found.begin() - 1))) ||
                        (found.end() != words.end() && isDirection(*found.end()));
    return goesOn ? NameMatch::None : NameMatch::Contains;
}

} // namespace blindspot
