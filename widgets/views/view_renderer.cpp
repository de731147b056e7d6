#include "widgets/views/view_renderer.h"

#include "widgets/common/chips.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace blindspot {
namespace {

QRgb *pixelsOf(QImage &image, const QRect &target, int row) {
    return reinterpret_cast<QRgb *>(image.scanLine(target.y() + row)) + target.x();
}

// These two keep the image's memory, since fresh pages cost more than drawing on them does.

void resize(QImage &image, QSize size) {
    if (image.size() != size)
        image = QImage(size, QImage::Format_RGB32);
}

void copyInto(QImage &copy, const QImage &image) {
    resize(copy, image.size());
    std::copy_n(image.constBits(), image.sizeInBytes(), copy.bits());
}

} // namespace

bool ViewRenderer::setPicture(const Picture &picture, size_t view, QSize size) {
    const Heat &heat = picture.heat;
    imageSize_ = size;
    cellPixels_ = heat.empty() ? 0 : heat.map.cellPixels;
    const bool wasBlank = std::exchange(isBlank_, !picture.absence.isEmpty());
    const bool hasNewPixels = pixels_.set(picture.pixels.slice(view), Pooling::Mean) || wasBlank != isBlank_;
    const bool hasNewHeat = heat_.set(heat.empty() ? Array<uint8_t>() : heat.map.levels.slice(view), heat.pooling);
    const bool hasNewColours = std::exchange(heatColours_, picture.heatColours) != picture.heatColours;
    if (hasNewPixels)
        redrawFrom(Stage::Pixels);
    if (hasNewHeat || hasNewColours)
        redrawFrom(Stage::Heat);
    return hasNewPixels || hasNewHeat || hasNewColours;
}

bool ViewRenderer::setMask(const Array<uint8_t> &mask, double selectedShare) {
    dimsUnselected_ = !mask.empty() && selectedShare < 1;
    if (!mask_.set(mask, Pooling::Largest))
        return false;
    maskSamples_.clear();
    redrawFrom(Stage::Selection);
    return true;
}

const QImage &ViewRenderer::render(const QTransform &imageToDevice, QSize size) {
    const QRect target = imageToDevice.mapRect(QRectF({}, imageSize_)).toAlignedRect() & QRect({}, size);
    if (scaled_.size() != size || imageToDevice != toDevice_) {
        toDevice_ = imageToDevice;
        redrawFrom(Stage::Pixels);
        maskSamples_.clear();
    }
    const Stage stale = std::exchange(firstStale_, Stage::Done);
    if (stale == Stage::Pixels) {
        resize(scaled_, size);
        scaled_.fill(Qt::black);
        QPainter painter(&scaled_);
        if (isBlank_)
            painter.fillRect(target, NoPictureGround);
        else
            pixels_.draw(painter, toDevice_, target);
    }
    if (stale <= Stage::Heat && cellPixels_ > 0) {
        copyInto(heated_, scaled_);
        drawHeat(target);
    }
    const QImage &plain = cellPixels_ > 0 ? heated_ : scaled_;
    if (!dimsUnselected_)
        return plain;
    if (stale <= Stage::Selection) {
        copyInto(drawn_, plain);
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
        QRgb *pixel = pixelsOf(heated_, target, row);
        for (int column = 0; column < width; ++column) {
            const QRgb over = colours[*level++];
            pixel[column] = darkened(pixel[column], 255 - (over >> 24U)) + (over & 0xFFFFFFU);
        }
    }
}

void ViewRenderer::drawSelection(const QRect &target) {
    // With a rim, so that every pixel has neighbours to tell whether it is at an edge.
    const QRect around = target.adjusted(-1, -1, 1, 1);
    if (maskSamples_.empty())
        maskSamples_ = mask_.sample(toDevice_, around);
    const uint32_t kept = cellPixels_ > 0 ? 215 : 140;
    const QRgb edge = colours::Selection.rgb();
    const int64_t stride = around.width();
    const int width = target.width();
    for (int row = 0; row < target.height(); ++row) {
        QRgb *pixel = pixelsOf(drawn_, target, row);
        const uint8_t *sample = maskSamples_.data() + (row + 1) * stride + 1;
        for (int column = 0; column < width; ++column) {
            // The line runs outside the selection, so that it hides nothing that an attack changes.
            const int beside =
                sample[column - 1] + sample[column + 1] + sample[column - stride] + sample[column + stride];
            const QRgb outside = beside > 0 ? edge : darkened(pixel[column], kept);
            pixel[column] = sample[column] == 0 ? outside : pixel[column];
        }
    }
}

} // namespace blindspot
