#pragma once

#include <string>

namespace blindspot {

/// A sentence if the file at `path` is missing, or does not have the `expected` SHA-256; otherwise empty.
/// The file is only read. An empty `expected` accepts any. So does a live model, which only its worker can tell.
std::string modelProblem(const std::string &path, const std::string &expected);

} // namespace blindspot
