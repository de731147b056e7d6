#include "jobs/wording/worst_frames.h"

#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"

#include <ranges>

namespace blindspot {

FrameRanking rankFrames(const Run &run, std::optional<size_t> point) {
    const JobSpec &spec = run.job.spec;
    FrameRanking ranking;
    const auto counts = [&](const Step &step) {
        return step.scored && step.scored->clean && spec.pointOf(step) == point.value_or(spec.pointCount() - 1);
    };
    for (const Step &step : run.steps | std::views::filter(counts)) { // Only some frames may have labels.
        if (const Figure &lead = leadFigure(run, step.prediction);
            ranking.figure == nullptr || lead.rank > ranking.figure->rank)
            ranking.figure = &lead;
    }
    if (ranking.figure == nullptr)
        return ranking;
    const char *key = ranking.figure->key;
    for (const Step &step : run.steps) {
        if (!counts(step) || !step.scored || !step.scored->clean)
            continue;
        const double before = (*step.scored->clean)[key];
        const double after = step.prediction[key];
        ranking.frames.push_back({step.index, step.scored->frame, step.scored->name, before, after,
                                  ranking.figure->worse == Worse::Lower ? before - after : after - before});
    }
    std::ranges::stable_sort(ranking.frames, std::greater(),
                             [](const FrameDamage &of) { return std::isnan(of.damage) ? -HUGE_VAL : of.damage; });
    return ranking;
}

FigureTable worstFrameTable(const FrameRanking &ranking, size_t most) {
    if (ranking.figure == nullptr)
        return {};
    const Figure &row = *ranking.figure;
    FigureTable table{{"Frame", "Name", std::string(row.label) + ", clean", "Attacked", "Damage"}, {}, 2};
    for (const FrameDamage &frame : ranking.frames | std::views::take(most))
        table.rows.push_back({std::to_string(frame.frame), frame.name, cellText(row, frame.before),
                              cellText(row, frame.after), cellText(row, frame.damage)});
    return table;
}

} // namespace blindspot
