#pragma once

#include <QPalette>

class QWidget;

namespace blindspot {

enum class Theme : uint8_t { Dark, Light };

QPalette paletteOf(Theme theme);
/// Sets the application's style and palette. Widgets take their colours from the palette, and follow.
void applyTheme(Theme theme);

/// Marks a button as the one to press, or as the one that is chosen.
void setEmphasised(QWidget &button, bool isEmphasised);

/// These read well on both themes.
namespace colours {
constexpr QColor Selection{0x2F, 0xC4, 0xB2};
constexpr QColor Attack{0xF2, 0x6B, 0x4E};
constexpr QColor Memory{0x4C, 0x9B, 0xF0};
constexpr QColor Caution{0xC2, 0x84, 0x10};
} // namespace colours

/// What marks a run in the list and in the plots.
QColor runColour(int id);

} // namespace blindspot
