#pragma once

#include <string_view>

namespace blindspot {

/// Whether a model may not call it: all but ATen's and TorchScript's own, and those of theirs that reach files or
/// other processes. `name` is as in "aten::save".
bool isForbiddenOperator(std::string_view name);

/// Takes them out of this process's TorchScript, so that no spelling of a call can reach one.
void removeForbiddenOperators();

} // namespace blindspot
