#pragma once

#include "scene/catalogue.h"

#include <array>

// nuScenes' official splits. They are lists of scenes' names, which the tables do not hold.
namespace blindspot {

constexpr const char *AllSplits = "all";
constexpr auto SplitNames =
    std::to_array<std::string_view>({"train", "val", "test", "mini_train", "mini_val", AllSplits});

/// Of a scene such as "scene-0061". Every name is in "all".
bool isInSplit(std::string_view scene, std::string_view split);
bool isInSplit(const Catalogue &catalogue, const Sequence &sequence, std::string_view split);

struct SplitSize {
    int scenes = 0;
    int samples = 0;
};

/// In nuScenes' own tables. Zeros for "all", and for a name that is no split's.
SplitSize officialSizeOf(std::string_view split);

/// Empty if no list has the scene. Mini's ten scenes are trainval's too, and are split otherwise there.
std::string splitOf(std::string_view scene, bool isMini);

/// Gives each scene its split among those of the tables' version, whose folder has that name.
void assignSplits(Catalogue &catalogue, std::string_view version);
/// What a job over the data set takes: "val" where it has that, since models are trained on the rest, and otherwise
/// "all".
std::string defaultSplit(const Catalogue &catalogue);
int frameCountOf(const Catalogue &catalogue, std::string_view split);

} // namespace blindspot
