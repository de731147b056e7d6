#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace blindspot {

/// How RGB pixels in [0, 1] become the model's input. The steps apply in the order of the members.
struct InputCard {
    std::vector<int64_t> resize; ///< Height and width, the shorter side alone, or empty.
    bool antialias = false;
    std::vector<int64_t> crop; ///< Top, left, height and width; height and width about the centre; or empty.
    std::string channels = "rgb";
    double scale = 1;
    std::vector<double> mean;
    std::vector<double> deviation;
    std::vector<int64_t> padTo; ///< Height and width, or empty.
    std::string layout = "channels-first";
    std::optional<bool> hasBatchAxis; ///< Whether tensors begin with an axis of 1. Found out if the card does not say.

    bool operator==(const InputCard &) const = default;
    bool isChannelsLast() const { return layout == "channels-last"; }
};

/// One of the values that a model is called with.
struct ArgumentCard {
    std::string from = "images"; ///< One of ArgumentSources, or "constant".
    int columns = 3;             ///< Of points: x, y, z, intensity and ring, as far as this goes.
    std::vector<double> values;  ///< Of a constant, row by row. A single one fills the shape.
    std::vector<int64_t> shape;
    std::string type = "float32";

    bool operator==(const ArgumentCard &) const = default;
};

constexpr auto ArgumentSources = std::to_array<std::string_view>(
    {"images", "points", "lidar2img", "ego2img", "intrinsics", "lidar2cam", "cam2lidar", "cam2ego", "lidar2ego"});

/// Where the cells of a map or a volume lie.
struct GridCard {
    std::string frame = "lidar"; ///< Or "ego".
    std::string axes = "xyz";    ///< What the output's axes after the classes run along.
    std::vector<double> range;   ///< The least x, y and z, and then the greatest, in metres.

    bool operator==(const GridCard &) const = default;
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
    {"points"},
    {"loss", "own", "loss that the model returns"},
    {"features", "feature", "feature distance"},
});

std::vector<std::string> outputKindWords();

struct OutputCard {
    std::string kind;         ///< One of OutputKinds, or empty for classes that are read by their shape.
    std::string logits = "0"; ///< Which output: its place among them, or its name.
    std::string boxes = "1";
    std::optional<int> classAxis;
    std::optional<double> threshold; ///< For scores with a sigmoid each: below it, a last class "no object" wins.
    std::optional<GridCard> grid;
    double metresPerCell = 0;
    std::vector<std::string> classes;
    std::vector<std::string> colours;
    int emptyClass = -1;   ///< The class of a voxel with nothing in it, or -1 if the card does not say.
    int ignoredLabel = -1; ///< A true class that is left out of the scores, or -1.
    std::string scores;    ///< "logits", or for probabilities "softmax" or "sigmoid". Empty if the card does not say.

    bool operator==(const OutputCard &) const = default;
    OutputKind kindInfo() const;
    bool hasClasses() const { return kindInfo().lossWord.empty(); }
    bool isBirdsEye() const { return kind == "birds-eye" || isPoints() || grid.has_value(); }
    bool isBoxes() const { return kind == "boxes"; }
    bool isPoints() const { return kind == "points"; }
    bool isLoss() const { return kind == "loss"; }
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
    OutputCard output;

    bool operator==(const Card &) const = default;
};

/// Whether they differ from one another, and are safe as file names, which they become on export.
bool areCameraNames(const std::vector<std::string> &names);

} // namespace blindspot
