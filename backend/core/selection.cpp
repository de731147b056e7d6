#include "core/selection.h"

#include <algorithm>
#include <charconv>

namespace blindspot {
namespace {

/// Calls `onSelected(first, count)` for each selected run. Returns false at one that is malformed or passes `area`.
template <class OnRun> bool readRuns(const std::string &runs, int64_t area, const OnRun &onSelected) {
    const char *end = runs.data() + runs.size();
    int64_t position = 0;
    bool isSelected = false;
    for (const char *next = runs.data(); next != end; isSelected = !isSelected) {
        int64_t length = 0;
        const auto [after, error] = std::from_chars(next, end, length);
        if (error != std::errc() || length < 0 || length > area - position)
            return false;
        if (isSelected)
            onSelected(position, length);
        position += length;
        next = after != end && *after == ' ' ? after + 1 : after;
    }
    return true;
}

} // namespace

Mask Mask::of(std::string camera, std::span<const uint8_t> pixels) {
    Mask mask{std::move(camera), {}};
    bool isSelected = false;
    for (auto start = pixels.begin(); start != pixels.end(); isSelected = !isSelected) {
        const auto end = std::find_if(start, pixels.end(), [&](uint8_t pixel) { return (pixel != 0) != isSelected; });
        mask.runs.append(mask.runs.empty() ? "" : " ").append(std::to_string(end - start));
        start = end;
    }
    return mask;
}

bool Mask::liesInside(const Frame &frame) const {
    return readRuns(runs, int64_t{frame.width()} * frame.height(), [](int64_t, int64_t) {});
}

bool Region::liesInside(const Frame &frame) const {
    const Extent view = frame.sizeOf(camera);
    return x >= 0 && y >= 0 && width > 0 && height > 0 && width <= view.width - x && height <= view.height - y;
}

bool Selection::hasWholeView(const std::string &camera) const {
    return std::ranges::find(views, camera) != views.end();
}

std::vector<size_t> Selection::touchedViews(const Frame &frame) const {
    std::vector<size_t> touched;
    for (size_t view = 0; view < frame.cameras.size(); ++view) {
        if (touches(frame.cameras[view]))
            touched.push_back(view);
    }
    return touched;
}

bool Selection::touches(const std::string &camera) const {
    return hasWholeView(camera) || std::ranges::find(regions, camera, &Region::camera) != regions.end() ||
           std::ranges::find(masks, camera, &Mask::camera) != masks.end();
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
    for (const Mask &part : selection.masks) {
        if (part.camera == camera)
            readRuns(part.runs, std::ssize(mask),
                     [&](int64_t first, int64_t count) { std::fill_n(mask.begin() + first, count, 1); });
    }
    const Extent all{frame.height(), width};
    return cutOrPadded(cutOrPadded({{all.height, all.width}, std::move(mask)}, frame.sizeOf(camera)), all);
}

double selectedShare(const Selection &selection, const Frame &frame, const std::string &camera) {
    const Array<uint8_t> mask = selectionMask(selection, frame, camera);
    return static_cast<double>(std::ranges::count(mask.elements(), 1)) /
           static_cast<double>(frame.sizeOf(camera).area());
}

} // namespace blindspot
