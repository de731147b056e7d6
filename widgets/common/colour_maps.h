#pragma once

#include <QImage>

namespace blindspot {

/// In all of them lightness changes evenly with the value. The diverging one is darkest at its middle.
enum class ColourMap : uint8_t { Inferno, Viridis, Cividis, Diverging };

/// `share` is out of 256.
inline QRgb darkened(QRgb colour, uint32_t share) {
    return 0xFF000000U | (((colour & 0xFF00FFU) * share >> 8U) & 0xFF00FFU) |
           (((colour & 0x00FF00U) * share >> 8U) & 0x00FF00U);
}

/// 256 colours.
const QList<QRgb> &coloursOf(ColourMap map);
/// The same as one row of pixels.
QImage rampOf(ColourMap map);

} // namespace blindspot
