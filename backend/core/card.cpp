#include "core/card.h"

#include <algorithm>
#include <set>

namespace blindspot {

std::vector<std::string> outputKindWords() {
    std::vector<std::string> words;
    std::ranges::transform(OutputKinds, std::back_inserter(words),
                           [](const OutputKind &of) { return std::string(of.word); });
    return words;
}

OutputKind OutputCard::kindInfo() const {
    const auto *found = std::ranges::find(OutputKinds, kind, &OutputKind::word);
    return found != OutputKinds.end() ? *found : OutputKind();
}

bool areCameraNames(const std::vector<std::string> &names) {
    const auto isPlain = [](const std::string &name) {
        return !name.empty() && name[0] != '.' && name.find_first_of(std::string("/\\,:\0", 5)) == std::string::npos;
    };
    return !names.empty() && std::ranges::all_of(names, isPlain) &&
           std::set(names.begin(), names.end()).size() == names.size();
}

} // namespace blindspot
