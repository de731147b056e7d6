#pragma once

#include "jobs/wording/figure_table.h"

// Searches and activations in words, the same in the terminal, the window and a report.

namespace blindspot {

/// A trial's amount: "ε 0.52/255" or "120 pixels". Nothing for what is not a number.
std::string amountText(const Run &run, double amount);
/// What a search has found, in sentences without the last full stop. Empty until it has settled.
std::string searchText(const Run &run);
FigureTable trialTable(const Run &run);

/// The first module at which the attack's change over the noise's is within 5% of its highest. Null if the run has no
/// activations, or the attack leads nowhere.
const ModuleChange *peakModule(const Run &run);
/// A sentence on that, without its full stop.
std::string activationText(const Run &run);
/// "12×", or nothing.
std::string gainText(const ModuleChange &change);
/// "3.2%", with three digits however small it is.
std::string changeShareText(double share);
FigureTable activationTable(const Run &run);

} // namespace blindspot
