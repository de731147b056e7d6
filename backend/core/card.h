#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace blindspot {

/// How RGB pixels in [0, 1] become the model's input. The steps apply in the order of the members.
struct InputCard {
    std::vector<int64_t> resize;            ///< Height and width, the shorter side alone, or empty.
    std::string interpolation = "bilinear"; ///< Or "bicubic".
    bool antialias = false;
    std::vector<int64_t> crop;    ///< Top, left, height and width; height and width about the centre; or empty.
    std::string channels = "rgb"; ///< Or "bgr", or "grey".
    double scale = 1;
    std::vector<double> mean; ///< These two have a number for each channel, one for all, or none.
    std::vector<double> deviation;
    std::vector<int64_t> padTo; ///< Height and width, or empty.
    std::string layout = "channels-first";
    std::optional<bool> hasBatchAxis; ///< Whether tensors begin with an axis of 1. Found out if the card does not say.
    int frames = 1;                   ///< How many keyframes it takes at once, the present one first.

    bool operator==(const InputCard &) const = default;
    bool isChannelsLast() const { return layout == "channels-last"; }
    int64_t channelCount() const { return channels == "grey" ? 1 : 3; }
    /// Whether it leaves open that the model takes one channel.
    bool mayBeGrey() const { return channels == "rgb" && mean.size() < 3 && deviation.size() < 3; }
};

/// One of the values that a model is called with.
struct ArgumentCard {
    std::string from = "images"; ///< "images", "points", "constant", or one of the sources below.
    int columns = 3;             ///< Of points: x, y, z, intensity and ring, as far as this goes.
    std::vector<double> values;  ///< Of a constant, row by row. A single one fills the shape.
    std::vector<int64_t> shape;
    std::string type = "float32";
    /// If any argument is nested: this one's place in the call, and then its keys and places, as in {"0", "image"}.
    std::vector<std::string> path;
    std::string output; ///< Of a state: the place or name of the output that it was in the frame before.

    bool operator==(const ArgumentCard &) const = default;
    bool isState() const { return from == "state"; }
    /// Without ".rotation" or ".translation".
    std::string source() const { return from.substr(0, from.find('.')); }
};

/// Those that are 4x4 may be followed by ".rotation" or ".translation".
constexpr auto MatrixSources = std::to_array<std::string_view>(
    {"lidar2img", "ego2img", "intrinsics", "lidar2cam", "cam2lidar", "cam2ego", "lidar2ego", "cam2ego_static",
     "ego2cam_static", "level2cam", "cam2first", "cam2img", "source_intrinsics", "source2img"});

/// 4x4 matrices of where the car is in the world.
constexpr auto PoseSources = std::to_array<std::string_view>({"lidar2global", "global2lidar", "ego2global"});

/// These depend on the frame before. The two that begin with "previous" are 4x4.
constexpr auto HistorySources =
    std::to_array<std::string_view>({"state", "has_history", "can_bus", "time_step", "previous2lidar", "previous2ego"});

/// An axis of a grid's frame, from 0 for x.
struct GridAxis {
    size_t index = 0;
    bool isReversed = false;

    char letter() const { return static_cast<char>('x' + index); }
};

/// Where the cells of a map or a volume lie.
struct GridCard {
    std::string frame = "lidar"; ///< Or "ego", "level" (ego without pitch and roll), or "camera" (the card's first).
    std::string axes = "xyz";    ///< What the output's axes after the classes run along.
    std::vector<double> range;   ///< The least x, y and z, and then the greatest, in metres.
    std::string reversed;        ///< The axes whose cells begin at the greatest.

    bool operator==(const GridCard &) const = default;
    double span(size_t axis) const { return range.at(axis + 3) - range.at(axis); }
    /// What runs from the car's front to its back, from its left to its right, and up.
    std::array<GridAxis, 3> facingUp() const;
    /// How far along that axis of the grid a coordinate lies, from 0 to 1.
    double shareAlong(GridAxis axis, double metres) const {
        return (metres - range.at(axis.index + (axis.isReversed ? 3 : 0))) /
               (axis.isReversed ? -span(axis.index) : span(axis.index));
    }
};

/// A value of a card's "output.kind". attack/heads has the code that reads each.
struct OutputKind {
    std::string_view word;
    /// For an output that has no classes: its one loss, as exports name it and as reports do.
    std::string_view lossWord;
    std::string_view lossLabel;
};

constexpr auto OutputKinds = std::to_array<OutputKind>({
    {"birds-eye"},
    {"boxes"},
    {"boxes3d"},
    {"points"},
    {"loss", "own", "loss that the model returns"},
    {"features", "feature", "feature distance"},
    {"depth", "abs-rel", "relative error of the depth"},
    {"trajectory", "distance", "distance of the waypoints"},
});

std::vector<std::string> outputKindWords();

