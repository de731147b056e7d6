#include "jobs/wording/aftermath.h"

#include "core/text.h"

namespace blindspot {
namespace {

constexpr double LastingShare = 0.1;

/// For each frame, so that counts over more and fewer frames compare.
double damageIn(const CurvePoint &point, const Figure &figure) {
    const double change = predictionOf(point.attacked)[figure.key] - predictionOf(point.clean)[figure.key];
    return (figure.worse == Worse::Lower ? -change : change) /
           (figure.unit == Unit::Count ? point.attacked.frames() : 1);
}

} // namespace

std::optional<Aftermath> aftermathOf(const CurvePoint &point) {
    if (point.afterwards.empty() || point.attacked.frames() == 0)
        return {};
    const Prediction attacked = predictionOf(point.attacked);
    Aftermath found{
        std::ranges::max(figureRows(), {}, [&](const Figure &row) { return attacked.has(row.key) ? row.rank : -1; })};
    const double underAttack = damageIn(point, found.figure);
    if (std::isnan(underAttack) || underAttack <= 0)
        return {};
    const auto isOver = [&](const CurvePoint &later) {
        return later.attacked.frames() > 0 && damageIn(later, found.figure) < LastingShare * underAttack;
    };
    const auto end = std::ranges::find_if(point.afterwards, isOver);
    found.frames = static_cast<int>(end - point.afterwards.begin());
    found.outlastsScenes = end == point.afterwards.end();
    return found;
}

std::string aftermathText(const CurvePoint &point) {
    const std::optional<Aftermath> found = aftermathOf(point);
    if (!found)
        return point.afterwards.empty() ? "" : "The attack did no damage that could last after it stopped.";
    const std::string rule = "a tenth of the change in " + inQuotes(found->figure.label);
    const std::string frames = counted(static_cast<size_t>(found->frames), "frame");
    if (found->frames == 0)
        return "The damage ends with the attack: less than " + rule + " is left in the next frame.";
    return "After the attack stops, the damage lasts " +
           (found->outlastsScenes ? "at least " + frames + ", to the scenes' end" : frames) +
           ". It counts while at least " + rule + " is left.";
}

} // namespace blindspot
