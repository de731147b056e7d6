#pragma once

#include "protocol/tally.h"

#include <cstdint>
#include <optional>
#include <span>

namespace blindspot {

enum class Unit : uint8_t {
    Number,
    Count,
    Share,  ///< From 0 to 1, shown as a percentage.
    Score,  ///< From 0 to 1, shown with three decimals.
    Levels, ///< A change of pixels, shown in 255ths.
    Decibels,
    Metres
};

enum class Worse : uint8_t { Neither, Higher, Lower };

/// One number that says how a model fared. JSON, CSV, the panels, the plots and the reports are made from these rows.
struct Figure {
    const char *key;   ///< In JSON, CSV and projects.
    const char *label; ///< Null if tables leave it out.
    Unit unit;
    Worse worse;
    /// Nothing if the tally lacks what it takes.
    std::optional<double> (*of)(const Tally &);
    /// Of a prediction's figures, the one of the highest rank sums up an attack. Those of rank 0 never do.
    int rank = 0;
    bool isOfPerturbation = false; ///< Its size, which belongs to no head.
};

/// In the order in which tables show them.
std::span<const Figure> figureRows();

/// By class; not a number for one that mIoU leaves out. Empty without labels.
std::vector<double> iouByClass(const Tally &tally);

/// The keys of the figures that code asks for by name.
namespace figure {

inline constexpr const char *Loss = "loss";
inline constexpr const char *ChangedShare = "changed_share"; ///< Of the output's cells, against the clean prediction.
inline constexpr const char *Accuracy = "accuracy";
inline constexpr const char *Miou = "miou";
inline constexpr const char *MiouClasses = "miou_classes";
inline constexpr const char *HeadLoss = "head_loss"; ///< Of one among several. The loss is then their weighted sum.
inline constexpr const char *Iou = "iou";
inline constexpr const char *IouWithClean = "iou_with_clean"; ///< Masks always have it, and nothing else has.
inline constexpr const char *AbsRel = "abs_rel";
inline constexpr const char *L2ToTruth = "l2_3s";
inline constexpr const char *L2ToClean = "l2_3s_to_clean";
inline constexpr const char *AbsRelToClean = "abs_rel_to_clean";
inline constexpr const char *Boxes = "detections";
inline constexpr const char *BoxesLost = "detections_lost";
inline constexpr const char *BoxesGained = "detections_gained";
inline constexpr const char *BoxesMoved = "detections_moved"; ///< 3D boxes always have it, and nothing else has.
inline constexpr const char *Map = "map";
inline constexpr const char *MapClasses = "map_classes"; ///< How many of nuScenes' ten have a true box.
inline constexpr const char *Nds = "nds";
inline constexpr const char *Ap = "ap"; ///< COCO's.

} // namespace figure

inline bool operator==(const Figure &row, std::string_view key) { return row.key == key; }

} // namespace blindspot
