#pragma once

#include "jobs/scoring/bootstrap.h"

namespace blindspot {

/// One figure of one model under one threat, with all that a reader needs to judge it.
struct PaperRow {
    RunId run = 0;
    std::string name;
    std::string model;
    std::string modelSha256;
    std::string threat;
    std::string split;
    std::string samples;
    std::string figureName; ///< With its head's, if the model has several.
    const Figure *figure = nullptr;
    Estimate clean;
    Estimate attacked;
    std::string units; ///< What the intervals are over. Empty if there are none.
    std::string note;  ///< The model card's.
    size_t point = 0;
    bool isTransfer = false;
};

/// Without a figure.
PaperRow paperRowOf(RunId id, const Run &run, size_t point);

/// For each point of its curve, and each model that it was scored on. The run must have its figures by class.
std::vector<PaperRow> paperRows(RunId id, const Run &run);

} // namespace blindspot
