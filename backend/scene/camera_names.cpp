#include "scene/camera_names.h"

#include "core/text.h"
#include "scene/name_words.h"

#include <algorithm>
#include <array>

namespace blindspot {
namespace {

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
    for (const std::string &word : splitWords(name)) {
        for (const std::string &part : partsOf(word)) {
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

bool isLikeCameraName(std::string_view name) {
    const Words words = wordsOf(name);
    const auto saysCamera = [](const std::string &word) {
        return std::ranges::any_of(partsOf(word),
                                   [](const std::string &part) { return part == "cam" || part == "camera"; });
    };
    return std::ranges::count_if(words, isDirection) > 1 ||
           (!words.empty() && std::ranges::any_of(splitWords(name), saysCamera));
}

bool namesDirection(std::string_view name) { return std::ranges::any_of(wordsOf(name), isDirection); }

} // namespace blindspot
