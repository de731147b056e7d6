#pragma once

#include "core/frame.h"

namespace blindspot {

/// Which of the frame's parts does not fit the others, as a clause. Empty if all do.
std::string misfitIn(const Frame &frame);

} // namespace blindspot
