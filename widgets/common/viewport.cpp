#include "widgets/common/viewport.h"

#include <algorithm>

namespace blindspot {
namespace {

constexpr double LargestScale = 64;

double fittingScale(QSizeF image, QSizeF view) {
    return std::min(view.width() / image.width(), view.height() / image.height());
}

/// So that the image covers the view, or is in its middle if it is too small for that.
double clampedCentre(double centre, double imageLength, double viewLength) {
    const double half = std::min(viewLength / imageLength / 2, 0.5);
    return std::clamp(centre, half, 1 - half);
}

} // namespace

QTransform Viewport::imageToView(QSizeF image, QSizeF view) const {
    const double scale = zoom * fittingScale(image, view);
    const QSizeF shown = image * scale;
    // On whole pixels of the screen, or at actual size each would lie across two of the image's.
    return {scale,
            0,
            0,
            scale,
            std::round(view.width() / 2 - shown.width() * clampedCentre(centre.x(), shown.width(), view.width())),
            std::round(view.height() / 2 - shown.height() * clampedCentre(centre.y(), shown.height(), view.height()))};
}

Viewport Viewport::placing(QPointF imagePoint, QPointF viewPoint, double scale, QSizeF image, QSizeF view) {
    const double fitting = fittingScale(image, view);
    scale = std::clamp(scale, fitting, std::max(fitting, LargestScale));
    const QPointF middle = imagePoint + (QPointF(view.width(), view.height()) / 2 - viewPoint) / scale;
    return {scale / fitting,
            {clampedCentre(middle.x() / image.width(), image.width() * scale, view.width()),
             clampedCentre(middle.y() / image.height(), image.height() * scale, view.height())}};
}

} // namespace blindspot
