#pragma once

#include "attack/heads/view_labels.h"

namespace blindspot {

/// What a frame knows of a model's sigmoid masks: from its boxes, its views' labels or its labels.png.
class MaskTruth {
public:
    /// Throws BadInput if masks that the card asks for do not fit the output, and as ViewLabels does.
    explicit MaskTruth(const Head::Setup &setup);

    bool empty() const { return !cells_.defined(); }
    /// Of the output's shape: 1 where a mask is on, 0 where it is off, and IgnoredLabel.
    const at::Tensor &cells() const { return cells_; }

    /// Counts by class. A mask is on above the logit `cut`. The first logits are taken for the clean ones.
    void count(Tally &tally, const at::Tensor &logits, double cut);
    Head::Memory memory() const { return views_.memory(); }

private:
    void takeBoxMasks(const Head::Setup &setup, const BoxMasks &masks);

    ViewLabels views_;
    at::Tensor cells_;
    std::vector<double> isScored_; ///< As in chooseScoredClasses().
};

} // namespace blindspot
