#include "project/paper_tables.h"

#include "core/errors.h"
#include "core/text.h"
#include "jobs/options/settings.h"
#include "jobs/wording/paper_rows.h"
#include "jobs/wording/resilience.h"
#include "jobs/wording/run_text.h"
#include "project/table_formats.h"

#include <QString>

#include <set>

namespace blindspot {
namespace {

bool isCsv(const std::filesystem::path &name) {
    checkTableName(name);
    return lowerCase(name.extension().string()) == ".csv";
}

std::string exactCell(double value) { return std::isfinite(value) ? shortestText(value) : ""; }

/// A paper's percentages need a decimal, which the window's do without.
std::string paperNumber(const Figure &figure, double value) {
    return figure.unit == Unit::Share && !std::isnan(value) ? QString::number(100 * value, 'f', 1).toStdString() + '%'
                                                            : cellText(figure, value);
}

std::string estimateCell(const Figure &figure, const Estimate &estimate) {
    const std::string interval =
        " [" + paperNumber(figure, estimate.low) + ", " + paperNumber(figure, estimate.high) + ']';
    return paperNumber(figure, estimate.value) + (estimate.hasInterval() ? interval : "");
}

std::vector<PaperRow> rowsOf(const std::map<RunId, Run> &runs) {
    std::vector<PaperRow> rows;
    for (const auto &[id, run] : runs)
        std::ranges::move(paperRows(id, run), std::back_inserter(rows));
    if (rows.empty())
        throw BadInput("None of the runs is an attack or a sweep that has figures, so there is no table.");
    return rows;
}

/// The cards' own, such as that a model is synthetic, each after a space.
std::string notesOf(const std::vector<PaperRow> &rows) {
    std::string text;
    for (const PaperRow &row : rows)
        text += text.find(row.note) == std::string::npos ? ' ' + row.note : "";
    return text;
}

std::string basisOf(const std::vector<PaperRow> &rows) {
    std::set<std::string> units;
    for (const PaperRow &row : rows)
        units.insert(row.units);
    const bool lacksSome = units.erase("") > 0;
    std::vector<std::string> sentences;
    if (!units.empty())
        sentences.push_back("Brackets hold 95% bootstrap intervals over " +
                            joined({units.begin(), units.end()}, " or ") + '.');
    if (lacksSome)
        sentences.emplace_back("A figure without an interval is of one scene or frame, or its run lacks the counts.");
    return joined(sentences, " ") + notesOf(rows);
}

/// Text columns that say the same in every row go into the caption. The first stays.
std::string typeset(FigureTable table, const std::string &basis, const std::filesystem::path &name) {
    std::string caption;
    for (size_t column = 1; column < table.textColumns;) {
        const std::string first = table.rows.front()[column];
        if (!std::ranges::all_of(table.rows, [&](const auto &row) { return row[column] == first; })) {
            ++column;
            continue;
        }
        caption += table.header[column] + ": " + first + ". ";
        table.header.erase(table.header.begin() + static_cast<int64_t>(column));
        for (std::vector<std::string> &row : table.rows)
            row.erase(row.begin() + static_cast<int64_t>(column));
        --table.textColumns;
    }
    return (lowerCase(name.extension().string()) == ".tex" ? latexTable : markdownTable)(table, caption + basis);
}

} // namespace

void checkTableName(const std::filesystem::path &name) {
    if (const std::string ending = lowerCase(name.extension().string());
        ending != ".tex" && ending != ".md" && ending != ".csv")
        throw BadInput("The table " + inQuotes(name.string()) + " must end in .tex, .md or .csv.");
}

std::string runTableText(const std::map<RunId, Run> &runs, const std::filesystem::path &name) {
    const std::vector<PaperRow> rows = rowsOf(runs);
    FigureTable table{{"Run", "Model", "Threat model", "Split", "Samples", "Figure", "Clean", "Attacked"}, {}, 6};
    if (isCsv(name))
        table = {{"name", "model", "threat_model", "split", "samples", "figure", "intervals_over", "note", "run",
                  "clean", "clean_low", "clean_high", "attacked", "attacked_low", "attacked_high"},
                 {},
                 8};
    for (const PaperRow &row : rows) {
        std::vector<std::string> &cells = table.rows.emplace_back(
            std::vector{row.name, row.model, row.threat, row.split, row.samples, row.figureName});
        if (isCsv(name))
            cells.insert(cells.end(), {row.units, row.note, std::to_string(row.run)});
        for (const Estimate &of : {row.clean, row.attacked}) {
            if (isCsv(name))
                cells.insert(cells.end(), {exactCell(of.value), exactCell(of.low), exactCell(of.high)});
            else
                cells.push_back(estimateCell(*row.figure, of));
        }
    }
    return isCsv(name) ? csvTable(table) : typeset(table, basisOf(rows), name);
}

std::string transferMatrixText(const std::map<RunId, Run> &runs, const std::filesystem::path &name) {
    const std::vector<PaperRow> rows = rowsOf(runs);
    if (std::ranges::none_of(rows, &PaperRow::isTransfer))
        throw BadInput("None of the runs was scored on another model; give an attack or a sweep --transfer-to.");
    FigureTable table{{"Source", "Threat model", "Split", "Samples"}, {}, 4};
    std::map<std::pair<std::string, std::string>, size_t> columns;
    std::pair<RunId, size_t> last;
    for (const PaperRow &row : rows) {
        if (std::exchange(last, {row.run, row.point}) != std::pair(row.run, row.point))
            table.rows.push_back({row.model, row.threat, row.split, row.samples});
        const auto [column, isNew] = columns.try_emplace({row.modelSha256, row.figureName}, table.header.size());
        if (isNew)
            table.header.push_back(row.model + ", " + row.figureName);
        table.rows.back().resize(table.header.size());
        table.rows.back()[column->second] =
            isCsv(name) ? exactCell(row.attacked.value) : estimateCell(*row.figure, row.attacked);
    }
    for (std::vector<std::string> &row : table.rows)
        row.resize(table.header.size());
    return isCsv(name)
               ? csvTable(table)
               : typeset(table, "Each cell is its column's model under its row's attack. " + basisOf(rows), name);
}

std::string corruptionTableText(const std::map<RunId, Run> &runs, const Run *baseline,
                                const std::filesystem::path &name) {
    FigureTable table{{"Run", "Model", "Split", "Samples", "Figure", "Severities", "Clean"}, {}, 6};
    for (const Choice &choice : choicesOf(Corruption{}) | std::views::drop(1))
        table.header.emplace_back(choice.label);
    table.header.insert(table.header.end(), {"mRR", "mCE"});
    std::vector<PaperRow> described;
    for (const auto &[id, run] : runs) {
        if (resilienceOf(run).figure == nullptr)
            continue;
        const Resilience own = baseline != nullptr ? resilienceOf(run, *baseline) : resilienceOf(run);
        const auto cell = [&](const Figure &figure, double value) {
            return isCsv(name) ? exactCell(value) : paperNumber(figure, value);
        };
        const PaperRow &about = described.emplace_back(paperRowOf(id, run, 0));
        std::vector<std::string> severities;
        for (const auto &[severity, value] : own.rows.front().bySeverity)
            severities.emplace_back(choiceOf(severity).word);
        std::vector<std::string> cells{about.name,
                                       about.model,
                                       about.split,
                                       about.samples,
                                       own.figure->label,
                                       joined(severities),
                                       cell(*own.figure, own.clean)};
        const size_t first = cells.size() - 1;
        cells.resize(table.header.size() - 2);
        for (const Resilience::Row &row : own.rows)
            cells[first + static_cast<size_t>(row.corruption)] = cell(*own.figure, row.mean);
        for (const double share : {own.meanRate, own.meanError})
            cells.push_back(cell({.unit = Unit::Share}, share));
        table.rows.push_back(cells);
    }
    if (table.rows.empty())
        throw BadInput("None of the runs is a sweep over corruptions of labelled frames, so there is no such table.");
    if (isCsv(name))
        return csvTable(table);
    std::string basis =
        "Each figure is the mean over the severities, and mRR and mCE are means over the corruptions shown.";
    if (baseline != nullptr)
        basis += " mCE is against " + modelName(baseline->job.spec) + '.';
    return typeset(withoutEmptyColumns(table), basis + notesOf(described), name);
}

} // namespace blindspot
