#pragma once

#include "jobs/run.h"

namespace blindspot {

/// The object that --json prints. Scripts rely on its keys; see docs/command-line.md.
std::string runJson(const Run &run);

} // namespace blindspot