/// One head: how to read one of the model's outputs.
struct OutputCard {
    std::string kind;         ///< One of OutputKinds, or empty for classes that are read by their shape.
    std::string logits = "0"; ///< Which output: its place among them, or its name.
    std::string boxes = "1";
    std::optional<int> classAxis;
    /// The probability above which a mask is on, or a 3D box is shown. For other sigmoid scores, below it a last class
    /// "no object" wins.
    std::optional<double> threshold;
    std::optional<GridCard> grid;
    double metresPerCell = 0;
    std::vector<std::string> classes;
    std::vector<std::string> colours;
    int emptyClass = -1;   ///< The class of a voxel with nothing in it, or -1 if the card does not say.
    int ignoredLabel = -1; ///< A true class that is left out of the scores, or -1.
    std::string scores;    ///< "logits", or for probabilities "softmax" or "sigmoid". Empty if the card does not say.

    std::string name;       ///< Each of several heads has one.
    double weight = 1;      ///< Of its loss among several, unless a job says otherwise.
    std::string activation; ///< "sigmoid" for masks, which may overlap, "softmax", or empty.

    std::string truth; ///< Whose rules draw masks from the scene's boxes; see scene/box_masks.h.
    std::optional<int> minVisibility;
    std::vector<int> labelMap; ///< The class for each value of a label file, or -1 to leave it out.

    std::string encoding = "metres"; ///< Of depth, or "inverse" or "log". Of a trajectory, or "offsets".
    std::string align;               ///< For depth without a scale: "median" or "least-squares".
    std::vector<double> depthRange = {0.1, 80};
    std::string frame; ///< Of a trajectory or 3D boxes: "lidar" or "ego".
    double secondsPerStep = 0.5;

    std::string code;          ///< How a detector's numbers stand for boxes. Empty for DETR's way.
    std::string convention;    ///< Of 3D sizes and angles: "mmdet3d-0", "mmdet3d-1", or empty for the code's usual one.
    std::string anchors;       ///< The output that has a dense 2D head's anchors.
    std::optional<double> nms; ///< The IoU above which the weaker of two boxes is dropped.
    std::optional<int> maxBoxes;

    bool operator==(const OutputCard &) const = default;
    OutputKind kindInfo() const;
    bool hasClasses() const { return kindInfo().lossWord.empty(); }
    bool isBirdsEye() const { return kind == "birds-eye" || isPoints() || grid.has_value(); }
    bool isBoxes() const { return kind == "boxes"; }
    bool isBoxes3d() const { return kind == "boxes3d"; }
    bool isDetector() const { return isBoxes() || isBoxes3d(); }
    bool isCenterPoint() const { return code == "centerpoint"; }
    /// Whether the model itself makes it as a grid of cells from above.
    bool isGridFromAbove() const { return isCenterPoint() || (isBirdsEye() && !isPoints() && !isDetector()); }
    /// From this score on, a 3D box is drawn, and counted as kept, moved, lost or invented.
    double shownScore() const { return threshold.value_or(0.3); }
    /// The area in which 3D boxes are drawn and aimed at, in their frame. A CenterPoint head's maps span it.
    GridCard boxGrid() const;
    bool isPoints() const { return kind == "points"; }
    bool isLoss() const { return kind == "loss"; }
    bool takesLabelFiles() const { return labelMap != std::vector{-1}; }
    bool isMasks() const { return activation == "sigmoid"; }
    bool isDepth() const { return kind == "depth"; }
    bool isTrajectory() const { return kind == "trajectory"; }
    bool isValues() const { return isDepth() || isTrajectory(); }
    /// Whether it is a map, a volume or a list of classes, which only the output's shape tells apart.
    bool isReadByShape() const { return kind.empty() || kind == "birds-eye"; }
    /// The area over which points are drawn.
    GridCard pointGrid() const { return grid.value_or(GridCard{.range = {-50, -50, -5, 50, 50, 5}}); }
};

/// What a model file does not say about itself. The defaults describe a model that has no card.
struct Card {
    std::string name;
    std::string note;
    std::vector<std::string> cameras = {"CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_FRONT_LEFT",
                                        "CAM_BACK",  "CAM_BACK_LEFT",   "CAM_BACK_RIGHT"};
    bool namesCameras = false; ///< If not, a scene whose images have no cameras may replace them.
    InputCard input;
    std::vector<ArgumentCard> arguments = {{}};
    OutputCard output; ///< The first head.
    std::vector<OutputCard> otherHeads;

    bool operator==(const Card &) const = default;
    std::vector<OutputCard> heads() const;
    /// The first, unless another has that name.
    const OutputCard &head(std::string_view headName) const;
    /// As if the model had only that head.
    Card ofHead(std::string_view headName) const;
    /// Whether what it says of a frame depends on the scene's earlier frames.
    bool hasHistory() const;
    /// Whether an argument or a head needs to know where the car is, or when.
    bool needsEgo() const;
};

/// Whether they differ from one another, and are safe as file names, which they become on export.
bool areCameraNames(const std::vector<std::string> &names);

} // namespace blindspot
