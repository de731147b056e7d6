#include "core/world_box.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace blindspot {

bool WorldBox::operator==(const WorldBox &other) const {
    const auto known = [](const WorldBox &box) {
        return std::tie(box.label, box.centre, box.size, box.rotation, box.attribute, box.score, box.hasPoints,
                        box.object);
    };
    const auto isSame = [](double one, double two) { return one == two || (std::isnan(one) && std::isnan(two)); };
    return known(*this) == known(other) && std::ranges::equal(velocity, other.velocity, isSame);
}

} // namespace blindspot
