#include "cli/plan_text.h"

#include "core/text.h"
#include "jobs/wording/plan_remarks.h"
#include "jobs/wording/run_text.h"

#include <iomanip>
#include <sstream>

namespace blindspot {

std::string planText(const Planned &plan, const Breakdown &breakdown) {
    size_t nameWidth = 32;
    for (const ModuleMemory &module : breakdown.modules)
        nameWidth = std::max(nameWidth, module.name.size() + 2);
    std::ostringstream text;
    const auto row = [&](const std::string &name, const std::string &plain, const std::string &ours,
                         const std::string &recomputed = {}) {
        text << std::left << std::setw(static_cast<int>(nameWidth)) << name << std::right << std::setw(16) << plain
             << std::setw(12) << ours << std::setw(recomputed.empty() ? 0 : 12) << recomputed << '\n';
    };

    row("Kept for the backward pass", "Plain autograd", "This plan", "Recomputed");
    for (const ModuleMemory &module : breakdown.modules)
        row("  " + module.name, formatBytes(module.plainBytes), formatBytes(module.keptBytes),
            module.recomputedShare > 0 ? formatPercent(module.recomputedShare) : "");
    text << '\n';
    row(deviceLabel(plan.device) + " memory at the peak", "Plain autograd", "This plan");
    row("  One step's tensors", formatBytes(breakdown.plainStepBytes), formatBytes(breakdown.stepBytes));
    row("  Computed once for all steps", "", formatBytes(breakdown.cachedBytes));
    row("  Weights, as prepared", "", formatBytes(breakdown.weightBytes));
    row("  Pixels", "", formatBytes(breakdown.pixelBytes));
    row(namesGpu(plan.device) ? "  CUDA context and libraries" : "  Libraries and workspaces", "",
        formatBytes(breakdown.overheadBytes));
    row("  All told", "", formatBytes(plan.peakBytes));
    text << "\nThe budget is " << formatBytes(plan.budgetBytes) << ". A step recomputes "
         << formatPercent(plan.recomputedShare) << " of the forward pass, and should take about "
         << formatDuration(breakdown.stepSeconds) << ".\n";
    for (const std::string &sentence : planRemarks(breakdown))
        text << sentence << '\n';
    return text.str();
}

} // namespace blindspot
