#include "widgets/plots/aftermath_rows.h"

#include "jobs/wording/run_text.h"
#include "widgets/plots/task_metric.h"

namespace blindspot {

std::vector<const CurvePoint *> aftermathPoints(const Run &run) {
    if (run.curve().empty() || run.curve().back().afterwards.empty())
        return {};
    std::vector points{&run.curve().back()};
    for (const CurvePoint &later : run.curve().back().afterwards)
        points.push_back(&later);
    return points;
}

FigureTable aftermathTable(const Run &run) {
    const std::vector<const CurvePoint *> points = aftermathPoints(run);
    if (points.empty())
        return {};
    const TaskMetric metric(run, predictionOf(points.front()->attacked));
    FigureTable table{
        {metric.name().toStdString() + " as the attack stops", "Clean", "Attacked", "Noise of that size"}};
    for (int since = 0; const CurvePoint *point : points) {
        const std::string when = since == 0 ? "Under attack" : framesText(since) + " later";
        ++since;
        if (point->attacked.frames() == 0)
            continue;
        table.rows.push_back({when + " (over " + framesText(std::lround(point->attacked.frames())) + ")"});
        for (const Tally *tally : {&point->clean, &point->attacked, &point->noise}) {
            const double value = metric.of(predictionOf(*tally));
            table.rows.back().push_back(std::isnan(value) ? "" : QString::number(value, 'f', 3).toStdString());
        }
    }
    return table;
}

} // namespace blindspot
