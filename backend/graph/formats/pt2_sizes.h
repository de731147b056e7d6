#pragma once

#include "graph/formats/pt2_program.h"

namespace blindspot::pt2 {

/// Throws UnsupportedModel, naming the rule, unless the program was exported for arguments of these sizes.
void checkSizes(const Program &program, const Stack &arguments);

} // namespace blindspot::pt2
