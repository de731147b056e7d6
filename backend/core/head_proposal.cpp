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

/// Scores for nuScenes' classes have the shape of the codes, so the codes are told by their name, or by coming second.
bool areCodesOf(const OutputInfo &codes, const OutputInfo &logits) {
    const auto isOfBoxes = [](const OutputInfo &output) {
        return lowerCase(output.name).find("box") != std::string::npos;
    };
    const auto queries = [](const OutputInfo &output) {
        return std::span(output.sizes).first(output.sizes.size() - 1);
    };
    return codes.sizes.size() > 2 && codes.sizes.size() == logits.sizes.size() &&
           codes.sizes[codes.sizes.size() - 3] == 1 && (codes.sizes.back() == 10 || codes.sizes.back() == 11) &&
           std::ranges::equal(queries(codes), queries(logits)) &&
           (isOfBoxes(codes) != isOfBoxes(logits) ? isOfBoxes(codes) : &codes == &logits + 1);
}

bool isHeatmap(const OutputInfo &output) { return output.name.ends_with("heatmap") && output.sizes.size() == 4; }

/// Empty unless the output is one of a 3D detector's. `head` gets a kind only for the scores of its first task.
std::string proposeFor3dBoxes(OutputCard &head, const std::vector<OutputInfo> &outputs, size_t place) {
    const OutputInfo &output = outputs[place];
    const auto firstHeatmap = std::ranges::find_if(outputs, isHeatmap);
    const bool isCenterPoint =
        firstHeatmap != outputs.end() && isCenterPointMap(output.name) &&
        std::ranges::any_of(outputs, [](const OutputInfo &map) { return map.name.ends_with("rot"); });
    if (isCenterPoint ? &output != &*firstHeatmap : std::ranges::any_of(outputs, [&](const OutputInfo &logits) {
            return areCodesOf(output, logits);
        }))
        return "part of a 3D detector's boxes";
    const auto codes =
        std::ranges::find_if(outputs, [&](const OutputInfo &other) { return areCodesOf(other, output); });
    if (!isCenterPoint && codes == outputs.end())
        return {};
    head.kind = "boxes3d";
    head.code = isCenterPoint ? "centerpoint" : "detr3d";
    if (!isCenterPoint)
        head.boxes = keyAt(outputs, static_cast<size_t>(codes - outputs.begin()));
    return "a 3D detector's classes; check its code, convention and classes";
}

/// Far more than a model has queries, or classes at one of them.
constexpr int64_t FewestAnchors = 1001;

/// RetinaNet's are one list for all views.
bool areAnchorsOf(const OutputInfo &anchors, const OutputInfo &logits) {
    return logits.sizes.size() == 3 &&
           (anchors.sizes == Shape{logits.sizes[1], 4} ||
            (anchors.sizes.size() == 3 && lowerCase(anchors.name).find("anchor") != std::string::npos));
}

/// For scores that have boxes beside them.
std::string proposeForDetector(OutputCard &head, const OutputInfo &output, const std::vector<OutputInfo> &outputs) {
    const auto anchors =
        std::ranges::find_if(outputs, [&](const OutputInfo &other) { return areAnchorsOf(other, output); });
    if (anchors != outputs.end()) {
        head.code = "retinanet";
        head.anchors = keyAt(outputs, static_cast<size_t>(anchors - outputs.begin()));
        return "RetinaNet's classes";
    }
    if (output.sizes[1] >= FewestAnchors) {
        head.code = "xyxy";
        return "a dense detector's classes; check that its boxes are corners";
    }
    head.threshold = output.endsInSigmoid ? std::optional(0.5) : std::nullopt;
    return "a detector's classes";
}

/// Empty unless one axis could be a YOLO's anchors, and the other the numbers at each.
std::string yoloCodeFor(const Shape &sizes, int64_t views) {
    if (sizes.size() != 3 || sizes[0] != views || std::max(sizes[1], sizes[2]) < FewestAnchors)
        return {};
    // Each place of its coarsest grid has 4 on the next and 16 on the finest, or with a fourth grid 64.
    const auto isPyramid = [](int64_t anchors) { return anchors % 21 == 0 || anchors % 85 == 0; };
    if (sizes[1] > sizes[2])
        return sizes[2] > 5 && isPyramid(sizes[1]) ? "yolov5" : "";
    return sizes[1] > 4 && isPyramid(sizes[2]) ? "yolov8" : "";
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

std::string yoloText(const std::string &code) {
    return code == "yolov5" ? "YOLOv5's boxes" : "the boxes of YOLOv8 or YOLO11";
}

} // namespace

size_t placeOfOutput(const std::string &key, const std::vector<OutputInfo> &outputs) {
    for (size_t place = 0; place < outputs.size(); ++place) {
        if (key == std::to_string(place))
            return place;
    }
    return static_cast<size_t>(std::ranges::find(outputs, key, &OutputInfo::name) - outputs.begin());
}

bool isCenterPointMap(const std::string &name) {
    return std::ranges::any_of(std::array{"heatmap", "reg", "height", "dim", "rot", "vel"},
                               [&](const char *ending) { return name.ends_with(ending); });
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
    if (std::ranges::any_of(outputs, [&](const OutputInfo &logits) { return areAnchorsOf(output, logits); }))
        return {{}, "a detector's anchors"};
    OutputCard head{.logits = keyAt(outputs, place),
                    .name = isPlace(output.name) ? "output " + std::to_string(place) : output.name};
    std::erase_if(head.name, [](char letter) { return letter == ',' || letter == '='; });
    if (const std::string text = proposeFor3dBoxes(head, outputs, place); !text.empty())
        return {head.isBoxes3d() ? std::optional(head) : std::nullopt, text};
    const auto of = [&](const char *kind, const std::string &text) -> HeadProposal {
        head.kind = kind;
        return {head, text};
    };
    if (sizes.size() < 2)
        return elementCount(sizes) == 1 ? of("loss", "a loss") : of("features", "features");
    if (const auto boxes =
            std::ranges::find_if(outputs, [&](const OutputInfo &other) { return areBoxesOf(other, output); });
        boxes != outputs.end()) {
        head.boxes = keyAt(outputs, static_cast<size_t>(boxes - outputs.begin()));
        return of("boxes", proposeForDetector(head, output, outputs));
    }
    if (head.code = yoloCodeFor(sizes, views); !head.code.empty())
        return of("boxes", yoloText(head.code));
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
