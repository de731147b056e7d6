#include "widgets/selection/strongest_pixels.h"

#include <algorithm>
#include <cmath>

namespace blindspot {

Array<uint8_t> strongestPixels(const Array<float> &gradient, double share) {
    const Shape &shape = gradient.shape();
    const auto area = static_cast<size_t>(shape[2] * shape[3]);
    std::vector<float> strengths(static_cast<size_t>(shape[0]) * area);
    for (size_t plane = 0; plane < 3 * static_cast<size_t>(shape[0]); ++plane) {
        for (size_t pixel = 0; pixel < area; ++pixel)
            strengths[plane / 3 * area + pixel] += std::abs(gradient.data()[plane * area + pixel]);
    }
    const int64_t wanted =
        std::clamp<int64_t>(std::llround(share * static_cast<double>(strengths.size())), 1, std::ssize(strengths));
    std::vector<float> ranked = strengths;
    std::ranges::nth_element(ranked, ranked.begin() + wanted - 1, std::greater());
    const float weakest = ranked[static_cast<size_t>(wanted - 1)];
    int64_t tiesLeft = weakest > 0 ? std::count(ranked.begin(), ranked.begin() + wanted, weakest) : 0;

    std::vector<uint8_t> mask(strengths.size());
    for (size_t pixel = 0; pixel < mask.size(); ++pixel)
        mask[pixel] = strengths[pixel] > weakest || (strengths[pixel] == weakest && tiesLeft-- > 0) ? 1 : 0;
    return {{shape[0], shape[2], shape[3]}, std::move(mask)};
}

} // namespace blindspot
