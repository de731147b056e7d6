#include "scene/name_words.h"

#include "core/text.h"

#include <array>

namespace blindspot {
namespace {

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

} // namespace

Words splitWords(std::string_view name) {
    Words words;
    while (!name.empty()) {
        const size_t length = wordLength(name);
        if (kindOf(name.front()) != Letter::Separator)
            words.push_back(lowerCase(name.substr(0, length)));
        name.remove_prefix(length);
    }
    return words;
}

bool isNumber(std::string_view word) {
    return !word.empty() && std::ranges::all_of(word, [](char letter) { return kindOf(letter) == Letter::Digit; });
}

bool isPhotoWord(std::string_view word) {
    constexpr auto PhotoWords = std::to_array<std::string_view>(
        {"image", "images", "img", "imgs", "jpeg", "jpg", "rgb", "color", "colors", "colour", "photos"});
    return isAmong(word, PhotoWords);
}

} // namespace blindspot
