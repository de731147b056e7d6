#pragma once

#include "jobs/run/run.h"

#include <map>

// The figures of a project's runs, for spreadsheets and scripts. The columns and keys are in docs/formats.md.
namespace blindspot {

std::string figuresCsv(const std::map<RunId, Run> &runs);
std::string figuresJson(const std::map<RunId, Run> &runs);

} // namespace blindspot
