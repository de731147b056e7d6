#include "jobs/wording/figure_table.h"

#include "core/detection_metrics.h"
#include "jobs/options/settings.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"

#include <QString>

namespace blindspot {
namespace {

using Column = std::pair<std::string, Prediction>;

std::vector<Column> columnsOf(const Run &run) {
    std::vector<Column> columns;
    const JobSpec &spec = run.job.spec;
    const std::string baseline = spec.patch ? "Random patch" : "Noise of that size";
    const std::string changed = spec.attack.isCorruption() ? "Corrupted" : "Attacked";
    for (size_t place = 0; const CurvePoint &point : run.curve()) {
        const AttackSettings attack = spec.atPoint(place++).attack;
        if (columns.empty() && point.clean.frames() > 0)
            columns.emplace_back("Clean", predictionOf(point.clean));
        if (point.attacked.frames() == 0)
            continue;
        columns.emplace_back(run.curve().size() > 1 ? amountLabel(attack) : changed, predictionOf(point.attacked));
        if (!attack.isCorruption() || run.curve().size() == 1)
            columns.emplace_back(baseline, predictionOf(point.noise));
    }
    if (run.job.spec.isOnDataSet() || !run.clean)
        return columns;
    columns.emplace_back("Clean", *run.clean);
    if (run.isAttack() && run.latestPrediction() != nullptr)
        columns.emplace_back(changed, *run.latestPrediction());
    if (run.rounded)
        columns.emplace_back("Rounded to 8 bits", *run.rounded);
    if (run.noise)
        columns.emplace_back(baseline, *run.noise);
    return columns;
}

FigureTable transposed(const FigureTable &table) {
    FigureTable turned{{""}};
    for (const std::vector<std::string> &row : table.rows)
        turned.header.push_back(row.front());
    for (size_t column = 1; column < table.header.size(); ++column) {
        turned.rows.push_back({table.header[column]});
        for (const std::vector<std::string> &row : table.rows)
            turned.rows.back().push_back(row[column]);
    }
    return turned;
}

} // namespace

FigureTable attackFigures(const Run &run) {
    FigureTable table{{""}};
    const std::vector<Column> columns = columnsOf(run);
    for (const auto &[name, prediction] : columns)
        table.header.push_back(name);
    // Without a head, the row is of the model as a whole.
    const auto addRow = [&](const Figure &row, const std::string &head) {
        table.rows.push_back({(head.empty() ? "" : head + ": ") + (row.label != nullptr ? row.label : "")});
        for (const auto &[name, all] : columns) {
            const Prediction own = head.empty() ? all : all.ofHead(head);
            table.rows.back().push_back(isShown(row, run, own) ? cellText(row, own[row.key]) : "");
        }
    };
    const std::vector<std::string> heads = run.headNames();
    if (heads.size() > 1)
        addRow(figureRows().front(), {});
    for (const std::string &head : heads) {
        for (const Figure &row : figureRows()) {
            if (!row.isOfPerturbation)
                addRow(row, head);
        }
    }
    for (const Figure &row : figureRows()) {
        if (row.isOfPerturbation)
            addRow(row, {});
    }
    std::erase_if(table.rows,
                  [](const auto &row) { return std::count(row.begin() + 1, row.end(), "") + 1 == std::ssize(row); });
    return run.curve().size() > 1 ? transposed(table) : table;
}

FigureTable detectionFigures(const Prediction &prediction) {
    FigureTable table{{"", "AP", "ATE (m)", "ASE", "AOE (rad)", "AVE (m/s)", "AAE"}};
    std::vector<ClassMetrics> rows = nuScenesClasses(prediction.classMetrics);
    if (rows.empty())
        return table;
    ClassMetrics &means = rows.emplace_back(ClassMetrics{"Mean", prediction[figure::Map]});
    std::ranges::transform(ErrorKeys, means.errors.begin(),
                           [&](std::string_view key) { return prediction["m" + std::string(key)]; });
    const auto cell = [](double value) { return cellText({.unit = Unit::Score}, value); };
    for (const ClassMetrics &row : rows) {
        table.rows.push_back({row.name, cell(row.ap)});
        std::ranges::transform(row.errors, std::back_inserter(table.rows.back()), cell);
    }
    return table;
}

std::vector<WeightGradient> gradientsByLayer(const Run &run) {
    std::vector<WeightGradient> layers;
    if (!run.result)
        return layers;
    for (const WeightGradient &weight : run.result->weights) {
        const std::string layer = weight.name.substr(0, weight.name.rfind('.'));
        if (layers.empty() || layers.back().name != layer)
            layers.push_back({layer});
        layers.back().count += weight.count;
        layers.back().l2 = std::hypot(layers.back().l2, weight.l2);
    }
    return layers;
}

FigureTable withoutEmptyColumns(FigureTable table) {
    for (auto column = std::ssize(table.header) - 1; column > 0; --column) {
        if (std::ranges::any_of(table.rows, [&](const auto &row) { return !row.begin()[column].empty(); }))
            continue;
        table.header.erase(table.header.begin() + column);
        for (std::vector<std::string> &row : table.rows)
            row.erase(row.begin() + column);
        table.textColumns -= std::cmp_less(column, table.textColumns) ? 1 : 0;
    }
    return table;
}

std::string plainText(const FigureTable &table) {
    std::vector<std::vector<std::string>> lines = table.rows;
    lines.insert(lines.begin(), table.header);
    std::vector<QString> texts(lines.size());
    for (size_t column = 0; column < table.header.size(); ++column) {
        qsizetype width = 0;
        for (const std::vector<std::string> &line : lines)
            width = std::max(width, QString::fromStdString(line[column]).size());
        for (size_t row = 0; row < lines.size(); ++row) {
            const QString cell = QString::fromStdString(lines[row][column]);
            texts[row] += (column > 0 ? "   " : "") +
                          (column < table.textColumns ? cell.leftJustified(width) : cell.rightJustified(width));
        }
    }
    std::string text;
    for (const QString &line : texts)
        text += line.toStdString() + '\n';
    return table.rows.empty() ? "" : text;
}

} // namespace blindspot
