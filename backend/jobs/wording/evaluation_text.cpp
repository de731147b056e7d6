#include "jobs/wording/evaluation_text.h"

#include "jobs/wording/resilience.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"

namespace blindspot {

std::vector<StageRow> stageRows(const Run &run, size_t point) {
    std::vector<StageRow> rows;
    if (point < run.curve().size()) {
        for (const StageScore &stage : run.curve()[point].stages)
            rows.push_back({stage.name, stage.attackedSamples, predictionOf(stage.worst)});
    }
    for (const Step &step : run.steps) {
        if (step.stage.empty())
            continue;
        if (rows.empty() || rows.back().name != step.stage)
            rows.push_back({step.stage, -1});
        rows.back().worst = step.prediction;
    }
    return rows;
}

FigureTable stageTable(const Run &run) {
    const std::vector<StageRow> rows = stageRows(run, run.job.spec.pointCount() - 1);
    const auto effect = run.effect();
    if (rows.empty() || !effect)
        return {};
    const Figure &lead = leadFigure(run, effect->second);
    FigureTable table{{"Worst case after", "Samples attacked", lead.label, "Added"}};
    double before = effect->first[lead.key];
    table.rows.push_back({"No attack", "", cellText(lead, before), ""});
    for (const StageRow &row : rows) {
        const double after = row.worst[lead.key];
        const double added = lead.worse == Worse::Lower ? before - after : after - before;
        table.rows.push_back({row.name, row.attackedSamples < 0 ? "" : std::to_string(row.attackedSamples),
                              cellText(lead, after), (added < 0 ? "−" : "") + cellText(lead, std::abs(added))});
        before = after;
    }
    return withoutEmptyColumns(table);
}

const std::vector<CurvePoint> &transferScores(const Run &run) {
    return run.curve().empty() ? run.transferred : run.curve().back().transfers;
}

Run runOfTransfer(const Run &run, size_t transfer) {
    const JobSpec spec = run.job.spec.ofTransfer(transfer);
    return {.job = {spec, {spec.card.cameras}}, .result = Result{.curve = {transferScores(run).at(transfer)}}};
}

FigureTable transferTable(const Run &run) {
    FigureTable table{{"Transferred to", "Figure", "Frames", "Clean", "Attacked", "Noise"}, {}, 2};
    for (size_t model = 0; model < std::min(transferScores(run).size(), run.job.spec.transfers.size()); ++model) {
        const Run other = runOfTransfer(run, model);
        const CurvePoint &point = other.curve().back();
        const Figure &lead = leadFigure(other, predictionOf(point.attacked));
        table.rows.push_back(
            {modelName(other.job.spec) + (run.job.spec.transfers[model].isAttacked ? " (attacked too)" : ""),
             lead.label, std::to_string(std::lround(point.clean.frames()))});
        for (const Tally *tally : {&point.clean, &point.attacked, &point.noise})
            table.rows.back().push_back(cellText(lead, predictionOf(*tally)[lead.key]));
    }
    return table;
}

std::vector<std::pair<std::string, FigureTable>> evaluationTables(const Run &run) {
    std::vector<std::pair<std::string, FigureTable>> tables{{"What each attack added", stageTable(run)},
                                                            {"Resilience", resilienceTable(resilienceOf(run))},
                                                            {"Transfer", transferTable(run)}};
    std::erase_if(tables, [](const auto &titled) { return titled.second.rows.empty(); });
    return tables;
}

WorstCaseCost worstCaseCost(const Breakdown &breakdown) {
    WorstCaseCost cost;
    for (const StageCost &stage : breakdown.stages) {
        cost.gradients += stage.gradients;
        cost.queries += stage.queries;
        if (cost.attacks.empty() || cost.attacks.back() != stage.name)
            cost.attacks.push_back(stage.name);
    }
    cost.seconds = breakdown.stepSeconds * static_cast<double>(2 * cost.gradients + cost.queries) / 2;
    return cost;
}

} // namespace blindspot
