#pragma once

#include "jobs/run.h"

namespace blindspot {

/// A sentence if the file at `path` is missing, or is not the model that has `sha256`; otherwise empty.
/// The file is only read. An empty `sha256` accepts any.
std::string modelProblem(const std::string &path, const std::string &sha256);

} // namespace blindspot
