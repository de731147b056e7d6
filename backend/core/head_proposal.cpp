#include "core/head_proposal.h"

#include "core/text.h"

namespace blindspot {
namespace {

bool isPlace(const std::string &name) { return name.find_first_not_of("0123456789.") == std::string::npos; }

std::string keyAt(const std::vector<OutputInfo> &outputs, size_t place) {
    return isPlace(outputs[place].name) ? std::to_string(place) : outputs[place].name;
}

bool areBoxesOf(const OutputInfo &boxes, const OutputInfo &logits) {
    return &boxes != &logits && boxes.sizes.size() == 3 && logits.sizes.size() == 3 && boxes.sizes[2] == 4 &&
           logits.sizes[2] != 4 && boxes.sizes[1] == logits.sizes[1];
}

/// `sizes` are [rows, channels, ...].
std::string proposeForMaps(OutputCard &head, const OutputInfo &output, const Shape &sizes, int64_t views) {
    constexpr int64_t MostClassesOfAMap = 255;
    const bool isByView = sizes[0] == views && sizes.size() == 4;
    const auto isCalled = [name = lowerCase(output.name)](const char *word) {
        return name.find(word) != std::string::npos;
    };
    if (isByView && sizes[1] == 1 && (isCalled("depth") || isCalled("disp"))) {
        head.kind = "depth";
        head.encoding = isCalled("disp") ? "inverse" : "metres";
        head.align = isCalled("disp") ? "median" : "";
        return "depth in each view";
    }
    if (isCalled("feat") || isCalled("hidden") || (sizes.size() > 2 && sizes[1] > MostClassesOfAMap)) {
        head.kind = "features";
        return "features";
    }
    head.kind = sizes.size() > 3 && sizes[0] == 1 && views > 1 ? "birds-eye" : "";
    const std::string where = head.kind.empty() ? (isByView && views > 1 ? " in each view" : "") : " from above";
    if ((sizes[1] > 1 && !output.endsInSigmoid) || (sizes[1] == 1 && sizes.size() == 2))
        return std::to_string(std::max<int64_t>(sizes[1], 2)) + " classes" + where;
    head.activation = "sigmoid";
    return counted(static_cast<size_t>(sizes[1]), "sigmoid mask") + where;
}

} // namespace

size_t placeOfOutput(const std::string &key, const std::vector<OutputInfo> &outputs) {
    for (size_t place = 0; place < outputs.size(); ++place) {
        if (key == std::to_string(place))
            return place;
    }
    return static_cast<size_t>(std::ranges::find(outputs, key, &OutputInfo::name) - outputs.begin());
}

std::string outputKeyOf(const OutputCard &head, size_t place, const std::vector<OutputInfo> &outputs) {
    const bool goesByPlace =
        !head.name.empty() && head.logits == head.name && std::ranges::all_of(outputs, isPlace, &OutputInfo::name);
    return goesByPlace && !isPlace(head.name) ? std::to_string(place) : head.logits;
}

HeadProposal proposeHead(const std::vector<OutputInfo> &outputs, size_t place, int64_t views) {
    const OutputInfo &output = outputs.at(place);
    Shape sizes = output.sizes;
    if (!output.isFloat || elementCount(sizes) == 0)
        return {{}, "has no gradient"};
    if (std::ranges::any_of(outputs, [&](const OutputInfo &logits) { return areBoxesOf(output, logits); }))
        return {{}, "a detector's boxes"};
    OutputCard head{.logits = keyAt(outputs, place),
                    .name = isPlace(output.name) ? "output " + std::to_string(place) : output.name};
    std::erase_if(head.name, [](char letter) { return letter == ',' || letter == '='; });
    const auto of = [&](const char *kind, const char *text) -> HeadProposal {
        head.kind = kind;
        return {head, text};
    };
    if (sizes.size() < 2)
        return elementCount(sizes) == 1 ? of("loss", "a loss") : of("features", "features");
    if (const auto boxes =
            std::ranges::find_if(outputs, [&](const OutputInfo &other) { return areBoxesOf(other, output); });
        boxes != outputs.end()) {
        head.boxes = keyAt(outputs, static_cast<size_t>(boxes - outputs.begin()));
        head.threshold = output.endsInSigmoid ? std::optional(0.5) : std::nullopt;
        return of("boxes", "a detector's classes");
    }
    if (sizes.size() > 2 && (sizes.back() == 2 || sizes.back() == 3) &&
        sizes.back() * sizes[sizes.size() - 2] == elementCount(sizes)) {
        head.frame = "lidar";
        return of("trajectory", "a trajectory; check its frame");
    }
    const bool hasViewsSecond =
        sizes.size() > 3 && sizes[0] == 1 && sizes[1] == views && views > 1 && sizes[2] != sizes[3];
    if (hasViewsSecond)
        sizes.erase(sizes.begin());
    if (sizes.size() == 3)
        sizes.insert(sizes.begin() + 1, 1);
    const std::string text = proposeForMaps(head, output, sizes, views);
    if (head.isReadByShape() && sizes[1] > 1)
        head.classAxis = hasViewsSecond ? 2 : 1;
    return {head, text};
}

} // namespace blindspot
