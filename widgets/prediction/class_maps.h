#pragma once

#include "core/card.h"
#include "protocol/events.h"

#include <QImage>

namespace blindspot {

/// What a model's output is, as far as drawing it goes.
enum class Drawing : uint8_t { None, Classes, Boxes, ViewMaps, Maps, Voxels, Depth, Path, Boxes3d };

Drawing drawingOf(const Prediction &prediction, const Card &card);
/// Whether each camera has a prediction of its own.
bool isPerView(const Prediction &prediction, const Card &card);

/// The first of its heads that isPerView(), or an empty prediction.
Prediction headOverViews(const Prediction &prediction, const Card &card);

/// How many maps, lists or paths it has.
size_t mapCount(const Prediction &prediction);
/// Equal for predictions that share their picture.
const void *pictureOf(const Prediction &prediction);
/// That of each of its heads.
std::vector<const void *> picturesOf(const Prediction &prediction);

QString className(const OutputCard &card, int index);
QColor classColour(const OutputCard &card, int index);

/// How a volume becomes a map.
struct VoxelCut {
    std::optional<int> height; ///< Without one, the highest voxel of each column that is not empty.
    int emptyClass = 0;

    bool operator==(const VoxelCut &) const = default;
};

/// The card's, or else the commonest class of the clean prediction. For masks, NoClass.
int emptyClassOf(const Prediction &clean, const OutputCard &card);

/// [rows, columns] of each of the prediction's maps. A line of cells is one row.
Shape flatShape(const Prediction &prediction);
Array<int32_t> flatMap(const Prediction &prediction, size_t map, const VoxelCut &cut = {});

/// A pixel for each cell.
QImage mapImage(const Array<int32_t> &map, const OutputCard &card);

} // namespace blindspot
