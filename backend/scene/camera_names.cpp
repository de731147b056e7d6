#include "scene/camera_names.h"

#include "core/text.h"

#include <algorithm>
#include <regex>

namespace blindspot {
namespace {

using Words = std::vector<std::string>;

Words wordsOf(std::string_view name) {
    static const std::regex word("[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^ -~]+");
    Words words;
    for (std::cregex_iterator match(name.data(), name.data() + name.size(), word); match != std::cregex_iterator();
         ++match) {
        const std::string found = lowerCase(match->str());
        if (found != "cam" && found != "camera")
            words.push_back(found == "rear" ? "back" : found);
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
