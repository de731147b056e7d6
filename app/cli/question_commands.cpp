// The commands that list a frame's objects and a project's runs, and compare two runs.

#include "cli/answers.h"
#include "cli/object_order.h"
#include "cli/order.h"
#include "core/errors.h"
#include "core/text.h"
#include "jobs/wording/object_text.h"
#include "jobs/wording/run_comparison.h"
#include "project/project.h"

#include <iostream>
#include <ranges>

namespace blindspot {
namespace {

/// The newest that `suits`, from `latest` back.
RunId newestRun(const Project &project, RunId latest, const std::function<bool(const Run &)> &suits, const char *what) {
    const std::vector<RunId> ids = project.runs();
    for (const RunId id : ids | std::views::reverse) {
        if (id <= latest && suits(project.loadRun(id, Arrays::Skip)))
            return id;
    }
    throw BadInput("The project " + inQuotes(project.path().string()) + " has no " + what + '.');
}

Run runWithObjects(const Arguments &arguments) {
    if (arguments.project.empty())
        return cleanRunOf(makeOrder(arguments, task::Predict{}).job);
    const Project project(arguments.project, Project::Mode::Read);
    const auto isPredicted = [](const Run &run) { return run.clean && !run.job.spec.is<task::Sweep>(); };
    Run run = project.loadRun(arguments.run != 0 ? arguments.run
                                                 : newestRun(project, INT_MAX, isPredicted, "run with a prediction"));
    if (!isPredicted(run))
        throw BadInput("Run " + std::to_string(arguments.run) +
                       " keeps no prediction; 'blindspot replay --frame' rebuilds one of a sweep's frames.");
    return run;
}

Json comparedJson(const std::vector<ComparedRow> &rows) {
    Json list = Json::array();
    for (const ComparedRow &row : rows)
        list.push_back({{"name", row.label}, {"values", {row.one, row.other}}, {"differs", row.differs}});
    return list;
}

} // namespace

int objectsCommand(const Arguments &arguments) {
    const Run run = runWithObjects(arguments);
    const FrameObjects objects = objectsOf(run);
    std::vector<const FrameObject *> rows;
    std::ranges::transform(objects.all, std::back_inserter(rows), [](const FrameObject &object) { return &object; });
    return reportSuccess(arguments,
                         plainText(objectTable(rows, objects, run)) + sourceText(objects) + '\n' +
                             (objects.hasFates ? brokenText(objects) + ".\n" : ""),
                         {{"objects", objectsJson(objects, run)}});
}

int runsCommand(const Arguments &arguments) {
    const Project project(arguments.project, Project::Mode::Read);
    FigureTable table{{"Run", "Name"}};
    table.header.insert(table.header.end(), runColumns().begin(), runColumns().end());
    table.textColumns = table.header.size();
    Json list = Json::array();
    for (const RunId id : project.runs()) {
        try {
            const Run run = project.loadRun(id, Arrays::Skip);
            std::vector<std::string> &row = table.rows.emplace_back(std::vector{std::to_string(id), run.label.name});
            list.push_back({{"run", id}, {"name", run.label.name}});
            for (size_t column = 0; const RunCell &cell : runCells(run)) {
                row.push_back(cell.text);
                list.back()[lowerCase(runColumns()[column++])] =
                    std::isnan(cell.value) ? Json(cell.text) : Json(cell.value);
            }
        } catch (const BadInput &damage) {
            std::cerr << "Warning: Run " << id << " is left out. " << damage.what() << '\n';
        }
    }
    return reportSuccess(arguments, plainText(withoutEmptyColumns(table)), {{"runs", list}});
}

int compareCommand(const Arguments &arguments) {
    const Project project(arguments.project, Project::Mode::Read);
    const auto hasBegun = [](const Run &run) { return !run.steps.empty(); };
    const RunId oneId = arguments.run != 0 ? arguments.run : newestRun(project, INT_MAX, hasBegun, "run to compare");
    const RunId otherId = arguments.otherRun != 0
                              ? arguments.otherRun
                              : newestRun(project, oneId - 1, hasBegun, "earlier run to compare with");
    const Run one = project.loadRun(oneId);
    const Run other = project.loadRun(otherId);
    std::string text;
    Json object{{"runs", {oneId, otherId}}};
    for (const auto &[title, rows] :
         {std::pair("Settings", compareSettings(one, other)), std::pair("Figures", compareFigures(one, other)),
          std::pair("Objects", compareObjects(one, other))}) {
        text += rows.empty() ? "" : plainText(comparedTable(title, rows, oneId, otherId)) + '\n';
        object[lowerCase(title)] = comparedJson(rows);
    }
    return reportSuccess(arguments, text + "* differs\n", object);
}

} // namespace blindspot
