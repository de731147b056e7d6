#pragma once

#include <array>
#include <string_view>
#include <vector>

namespace blindspot {

// Cityscapes' 19 training classes, which BDD100K shares.

constexpr auto CityscapesClasses = std::to_array<std::string_view>(
    {"road", "sidewalk", "building", "wall", "fence", "pole", "traffic light", "traffic sign", "vegetation", "terrain",
     "sky", "person", "rider", "car", "truck", "bus", "train", "motorcycle", "bicycle"});

/// For each of its 34 label ids, the training class, or -1.
inline std::vector<int> cityscapesLabelMap() {
    std::vector<int> map(34, -1);
    for (int index = 0; const size_t id :
                        {7U, 8U, 11U, 12U, 13U, 17U, 19U, 20U, 21U, 22U, 23U, 24U, 25U, 26U, 27U, 28U, 31U, 32U, 33U})
        map[id] = index++;
    return map;
}

} // namespace blindspot
