#include "core/input_geometry.h"

#include <algorithm>
#include <cmath>

namespace blindspot {
namespace {

/// Rounded as torchvision's Resize rounds.
Extent resizedTo(const std::vector<int64_t> &size, Extent image) {
    if (size.size() != 1)
        return size.empty() ? image : Extent{size[0], size[1]};
    const int64_t shorter = std::max<int64_t>(std::min(image.height, image.width), 1);
    return {image.height * size[0] / shorter, image.width * size[0] / shorter};
}

/// Halves go to the even side, as in torchvision's CenterCrop.
int64_t margin(int64_t whole, int64_t part) { return std::llrint(static_cast<double>(whole - part) / 2); }

} // namespace

InputGeometry::InputGeometry(const InputCard &card, Extent image)
    : source(image), resized(resizedTo(card.resize, image)), cropped(resized) {
    if (card.crop.size() >= 2) {
        cropped = {card.crop[card.crop.size() - 2], card.crop.back()};
        top = card.crop.size() == 4 ? card.crop[0] : margin(resized.height, cropped.height);
        left = card.crop.size() == 4 ? card.crop[1] : margin(resized.width, cropped.width);
    }
    padded = card.padTo.size() == 2 ? Extent{card.padTo[0], card.padTo[1]} : cropped;
}

std::string InputGeometry::problem() const {
    if (resized != source && std::max(resized.height, resized.width) > LongestInputSide)
        return "whose resize makes " + resized.text() + " images, past the limit of " +
               std::to_string(LongestInputSide) + " a side";
    if (top < 0 || left < 0 || top + cropped.height > resized.height || left + cropped.width > resized.width)
        return "whose crop of " + cropped.text() + " does not lie inside the " + resized.text() + " images";
    if (padded.height < cropped.height || padded.width < cropped.width)
        return "whose pad_to, [" + std::to_string(padded.height) + ", " + std::to_string(padded.width) +
               "], is smaller than the scene's " + cropped.text() + " images";
    return {};
}

} // namespace blindspot
