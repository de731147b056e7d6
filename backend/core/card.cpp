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

std::array<GridAxis, 3> GridCard::facingUp() const {
    // The lidar has x to the right and y ahead, a camera x to the right, y down and z ahead, and the car x ahead and y
    // to the left.
    if (frame == "lidar")
        return {{{1, true}, {0, false}, {2, false}}};
    if (frame == "camera")
        return {{{2, true}, {0, false}, {1, true}}};
    return {{{0, true}, {1, true}, {2, false}}};
}

GridCard OutputCard::boxGrid() const {
    return grid.value_or(GridCard{frame.empty() ? "lidar" : frame, "yx", {-51.2, -51.2, -5, 51.2, 51.2, 3}});
}

bool Card::hasHistory() const {
    return input.frames > 1 || std::ranges::any_of(arguments, [](const ArgumentCard &argument) {
               return std::ranges::count(HistorySources, argument.source()) > 0;
           });
}

bool Card::needsEgo() const {
    const auto isOfEgo = [](const ArgumentCard &argument) {
        return argument.from == "timestamp" || std::ranges::count(PoseSources, argument.source()) > 0;
    };
    return hasHistory() || std::ranges::any_of(arguments, isOfEgo) ||
           std::ranges::any_of(heads(), &OutputCard::isBoxes3d);
}

std::vector<OutputCard> Card::heads() const {
    std::vector<OutputCard> all = otherHeads;
    all.insert(all.begin(), output);
    return all;
}

const OutputCard &Card::head(std::string_view headName) const {
    const auto found = std::ranges::find(otherHeads, headName, &OutputCard::name);
    return found != otherHeads.end() ? *found : output;
}

Card Card::ofHead(std::string_view headName) const {
    Card alone = *this;
    alone.output = head(headName);
    alone.otherHeads.clear();
    return alone;
}

bool areCameraNames(const std::vector<std::string> &names) {
    const auto isPlain = [](const std::string &name) {
        return !name.empty() && name[0] != '.' && name.find_first_of(std::string("/\\,:\0", 5)) == std::string::npos;
    };
    return !names.empty() && std::ranges::all_of(names, isPlain) &&
           std::set(names.begin(), names.end()).size() == names.size();
}

} // namespace blindspot
