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
    std::vector<std::string> savings;
    if (breakdown.hasOneWeightLayout)
        savings.emplace_back("holds the weights in one layout");
    if (breakdown.isNested)
        savings.emplace_back("recomputes some calls twice");
    if (breakdown.isTiled)
        savings.emplace_back("computes the largest maps in tiles");
    if (!savings.empty())
        sentences.push_back("To fit, the plan " + joined(savings, " and ") + ".");
    return sentences;
}

} // namespace blindspot
