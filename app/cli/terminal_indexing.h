#pragma once

#include "scene/progress.h"

namespace blindspot {

/// Calls `open` with a progress that is drawn on standard error. After Ctrl-C or SIGTERM, throws Cancelled.
void indexInTerminal(const std::function<void(const IndexProgress &)> &open);

} // namespace blindspot
