#include "core/card_section.h"
#include "core/cityscapes.h"
#include "core/world_box.h"

namespace blindspot {
namespace {

using nlohmann::json;

bool isColour(const std::string &text) {
    return text.size() == 7 && text[0] == '#' &&
           text.find_first_not_of("0123456789abcdefABCDEF", 1) == std::string::npos;
}

GridCard readGrid(const json &object, const std::string &prefix) {
    GridCard grid;
    CardSection section(object, prefix);
    section.choose("frame", grid.frame, {"lidar", "ego", "level", "camera"});
    const bool isOfCamera = grid.frame == "camera";
    if (isOfCamera)
        grid.axes = "zx";
    section.read("axes", grid.axes,
                 isOfCamera ? R"("zx" or "xz" in a camera's frame)"
                            : R"(x and y, with or without z, in some order such as "zyx")",
                 [&](std::string axes) {
                     std::ranges::sort(axes);
                     return isOfCamera ? axes == "xz" : axes == "xy" || axes == "xyz";
                 });
    section.read("reversed", grid.reversed, "some of the grid's axes",
                 [&](const std::string &letters) { return letters.find_first_not_of(grid.axes) == std::string::npos; });
    section.read("range", grid.range, "the least x, y and z in metres, and then the greatest", [](const auto &list) {
        return list.size() == 6 && list[0] < list[3] && list[1] < list[4] && list[2] < list[5];
    });
    section.rejectUnknownKeys();
    if (grid.range.empty())
        throw BadInput("has a grid without " + inQuotes(prefix + "range"));
    return grid;
}

/// As each paper's code lays out its map.
GridCard gridOfPaper(const std::string &truth) {
    if (truth == "simple-bev")
        return {"camera", "zx", {-50, -4, -50, 50, 6, 50}};
    const std::vector<double> range{-50, -50, -10, 50, 50, 10};
    return truth == "cvt" ? GridCard{"level", "xy", range, "xy"} : GridCard{"ego", "xy", range};
}

void readTruth(CardSection &section, OutputCard &head) {
    const auto isClass = [](int index) { return index >= 0; };
    section.read("empty_class", head.emptyClass, "a class's number, from 0", isClass);
    section.read("ignored_label", head.ignoredLabel, "a class's number, from 0", isClass);
    const json map = section.any("label_map", R"("cityscapes", "none", or a list with a class or -1 for each label)",
                                 [](const json &given) {
                                     const auto isEntry = [](const json &entry) {
                                         return entry.is_number_integer() && entry >= -1 && entry <= UINT16_MAX;
                                     };
                                     return given == "cityscapes" || given == "none" ||
                                            (given.is_array() && !given.empty() && std::ranges::all_of(given, isEntry));
                                 });
    if (map.is_array())
        head.labelMap = map.get<std::vector<int>>();
    else if (map.is_string())
        head.labelMap = map == "none" ? std::vector{-1} : cityscapesLabelMap();
    section.choose("truth", head.truth, {"lift-splat", "cvt", "simple-bev"});
    section.readOptional("min_visibility", head.minVisibility, "one of nuScenes' levels, from 1 to 4",
                         [](int level) { return level >= 1 && level <= 4; });
    if (!head.truth.empty() && !head.grid)
        head.grid = gridOfPaper(head.truth);
}

void readValues(CardSection &section, OutputCard &head) {
    using Words = std::vector<std::string>;
    section.choose("encoding", head.encoding,
                   head.isTrajectory() ? Words{"metres", "offsets"} : Words{"metres", "inverse", "log"});
    section.choose("align", head.align, {"median", "least-squares"});
    section.read("depth_range", head.depthRange, "the nearest and the farthest depth, in metres above 0",
                 [](const auto &list) { return list.size() == 2 && list[0] > 0 && list[0] < list[1]; });
    section.choose("frame", head.frame, {"lidar", "ego"});
    section.read("seconds_per_step", head.secondsPerStep, "a number above 0", isPositive);
}

void readDetector(CardSection &section, OutputCard &head) {
    using Words = std::vector<std::string>;
    section.choose("code", head.code,
                   head.isBoxes3d() ? Words{"detr3d", "streampetr", "centerpoint"}
                                    : Words{"detr", "yolov5", "yolov8", "retinanet", "xyxy"});
    section.choose("convention", head.convention, {"mmdet3d-0", "mmdet3d-1"});
    readOutputKey(section, "anchors", head.anchors);
    section.readOptional("nms", head.nms, "an IoU above 0 and up to 1", [](double iou) { return iou > 0 && iou <= 1; });
    const int most = head.isBoxes3d() ? 500 : 10000; // nuScenes takes no more.
    section.readOptional("max_boxes", head.maxBoxes, ("a whole number from 1 to " + std::to_string(most)).c_str(),
                         [most](int count) { return count >= 1 && count <= most; });
}

void requireDetectorKeysToAgree(const OutputCard &head, const std::string &prefix) {
    const auto key = [&](const char *name) { return inQuotes(prefix + name); };
    if (!head.isDetector() && (!head.code.empty() || head.nms || head.maxBoxes || !head.anchors.empty()))
        throw BadInput("has keys of a detector, but its " + key("kind") + R"( is not "boxes" or "boxes3d")");
    if (!head.isBoxes3d())
        return;
    if (head.code.empty())
        throw BadInput("needs " + key("code") + R"( for 3D boxes: "detr3d" as BEVFormer and PETR have it, )" +
                       R"("streampetr", or "centerpoint" as BEVDet has it)");
    const GridCard grid = head.boxGrid();
    if ((grid.frame != "lidar" && grid.frame != "ego") || (!head.frame.empty() && head.frame != grid.frame))
        throw BadInput(R"(needs the boxes' own frame, "lidar" or "ego", for )" + key("grid.frame"));
    if (head.isCenterPoint() && (grid.axes.size() != 2 || !grid.reversed.empty()))
        throw BadInput(R"(needs "yx" or "xy", neither reversed, for the )" + key("grid.axes") +
                       " of CenterPoint's maps");
    if (head.scores == "softmax")
        throw BadInput("has the " + key("scores") + " of a softmax, but 3D boxes have a sigmoid for each class");
}

void requireKeysToAgree(const OutputCard &head, const std::string &prefix) {
    const auto key = [&](const char *name) { return inQuotes(prefix + name); };
    if (head.isMasks() && !head.isReadByShape())
        throw BadInput("has the " + key("activation") + " of masks with the kind " + inQuotes(head.kind) +
                       (head.isDetector() ? "; give a detector a threshold instead" : ""));
    if (head.isMasks() && head.scores == "softmax")
        throw BadInput("has the " + key("activation") + " of masks with the " + key("scores") + " of a softmax");
    if (head.ignoredLabel >= 0 &&
        (head.ignoredLabel < std::ssize(head.labelMap) || std::ranges::count(head.labelMap, head.ignoredLabel) > 0))
        throw BadInput("has " + key("ignored_label") + " within its " + key("label_map") +
                       ", where it could be a label or a class; put -1 in the map instead");
    if (head.isTrajectory() && head.frame.empty())
        throw BadInput("needs " + key("frame") + R"( for a trajectory: "lidar" if y is ahead and x to the right, )" +
                       R"(or "ego" if x is ahead and y to the left)");
    if (!head.truth.empty() &&
        (!head.isReadByShape() || head.activation == "softmax" || head.grid.value_or(GridCard()).axes.size() != 2))
        throw BadInput("has " + key("truth") + ", which is for sigmoid masks on a grid of two axes");
    if (!head.truth.empty() && head.classes.empty())
        throw BadInput("has " + key("truth") + " without " + key("classes") + R"(; name them, as in ["vehicle"])");
}

} // namespace

void readOutputKey(CardSection &section, const char *key, std::string &value) {
    const json given = section.any(key, "an output's place, from 0, or its name", [](const json &chosen) {
        return chosen.is_number_unsigned() || chosen.is_string();
    });
    if (!given.is_null())
        value = given.is_string() ? given.get<std::string>() : given.dump();
}

OutputCard readHead(const json &object, const std::string &prefix) {
    OutputCard head;
    CardSection section(object, prefix);
    section.read("name", head.name, "text without , or =", [](const std::string &name) {
        return name.find_first_of(",=") == std::string::npos;
    });
    section.read("weight", head.weight, "a number from 0", [](double weight) { return weight >= 0; });
    section.choose("kind", head.kind, outputKindWords());
    readOutputKey(section, "logits", head.logits);
    readOutputKey(section, "boxes", head.boxes);
    section.readOptional("class_axis", head.classAxis, "a whole number", [](int) { return true; });
    section.choose("activation", head.activation, {"softmax", "sigmoid"});
    section.choose("scores", head.scores, {"logits", "softmax", "sigmoid"});
    section.readOptional("threshold", head.threshold, "a number between 0 and 1",
                         [](double score) { return score > 0 && score < 1; });
    if (const json grid = section.child("grid"); section.has("grid"))
        head.grid = readGrid(grid, prefix + "grid.");
    section.read("metres_per_cell", head.metresPerCell, "a number above 0", isPositive);
    section.read("classes", head.classes, "a list of names");
    section.read("colours", head.colours, R"(a list of colours such as "#3d9bf0")",
                 [](const auto &list) { return std::ranges::all_of(list, isColour); });
    readTruth(section, head);
    readValues(section, head);
    readDetector(section, head);
    section.rejectUnknownKeys();
    requireKeysToAgree(head, prefix);
    requireDetectorKeysToAgree(head, prefix);
    if (!head.truth.empty())
        head.activation = "sigmoid";
    if (head.isBoxes3d() && head.classes.empty())
        head.classes.assign(DetectionClasses.begin(), DetectionClasses.end());
    return head;
}

} // namespace blindspot
