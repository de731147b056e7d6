#pragma once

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

    bool has(std::string_view key) const { return totals.contains(key); }
    /// 0 if it was never counted.
    double operator[](std::string_view key) const;
    /// Empty if they were never counted.
    const std::vector<double> &perClass(std::string_view key) const;
    double frames() const;

    Tally &operator+=(const Tally &other);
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
inline constexpr const char *Linf = "max.linf";
inline constexpr const char *L2 = "norm.l2";
inline constexpr const char *ColourValues = "colour_values"; ///< In the frame, selected or not.

// By class, of the labelled cells.
inline constexpr const char *ClassTrue = "true";
inline constexpr const char *ClassPredicted = "predicted";
inline constexpr const char *ClassRight = "right";
inline constexpr const char *ClassScored = "scored"; ///< The frames in which the class counts towards mIoU.

} // namespace total

} // namespace blindspot
