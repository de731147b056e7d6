#pragma once

#include "cli/arguments.h"

#include <functional>

namespace blindspot {

/// All of main(). `draw` is for the window and the exports that draw. Returns the exit status.
int runProgram(int count, char **words, const std::function<int(const Arguments &)> &draw);

} // namespace blindspot
