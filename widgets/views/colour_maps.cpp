#include "widgets/views/colour_maps.h"

#include <opencv2/imgproc.hpp>

#include <numeric>

namespace blindspot {
namespace {

QList<QRgb> tableOf(const cv::Mat_<cv::Vec3b> &bgr) {
    QList<QRgb> colours;
    for (const cv::Vec3b &colour : bgr)
        colours.append(qRgb(colour[2], colour[1], colour[0]));
    return colours;
}

QList<QRgb> sequential(cv::ColormapTypes type) {
    cv::Mat_<uint8_t> levels(1, 256);
    std::iota(levels.begin(), levels.end(), uint8_t{0});
    cv::Mat_<cv::Vec3b> bgr;
    cv::applyColorMap(levels, bgr, type);
    return tableOf(bgr);
}

/// Straight lines in CIELAB from a near black to a blue and an orange of equal lightness, which the colour-blind
/// can tell apart. A dark middle lets the image show, as the other maps' dark ends do.
QList<QRgb> diverging() {
    const cv::Vec3f middle(10, 0, 0);
    const cv::Vec3f negative(74, -12, -38);
    const cv::Vec3f positive(74, 26, 58);
    cv::Mat_<cv::Vec3f> lab(1, 256);
    for (int level = 0; level < 256; ++level)
        lab(level) = middle + ((level < 128 ? negative : positive) - middle) * std::abs(level / 127.5 - 1);
    cv::cvtColor(lab, lab, cv::COLOR_Lab2BGR);
    cv::Mat_<cv::Vec3b> bgr;
    lab.convertTo(bgr, CV_8UC3, 255);
    return tableOf(bgr);
}

} // namespace

const QList<QRgb> &coloursOf(ColourMap map) {
    static const std::array tables{sequential(cv::COLORMAP_INFERNO), sequential(cv::COLORMAP_VIRIDIS),
                                   sequential(cv::COLORMAP_CIVIDIS), diverging()};
    return tables.at(static_cast<size_t>(map));
}

} // namespace blindspot
