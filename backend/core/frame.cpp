#include "core/frame.h"

#include "core/text.h"

namespace blindspot {

std::vector<Array<double>> Calibration::stepsTo(std::string_view frame) const {
    if (frame == "lidar" || lidarToEgo.empty())
        return {};
    if (frame == "camera" && !egoToCamera.empty())
        return {lidarToEgo, egoToCamera.slice(0)};
    if (frame == "level" && !egoToLevel.empty())
        return {lidarToEgo, egoToLevel};
    return {lidarToEgo};
}

Extent Frame::sizeOf(const std::string &camera) const {
    const auto view = static_cast<size_t>(std::ranges::find(cameras, camera) - cameras.begin());
    return view < viewSizes.size() ? viewSizes[view] : Extent{height(), width()};
}

Array<uint8_t> Frame::imageOf(size_t view, const Array<uint8_t> &views) const {
    return cutOrPadded(views.slice(view), sizeOf(view));
}

std::string Frame::sizesText() const {
    std::vector<std::string> sizes;
    for (size_t view = 0; view < cameras.size(); ++view) {
        if (std::ranges::count(sizes, sizeOf(view).text()) == 0)
            sizes.push_back(sizeOf(view).text());
    }
    return joined(sizes, " and ");
}

Array<uint8_t> cutOrPadded(const Array<uint8_t> &image, Extent size) {
    const Shape &from = image.shape();
    Shape to = from;
    to.at(0) = size.height;
    to.at(1) = size.width;
    if (to == from)
        return image;
    const int64_t channels = elementCount(std::span(from).subspan(2));
    std::vector<uint8_t> bytes(static_cast<size_t>(elementCount(to)));
    for (int64_t row = 0; row < std::min(from[0], to[0]); ++row)
        std::copy_n(image.data() + row * from[1] * channels, std::min(from[1], to[1]) * channels,
                    bytes.data() + row * to[1] * channels);
    return {to, std::move(bytes)};
}

} // namespace blindspot
