#pragma once

#include "attack/heads/head.h"

namespace blindspot {

/// Which of a head's classes each value of a label file stands for.
class LabelMap {
public:
    /// Throws BadInput if the data set's classes cannot be the model's.
    LabelMap(const Head::Setup &setup, LabelCode code);

    /// Or -1 to leave it out. Throws BadDataSet, offering a card, if it stands for nothing.
    int32_t classOf(int32_t label) const;
    /// The classes that no value stands for.
    std::vector<int64_t> unreached() const;

private:
    std::vector<int> mapForCityscapes(const OutputCard &card, bool areIds) const;

    Shape logits_;
    int64_t classCount_; ///< One logit has two.
    int ignored_;
    bool isBlackAndWhite_ = false;
    std::vector<int> map_; ///< Empty if values are classes.
};

} // namespace blindspot
