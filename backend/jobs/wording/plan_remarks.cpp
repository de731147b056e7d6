#include "jobs/wording/plan_remarks.h"

#include "core/text.h"
#include "jobs/wording/run_text.h"

namespace blindspot {
namespace {

std::string boundaryText(const Boundary &boundary) {
    std::string what = "The views join at ";
    if (boundary.kind != Boundary::ViewsJoin)
        what = boundary.kind == Boundary::ConeFills ? "The selection's cone covers most of its map at "
                                                    : "The selection's cone ends at ";
    return what + boundary.call + (boundary.module.empty() ? "" : " in " + inQuotes(boundary.module)) +
           ". What follows is " + formatPercent(boundary.workShare) + " of a step's work, and keeps " +
           formatBytes(boundary.keptBytes) + ".";
}

} // namespace

std::vector<std::string> planRemarks(const Breakdown &breakdown) {
    std::vector<std::string> sentences;
    std::ranges::transform(breakdown.boundaries, std::back_inserter(sentences), boundaryText);
    if (breakdown.isByView)
        sentences.emplace_back("The views never mix, so each goes forward and back before the next.");
    if (breakdown.hasOneWeightLayout)
        sentences.emplace_back("To fit, the weights are held in one layout.");
    if (breakdown.isNested)
        sentences.emplace_back("To fit, some calls are recomputed twice.");
    return sentences;
}

} // namespace blindspot
