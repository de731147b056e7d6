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

} // namespace blindspot
