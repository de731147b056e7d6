#pragma once

#include "core/json.h"
#include "jobs/run/run.h"

namespace blindspot {

/// The object that --json prints. Scripts rely on its keys; see docs/command-line.md.
nlohmann::ordered_json runJson(const Run &run);

} // namespace blindspot
