#include "core/selection.h"

#include <algorithm>

namespace blindspot {

bool Region::liesInside(const Frame &frame) const {
    return x >= 0 && y >= 0 && width > 0 && height > 0 && width <= frame.width() - x && height <= frame.height() - y;
}

bool Selection::hasWholeView(const std::string &camera) const {
    return std::ranges::find(views, camera) != views.end();
}

bool Selection::touches(const std::string &camera) const {
    return hasWholeView(camera) || std::ranges::find(regions, camera, &Region::camera) != regions.end();
}

Array<uint8_t> selectionMask(const Selection &selection, const Frame &frame, const std::string &camera) {
    const int64_t width = frame.width();
    std::vector<uint8_t> mask(static_cast<size_t>(width * frame.height()), selection.hasWholeView(camera) ? 1 : 0);
    for (const Region &region : selection.regions) {
        if (region.camera != camera)
            continue;
        for (int row = region.y; row < region.y + region.height; ++row)
            std::fill_n(mask.begin() + row * width + region.x, region.width, 1);
    }
    return {{frame.height(), width}, std::move(mask)};
}

double selectedShare(const Selection &selection, const Frame &frame) {
    double views = 0;
    for (const std::string &camera : frame.cameras) {
        if (selection.hasWholeView(camera)) {
            views += 1;
        } else if (selection.touches(camera)) {
            const Array<uint8_t> mask = selectionMask(selection, frame, camera);
            views += static_cast<double>(std::ranges::count(mask.elements(), 1)) / frame.width() / frame.height();
        }
    }
    return views / static_cast<double>(frame.cameras.size());
}

} // namespace blindspot
