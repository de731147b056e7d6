#include "jobs/wording/resilience.h"

#include "core/errors.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
#include "protocol/setting_table.h"

#include <QString>

namespace blindspot {
namespace {

/// One against the labels, from 0 to 1, of which more is better.
const Figure *resilienceFigure(const Run &run, const Prediction &clean) {
    for (const std::string_view key : {figure::Nds, figure::Ap, figure::Miou, figure::Iou, figure::Accuracy}) {
        const Figure &row = *std::ranges::find_if(figureRows(), [&](const Figure &one) { return one == key; });
        if (isShown(row, run, clean))
            return &row;
    }
    return nullptr;
}

double meanOf(const std::vector<Resilience::Row> &rows, double Resilience::Row::*member) {
    double sum = 0;
    for (const Resilience::Row &row : rows)
        sum += row.*member;
    return sum / static_cast<double>(rows.size());
}

std::vector<std::string> scoredNames(const Run &run) {
    std::vector<std::string> names;
    for (const Step &step : run.steps) {
        if (step.scored && step.scored->problem.empty())
            names.push_back(step.scored->name);
    }
    return names;
}

std::string whyNoBaseline(const Run &run, const Run &baseline) {
    const auto *own = run.job.spec.as<task::Sweep>();
    const auto *theirs = baseline.job.spec.as<task::Sweep>();
    if (own == nullptr || theirs == nullptr || own->corruptions.empty() || own->corruptions != theirs->corruptions)
        return "be sweeps over the same corruptions and severities";
    if (!run.hasFinished() || !baseline.hasFinished())
        return "have finished";
    if (scoredNames(run) != scoredNames(baseline))
        return "have scored the same frames";
    if (run.job.spec.attack.seed != baseline.job.spec.attack.seed)
        return "have the same seed, which decides the corruptions' draws";
    const Figure *figure = resilienceOf(run).figure;
    return figure == nullptr || figure != resilienceOf(baseline).figure ? "have the same figure against labels" : "";
}

} // namespace

bool Resilience::isWhole() const {
    return rows.size() + 1 == choicesOf(Corruption{}).size() &&
           rows.front().bySeverity.size() == choicesOf(Severity{}).size();
}

Resilience resilienceOf(const Run &run) {
    const auto *sweep = run.job.spec.as<task::Sweep>();
    const std::vector<CurvePoint> &curve = run.curve();
    if (sweep == nullptr || curve.empty() || sweep->corruptions.size() != curve.size() ||
        curve.back().clean.frames() == 0)
        return {};
    const Prediction clean = predictionOf(curve.back().clean);
    Resilience found{resilienceFigure(run, clean)};
    if (found.figure == nullptr)
        return found;
    found.clean = clean[found.figure->key];
    for (size_t point = 0; const CorruptionLevel &level : sweep->corruptions) {
        if (found.rows.empty() || found.rows.back().corruption != level.kind)
            found.rows.push_back({level.kind});
        found.rows.back().bySeverity[level.severity] = predictionOf(curve[point++].attacked)[found.figure->key];
    }
    for (Resilience::Row &row : found.rows) {
        row.mean = 0;
        for (const auto &[severity, value] : row.bySeverity)
            row.mean += value / static_cast<double>(row.bySeverity.size());
        row.rate = found.clean > 0 ? row.mean / found.clean : NAN;
    }
    found.meanRate = meanOf(found.rows, &Resilience::Row::rate);
    return found;
}

Resilience resilienceOf(const Run &run, const Run &baseline) {
    if (const std::string why = whyNoBaseline(run, baseline); !why.empty())
        throw BadInput("For a corruption error, a run and its baseline must " + why + ".");
    Resilience own = resilienceOf(run);
    for (size_t row = 0; const Resilience::Row &theirs : resilienceOf(baseline).rows) {
        own.rows[row].error = theirs.mean < 1 ? (1 - own.rows[row].mean) / (1 - theirs.mean) : NAN;
        ++row;
    }
    own.meanError = meanOf(own.rows, &Resilience::Row::error);
    return own;
}

FigureTable resilienceTable(const Resilience &resilience) {
    if (resilience.figure == nullptr)
        return {};
    const Figure &figure = *resilience.figure;
    const auto percent = [](double share) {
        return std::isnan(share) ? "" : QString::number(100 * share, 'f', 1).toStdString() + '%';
    };
    FigureTable table{{figure.label + (", clean " + cellText(figure, resilience.clean)), "Easy", "Moderate", "Hard",
                       "Resilience rate", "Corruption error"}};
    for (const Resilience::Row &row : resilience.rows) {
        std::vector<std::string> &cells = table.rows.emplace_back(4);
        cells[0] = choiceOf(row.corruption).label;
        for (const auto &[severity, value] : row.bySeverity)
            cells[1 + static_cast<size_t>(severity)] = cellText(figure, value);
        cells.insert(cells.end(), {percent(row.rate), percent(row.error)});
    }
    if (resilience.rows.size() > 1)
        table.rows.push_back({resilience.isWhole() ? "Mean" : "Mean of these", "", "", "", percent(resilience.meanRate),
                              percent(resilience.meanError)});
    return withoutEmptyColumns(table);
}

} // namespace blindspot
