#pragma once

#include "core/array.h"

#include <QImage>
#include <QTransform>

namespace blindspot {

/// How values that share a screen pixel become one.
enum class Pooling : uint8_t {
    Mean,
    Largest,
    FarthestFromMiddle ///< For signed levels, whose zero is 128.
};

/// An image and its halvings, made when they are first needed, so that drawing costs by the screen's pixels.
class Pyramid {
public:
    /// `plane` is [rows, columns], or [rows, columns, 3] for RGB. Returns false if it is the one that it has.
    bool set(const Array<uint8_t> &plane, Pooling pooling);

    /// One value for each pixel of `target`. Every cell counts towards some pixel, however small it is drawn.
    std::vector<uint8_t> sample(const QTransform &cellsToScreen, const QRect &target);
    /// For RGB: smooth where it is small, and in sharp squares where it is large.
    void draw(QPainter &painter, const QTransform &cellsToScreen, const QRect &target);

private:
    /// The smallest level whose cells are no larger than a screen pixel. `toScreen` is changed to apply to it.
    const Array<uint8_t> &levelFor(QTransform &toScreen);

    std::vector<Array<uint8_t>> levels_;
    Pooling pooling_ = Pooling::Mean;
};

} // namespace blindspot
