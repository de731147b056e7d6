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
    /// What a per-view output spans, in the image's pixels: the crop and its padding. Left, top, width and height.
    std::array<double, 4> area() const {
        return {static_cast<double>(left) / scaleAcross(), static_cast<double>(top) / scaleDown(),
                static_cast<double>(padded.width) / scaleAcross(), static_cast<double>(padded.height) / scaleDown()};
    }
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
