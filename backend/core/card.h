#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace blindspot {

/// How RGB pixels in [0, 1] become the model's input. The steps apply in the order of the members.
struct InputCard {
    std::string channels = "rgb";
    double scale = 1;
    std::vector<double> mean;
    std::vector<double> deviation;
    std::vector<int64_t> padTo; ///< Height and width, or empty.

    bool operator==(const InputCard &) const = default;
};

struct OutputCard {
    std::string kind;
    double metresPerCell = 0;
    std::vector<std::string> classes;
    std::vector<std::string> colours;
    int emptyClass = -1; ///< The class of a voxel with nothing in it, or -1 if the card does not say.

    bool isBirdsEye() const { return kind == "birds-eye"; }
    bool isBoxes() const { return kind == "boxes"; }
};

/// What a model file does not say about itself. The defaults describe a model that has no card.
struct Card {
    std::string name;
    std::string note;
    std::vector<std::string> cameras = {"CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_FRONT_LEFT",
                                        "CAM_BACK",  "CAM_BACK_LEFT",   "CAM_BACK_RIGHT"};
    InputCard input;
    OutputCard output;
};

/// Whether they differ from one another, and are safe as file names, which they become on export.
bool areCameraNames(const std::vector<std::string> &names);

/// Reads `m.json` beside `m.pt2`, if it is there. Throws BadInput for a card that is not sound.
Card loadCardBeside(const std::filesystem::path &model);

} // namespace blindspot
