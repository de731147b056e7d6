#pragma once

#include <QIcon>

namespace blindspot {

/// An outline in a square of 16, as SVG's path data.
struct Glyph {
    const char *path;
};

namespace glyph {
constexpr Glyph Move{"M4 2 13 9 8.7 9.7 6 13.5z"};
constexpr Glyph Rectangle{"M2 3.5h12v9H2z"};
constexpr Glyph Polygon{"M2 6 8 2 14 5 12 13.5 7.5 10 3.5 13z"};
constexpr Glyph Brush{"M14 2 9 10 6.3 7.5z M7.5 11Q7 14.5 2 14Q3.5 13 3.6 11Q5.5 8 7.5 11"};
constexpr Glyph Eraser{"M9.5 2.5 14 7 7.5 13.5 4.5 13.5 1.5 10.5z M5.5 6.5 10 11 M7.5 13.5H14"};
constexpr Glyph Box{"M8 1.5 14 4.5 14 11.5 8 14.5 2 11.5 2 4.5z M2 4.5 8 7.5 14 4.5 M8 7.5v7"};
constexpr Glyph Undo{"M5.5 2.5l-3 3 3 3 M2.5 5.5h7a4 4 0 0 1 0 8H6"};
constexpr Glyph Redo{"M10.5 2.5l3 3-3 3 M13.5 5.5h-7a4 4 0 0 0 0 8H10"};
constexpr Glyph Link{"M4 5h2.5a3 3 0 0 1 0 6H4a3 3 0 0 1 0-6 M9.5 5H12a3 3 0 0 1 0 6H9.5a3 3 0 0 1 0-6"};
constexpr Glyph Fit{"M5 3H2v2.5 M11 3h3v2.5 M5 13H2v-2.5 M11 13h3v-2.5"};
constexpr Glyph Maximise{"M9.5 2.5h4v4 M6.5 13.5h-4v-4 M13.5 2.5l-11 11"};
constexpr Glyph Play{"M4.5 3 13 8 4.5 13z"};
constexpr Glyph Pause{"M4 3h2.5v10H4z M9.5 3H12v10H9.5z"};
constexpr Glyph Stop{"M3.5 3.5h9v9h-9z"};
constexpr Glyph More{"M3 3.5 7.5 8 3 12.5 M8.5 3.5 13 8 8.5 12.5"};
constexpr Glyph Search{"M2 6.5a4.5 4.5 0 0 1 9 0a4.5 4.5 0 0 1-9 0 M9.8 9.8 14 14"};
constexpr Glyph Copy{"M5.5 5.5h8v8h-8z M2.5 10.5v-8h8"};
constexpr Glyph Remove{"M2.5 4.5h11 M6 4.5V2h4v2.5 M4 4.5 4.7 14h6.6L12 4.5"};
} // namespace glyph

/// Drawn in the palette's colours when it is shown, so it is sharp at any scale and follows the theme.
QIcon iconOf(Glyph glyph);

} // namespace blindspot
