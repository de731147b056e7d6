#pragma once

#include <QIcon>

namespace blindspot {

enum class Glyph : uint8_t {
    Move,
    Rectangle,
    Polygon,
    Brush,
    Eraser,
    Box,
    Undo,
    Redo,
    Link,
    Fit,
    Maximise,
    Play,
    Pause,
    Stop,
    More,
    Search,
    Copy,
    Remove
};

/// Drawn in the palette's colours when it is shown, so it is sharp at any scale and follows the theme.
QIcon iconOf(Glyph glyph);

} // namespace blindspot
