#pragma once

#include "attack/heads/head.h"

namespace blindspot {

/// A segmentation data set's labels, as the classes of an output that has a map for each view. As in the benchmarks,
/// the logits are resized bilinearly to the labels, and scored there. What the card crops away is not scored.
class ViewLabels {
public:
    ViewLabels() = default;
    /// Empty unless the frame has such labels and the output such maps. If they do not fit each other it throws
    /// BadInput, or only warns if the loss is against the clean prediction. Labels of `ignored` classes are left out.
    ViewLabels(const Head::Setup &setup, const std::vector<int64_t> &ignored);

    bool empty() const { return views_.empty(); }
    /// The classes of all labelled views, row by row and view by view, with -1 where a pixel is left out.
    const at::Tensor &flat() const { return flat_; }
    /// [views, 1, rows, columns] of the output: the label at each cell's centre, or -1.
    at::Tensor byCell() const;
    /// Those of the model's classes that no value of a label file stands for.
    const std::vector<int64_t> &classesWithoutLabel() const { return withoutLabel_; }

    /// These two are laid out as flat().
    at::Tensor resized(const at::Tensor &logits, int64_t classIndex) const;
    at::Tensor winners(const at::Tensor &logits) const;

    Head::Memory memory() const;

private:
    struct View {
        int64_t index = 0;
        Extent scored; ///< The labels' part that the model sees.
        Extent whole;  ///< What the output spans in the labels' pixels: that part, and the card's padding.
    };

    void read(const Head::Setup &setup, const std::vector<Array<int32_t>> &files, const std::vector<int64_t> &ignored);

    Shape logits_;
    std::vector<View> views_;
    at::Tensor flat_;
    std::vector<int64_t> withoutLabel_;
};

} // namespace blindspot
