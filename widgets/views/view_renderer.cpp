#include "widgets/views/view_renderer.h"

#include "widgets/common/theme.h"

#include <QPainter>

namespace blindspot {
namespace {

/// `share` is out of 256.
QRgb darkened(QRgb colour, uint32_t share) {
    return 0xFF000000U | (((colour & 0xFF00FFU) * share >> 8U) & 0xFF00FFU) |
           (((colour & 0x00FF00U) * share >> 8U) & 0x00FF00U);
}

QRgb *pixelsOf(QImage &image, const QRect &target, int row) {
    return reinterpret_cast<QRgb *>(image.scanLine(target.y() + row)) + target.x();
}

} // namespace

bool ViewRenderer::setPicture(const Picture &picture, size_t view) {
    const Heat &heat = picture.heat;
    imageSize_ = {static_cast<int>(picture.pixels.shape()[2]), static_cast<int>(picture.pixels.shape()[1])};
    cellPixels_ = heat.empty() ? 0 : heat.map.cellPixels;
    const bool hasNewPixels = pixels_.set(picture.pixels.slice(view), Pooling::Mean);
    const bool hasNewHeat = heat_.set(heat.empty() ? Array<uint8_t>() : heat.map.levels.slice(view), heat.pooling);
    const bool hasNewColours = std::exchange(heatColours_, picture.heatColours) != picture.heatColours;
    if (!hasNewPixels && !hasNewHeat && !hasNewColours)
        return false;
    plain_ = drawn_ = {};
    return true;
}

bool ViewRenderer::setMask(const Array<uint8_t> &mask, double selectedShare) {
    selectedShare_ = mask.empty() ? std::nullopt : std::optional(selectedShare);
    if (!mask_.set(mask, Pooling::Largest))
        return false;
    drawn_ = {};
    return true;
}

const QImage &ViewRenderer::render(const QTransform &imageToDevice, QSize size) {
    const QRect target = imageToDevice.mapRect(QRectF({}, imageSize_)).toRect() & QRect({}, size);
    if (plain_.size() != size || imageToDevice != toDevice_) {
        toDevice_ = imageToDevice;
        drawn_ = {};
        plain_ = QImage(size, QImage::Format_RGB32);
        plain_.fill(Qt::black);
        QPainter painter(&plain_);
        pixels_.draw(painter, toDevice_, target);
        painter.end();
        if (cellPixels_ > 0)
            drawHeat(target);
    }
    if (drawn_.isNull()) {
        drawn_ = plain_;
        if (selectedShare_.value_or(1) < 1)
            drawSelection(target);
    }
    return drawn_;
}

void ViewRenderer::drawHeat(const QRect &target) {
    const std::vector<uint8_t> levels = heat_.sample(QTransform(toDevice_).scale(cellPixels_, cellPixels_), target);
    const uint8_t *level = levels.data();
    const QRgb *colours = heatColours_.constData();
    const int width = target.width();
    for (int row = 0; row < target.height(); ++row) {
        QRgb *pixel = pixelsOf(plain_, target, row);
        for (int column = 0; column < width; ++column) {
            const QRgb over = colours[*level++];
            pixel[column] = darkened(pixel[column], 255 - (over >> 24U)) + (over & 0xFFFFFFU);
        }
    }
}

void ViewRenderer::drawSelection(const QRect &target) {
    // With a rim, so that every pixel has neighbours to tell whether it is at an edge.
    const QRect around = target.adjusted(-1, -1, 1, 1);
    const std::vector<uint8_t> samples = mask_.sample(toDevice_, around);
    const uint32_t kept = cellPixels_ > 0 ? 215 : 140;
    const QRgb edge = colours::Selection.rgb();
    const int64_t stride = around.width();
    const int width = target.width();
    for (int row = 0; row < target.height(); ++row) {
        QRgb *pixel = pixelsOf(drawn_, target, row);
        const uint8_t *sample = samples.data() + (row + 1) * stride + 1;
        for (int column = 0; column < width; ++column, ++sample) {
            // The line runs outside the selection, so that it hides nothing that an attack changes.
            if (*sample == 0)
                pixel[column] = sample[-1] + sample[1] + sample[-stride] + sample[stride] > 0
                                    ? edge
                                    : darkened(pixel[column], kept);
        }
    }
}

} // namespace blindspot
