#pragma once

#include "cli/arguments.h"

namespace blindspot {

/// What a command line asks for.
struct Order {
    Job job;        ///< On the one frame, but with the split of `frames`.
    DataSet frames; ///< For a command that goes through the scene.
};

/// Loads the inputs, and applies the selection and the settings. Throws BadInput.
Order makeOrder(const Arguments &arguments, Task task);

} // namespace blindspot
