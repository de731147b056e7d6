#pragma once

#include <QImage>

namespace blindspot {

/// In all of them lightness changes evenly with the value. The diverging one is darkest at its middle.
enum class ColourMap : uint8_t { Inferno, Viridis, Cividis, Diverging };

/// 256 colours.
const QList<QRgb> &coloursOf(ColourMap map);
/// The same as one row of pixels.
QImage rampOf(ColourMap map);

} // namespace blindspot
