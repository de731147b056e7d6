#pragma once

#include "core/matches.h"

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace blindspot {

/// The sums that figures are computed from. Unlike figures, they can be added up over frames and shards.
///
///     tally.totals[total::Cells] = 100;     // a head, for one frame
///     overAllFrames += tally;
///     overAllFrames[total::Cells];          // a row of figures.cpp
///
/// A key says how it merges: "max." takes the larger, "norm." adds squares, and all others add.
struct Tally {
    std::map<std::string, double, std::less<>> totals;
    std::map<std::string, std::vector<double>, std::less<>> byClass; ///< Whole numbers, so any order gives one sum.
    std::string head; ///< The name of the head that it counts, if the model has several.
    std::vector<Tally> otherHeads;
    std::vector<Matches> matches; ///< A detector's, of each frame that has truth, in any order.

    bool has(std::string_view key) const { return totals.contains(key); }
    /// 0 if it was never counted.
    double operator[](std::string_view key) const;
    /// Empty if they were never counted.
    const std::vector<double> &perClass(std::string_view key) const;
    double frames() const;

    Tally &operator+=(const Tally &other);
    /// These two are without matches. The second keeps the counts by class, or of very many classes their sums.
    Tally withoutClasses() const;
    Tally withFewClasses() const;
};

namespace total {

inline constexpr const char *Frames = "frames";
inline constexpr const char *FooledFrames = "fooled_frames"; ///< Every cell that counts is as the attack wants it.
inline constexpr const char *LabelledFrames = "labelled_frames";
inline constexpr const char *FramesAgainstLabels = "frames_against_labels";
inline constexpr const char *LossSum = "loss_sum";
inline constexpr const char *LossCells = "loss_cells"; ///< The loss is a mean over this many.
inline constexpr const char *Cells = "cells";
inline constexpr const char *ChangedCells = "changed_cells";
inline constexpr const char *Boxes = "boxes";
inline constexpr const char *BoxesLost = "boxes_lost";
inline constexpr const char *BoxesGained = "boxes_gained";
inline constexpr const char *BoxesMoved = "boxes_moved";
inline constexpr const char *HeadLossSum = "head_loss_sum"; ///< These two are a head's own, among several.
inline constexpr const char *HeadLossCells = "head_loss_cells";
inline constexpr const char *OnInBoth = "on_in_both"; ///< Of masks: in this prediction and the clean one.
inline constexpr const char *OnInEither = "on_in_either";
inline constexpr const char *Linf = "max.linf";
inline constexpr const char *L2 = "norm.l2";
inline constexpr const char *ColourValues = "colour_values"; ///< In the frame, selected or not.

/// Depth's errors are summed over images, as the benchmarks average them.
struct DepthErrors {
    const char *images;
    const char *absRel;
    const char *rmse;
    const char *within;
};
inline constexpr DepthErrors ToLidar{"lidar_images", "abs_rel_sum", "rmse_sum", "delta1_sum"};
inline constexpr DepthErrors ToCleanDepth{"depth_images", "clean_abs_rel_sum", "clean_rmse_sum", "clean_delta1_sum"};
inline constexpr const char *DepthRatio = "depth_ratio_sum";

/// The sums of a trajectory's errors at a whole second, and the frames that have one.
std::string pathError(int second, bool isToTruth);
std::string pathFrames(int second, bool isToTruth);

// By class, of the labelled cells.
inline constexpr const char *ClassTrue = "true";
inline constexpr const char *ClassPredicted = "predicted";
inline constexpr const char *ClassRight = "right";
inline constexpr const char *ClassScored = "scored"; ///< The frames in which the class counts towards mIoU.

} // namespace total

} // namespace blindspot
