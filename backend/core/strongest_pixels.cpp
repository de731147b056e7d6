#include "core/strongest_pixels.h"

#include <algorithm>
#include <cmath>

namespace blindspot {

Array<float> pixelStrengths(const Array<float> &gradient) {
    const Shape &shape = gradient.shape();
    const auto area = static_cast<size_t>(shape[2] * shape[3]);
    std::vector<float> strengths(static_cast<size_t>(shape[0]) * area);
    for (size_t plane = 0; plane < 3 * static_cast<size_t>(shape[0]); ++plane) {
        for (size_t pixel = 0; pixel < area; ++pixel)
            strengths[plane / 3 * area + pixel] += std::abs(gradient.data()[plane * area + pixel]);
    }
    return {{shape[0], shape[2], shape[3]}, std::move(strengths)};
}

Array<uint8_t> strongestPixels(const Array<float> &strengths, int64_t count) {
    const std::span<const float> all = strengths.elements();
    const int64_t wanted = std::clamp<int64_t>(count, 1, std::ssize(all));
    std::vector<float> ranked(all.begin(), all.end());
    std::ranges::nth_element(ranked, ranked.begin() + wanted - 1, std::greater());
    const float weakest = ranked[static_cast<size_t>(wanted - 1)];
    int64_t tiesLeft = weakest > 0 ? std::count(ranked.begin(), ranked.begin() + wanted, weakest) : 0;

    std::vector<uint8_t> mask(all.size());
    for (size_t pixel = 0; pixel < mask.size(); ++pixel)
        mask[pixel] = all[pixel] > weakest || (all[pixel] == weakest && tiesLeft-- > 0) ? 1 : 0;
    return {strengths.shape(), std::move(mask)};
}

Array<uint8_t> strongestShare(const Array<float> &gradient, double share) {
    const Array<float> strengths = pixelStrengths(gradient);
    return strongestPixels(strengths, std::llround(share * static_cast<double>(strengths.elements().size())));
}

Selection selectionOfMasks(const Array<uint8_t> &masks, const Frame &frame) {
    Selection selection;
    for (size_t view = 0; view < frame.cameras.size(); ++view) {
        const Array<uint8_t> mask = masks.slice(view);
        if (std::ranges::any_of(mask.elements(), std::identity()))
            selection.masks.push_back(Mask::of(frame.cameras[view], mask.elements()));
    }
    return selection;
}

} // namespace blindspot
