#include "widgets/common/colour_maps.h"

#include <opencv2/imgproc.hpp>

#include <numeric>

namespace blindspot {
namespace {

QList<QRgb> sequential(cv::ColormapTypes type) {
    cv::Mat_<uint8_t> levels(1, 256);
    std::iota(levels.begin(), levels.end(), uint8_t{0});
    cv::Mat_<cv::Vec3b> bgr;
    cv::applyColorMap(levels, bgr, type);
    QList<QRgb> colours;
    for (const cv::Vec3b &colour : bgr)
        colours += qRgb(colour[2], colour[1], colour[0]);
    return colours;
}

/// By way of XYZ, since OpenCV's own conversion from CIELAB first spends 200 ms on tables.
QRgb colourOfLab(const cv::Vec3f &lab) {
    const auto expanded = [](float root) {
        return root > 6.0F / 29 ? root * root * root : (root - 4.0F / 29) * 108 / 841;
    };
    const float middle = (lab[0] + 16) / 116;
    cv::Mat_<cv::Vec3f> colour(1, 1);
    colour(0) = {0.9505F * expanded(middle + lab[1] / 500), expanded(middle),
                 1.0888F * expanded(middle - lab[2] / 200)};
    cv::cvtColor(colour, colour, cv::COLOR_XYZ2RGB);
    const auto encoded = [&](int channel) {
        const double light = std::clamp(colour(0)[channel], 0.0F, 1.0F);
        return qRound(255 * (light > 0.0031308 ? 1.055 * std::pow(light, 1 / 2.4) - 0.055 : 12.92 * light));
    };
    return qRgb(encoded(0), encoded(1), encoded(2));
}

/// Straight lines in CIELAB from a near black to a blue and an orange of equal lightness, which the colour-blind
/// can tell apart. A dark middle lets the image show, as the other maps' dark ends do.
QList<QRgb> diverging() {
    const cv::Vec3f middle(10, 0, 0);
    const cv::Vec3f negative(74, -12, -38);
    const cv::Vec3f positive(74, 26, 58);
    QList<QRgb> colours;
    for (int level = 0; level < 256; ++level)
        colours += colourOfLab(middle + ((level < 128 ? negative : positive) - middle) * std::abs(level / 127.5 - 1));
    return colours;
}

} // namespace

const QList<QRgb> &coloursOf(ColourMap map) {
    static const std::array tables{sequential(cv::COLORMAP_INFERNO), sequential(cv::COLORMAP_VIRIDIS),
                                   sequential(cv::COLORMAP_CIVIDIS), diverging()};
    return tables.at(static_cast<size_t>(map));
}

QImage rampOf(ColourMap map) {
    return {reinterpret_cast<const uchar *>(coloursOf(map).constData()), 256, 1, QImage::Format_RGB32};
}

} // namespace blindspot
