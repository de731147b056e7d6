#pragma once

#include <QTransform>

namespace blindspot {

/// Which part of an image a view shows, in terms that hold for a view of any size.
struct Viewport {
    double zoom = 1;          ///< 1 fits the image into the view.
    QPointF centre{0.5, 0.5}; ///< As shares of the image's width and height.

    bool operator==(const Viewport &) const = default;

    QTransform imageToView(QSizeF image, QSizeF view) const;
    /// At `scale` view pixels to an image pixel, with `imagePoint` at `viewPoint`, as far as the limits allow.
    static Viewport placing(QPointF imagePoint, QPointF viewPoint, double scale, QSizeF image, QSizeF view);
};

/// A step to the right or down for an arrow key, and none for any other.
inline QPoint directionOfKey(int key) {
    return {key == Qt::Key_Left ? -1 : (key == Qt::Key_Right ? 1 : 0),
            key == Qt::Key_Up ? -1 : (key == Qt::Key_Down ? 1 : 0)};
}

} // namespace blindspot
