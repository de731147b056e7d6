#pragma once

#include "core/json.h"
#include "jobs/run/run.h"

// Figures under the keys that scripts know them by.
namespace blindspot {

nlohmann::ordered_json figuresOf(const Prediction &prediction);

/// `smallest_eps` or `smallest_share`, and `trials`, if the run is a search.
nlohmann::ordered_json searchFigures(const Run &run);
nlohmann::ordered_json activationFigures(const Run &run);

/// `frames`, `worst_frames`, `skipped_frames`, `curve` and `weights`, as far as the run has them.
nlohmann::ordered_json dataSetFigures(const Run &run);

} // namespace blindspot
