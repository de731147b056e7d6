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

/// "attacks", "transfer", and the resilience, for a run that has them. With a baseline, the corruption errors too.
nlohmann::ordered_json evaluationFigures(const Run &run, const Run *baseline = nullptr);

} // namespace blindspot
