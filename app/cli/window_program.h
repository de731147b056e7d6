#pragma once

#include <QString>

// blindspot-window, which lies beside this program and links all that draws.
namespace blindspot {

QString windowProgram();

/// A sentence that says why it cannot start and what to do, or nothing.
std::string whyWindowCannotStart();

/// With only this word, it opens the display and ends. Its exit status says whether it could.
constexpr const char *TryDisplay = "--try-display";

/// Whether the environment names one.
bool hasDisplay();

} // namespace blindspot
