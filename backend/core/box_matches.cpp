#include "core/box_matches.h"

#include <cmath>
#include <optional>

namespace blindspot {
namespace {

constexpr float LeastIou = 0.5;

float iouOf(const float *one, const float *other) {
    const auto overlap = [&](int axis) {
        const float reach = (one[axis + 2] + other[axis + 2]) / 2 - std::abs(one[axis] - other[axis]);
        return std::max(std::min({reach, one[axis + 2], other[axis + 2]}), 0.0F);
    };
    const float both = overlap(0) * overlap(1);
    return std::equal(one, one + 4, other) ? 1 : both / (one[2] * one[3] + other[2] * other[3] - both);
}

} // namespace

BoxMatches matchBoxes(const QueryBoxes &before, const QueryBoxes &now, int32_t noObject) {
    const size_t count = before.classes.elements().size();
    const auto queries = static_cast<size_t>(before.classes.shape().at(1));
    BoxMatches matches{std::vector<bool>(count), std::vector<bool>(count)};
    for (size_t query = 0; query < count; ++query)
        matches.isGained[query] = now.classes.data()[query] != noObject;
    for (size_t old = 0; old < count; ++old) {
        if (before.classes.data()[old] == noObject)
            continue;
        std::optional<size_t> match;
        float best = LeastIou;
        for (size_t other = old / queries * queries; other < (old / queries + 1) * queries; ++other) {
            if (!matches.isGained[other] || now.classes.data()[other] != before.classes.data()[old])
                continue;
            if (const float iou = iouOf(before.boxes.data() + 4 * old, now.boxes.data() + 4 * other); iou >= best) {
                match = other;
                best = iou;
            }
        }
        if (match)
            matches.isGained[*match] = false;
        else
            matches.isLost[old] = true;
    }
    return matches;
}

} // namespace blindspot
