#pragma once

#include "core/phase.h"

#include <c10/core/Device.h>

#include <functional>
#include <string_view>

// If BLINDSPOT_PROFILE names a file, each pass adds a line to it for each node: the phase, the operator and the
// seconds. An empty line ends the pass. A GPU is then waited for after every node, which small ones pay for.
namespace blindspot {

void runProfiled(Phase phase, std::string_view name, c10::Device device, const std::function<void()> &work);
void endProfiledPass();

} // namespace blindspot
