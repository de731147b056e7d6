#pragma once

#include "core/card.h"
#include "core/extent.h"

namespace blindspot {

constexpr int64_t LongestInputSide = 16384;

/// What a card's resize, crop and padding make of an image's size.
struct InputGeometry {
    InputGeometry(const InputCard &card, Extent image);

    /// Empty if the steps fit the image; otherwise what is wrong, as in "whose crop ...".
    std::string problem() const;
    double scaleAcross() const { return static_cast<double>(resized.width) / static_cast<double>(source.width); }
    double scaleDown() const { return static_cast<double>(resized.height) / static_cast<double>(source.height); }

    Extent source;
    Extent resized;
    int64_t top = 0; ///< Of the crop, in the resized image.
    int64_t left = 0;
    Extent cropped;
    Extent padded;
};

} // namespace blindspot
