#include "project/figure_files.h"

#include "core/text.h"
#include "protocol/codec.h"
#include "protocol/fields.h"

#include <QRegularExpression>
#include <nlohmann/json.hpp>

#include <cmath>

namespace blindspot {
namespace {

using Json = nlohmann::ordered_json;

/// A spreadsheet takes a leading apostrophe to mean that text follows.
std::string textCell(const std::string &text) {
    static const QRegularExpression formula(R"(^[\t\r\n]|^\s*[-=+@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}])",
                                            QRegularExpression::UseUnicodePropertiesOption);
    QString cell = QString::fromStdString(text);
    if (formula.match(cell).hasMatch())
        cell.prepend('\'');
    return cell.isEmpty() ? "" : '"' + cell.replace('"', "\"\"").toStdString() + '"';
}

std::string numberCell(std::optional<double> value) {
    return value && std::isfinite(*value) ? Json(*value).dump() : "";
}

std::string outcomeName(const Run &run) {
    return run.ended ? std::string(protocol::namesOf(Outcome{}).at(static_cast<size_t>(run.ended->outcome)))
                     : "running";
}

Json figuresOf(const Prediction &prediction) {
    Json object{{"loss", prediction.loss}, {"changed_share", prediction.changedShare}};
    if (prediction.miou)
        object["miou"] = *prediction.miou;
    const auto addList = [&](const char *key, const auto &array) {
        if (!array.empty())
            object[key] = std::vector(array.elements().begin(), array.elements().end());
    };
    addList("class_cells", prediction.classCells);
    addList("class_kept", prediction.classKept);
    addList("class_iou", prediction.classIou);
    return object;
}

template <class T> Json asStored(const T &event) {
    Json object = Json::parse(encode(Event(event)).json);
    object.erase("event");
    return object;
}

template <class T> Json listOf(const std::vector<T> &events) {
    Json list = Json::array();
    for (const T &event : events)
        list.push_back(asStored(event));
    return list;
}

Json jsonOf(RunId id, const Run &run) {
    Json object{{"run", id},
                {"name", run.label.name},
                {"notes", run.label.notes},
                {"created", run.created},
                {"outcome", outcomeName(run)},
                {"spec", Json::parse(encode(run.job.spec).json)},
                {"provenance", listOf(run.provenance)},
                {"peak_bytes", run.peakBytes()},
                {"warnings", listOf(run.warnings)}};
    if (run.plan)
        object["plan"] = asStored(*run.plan);
    if (run.clean)
        object["clean"] = figuresOf(*run.clean);
    if (run.result && run.result->prediction)
        object["result"] = figuresOf(*run.result->prediction);
    if (run.rounded)
        object["rounded"] = figuresOf(*run.rounded);
    object["steps"] = Json::array();
    for (const Step &step : run.steps) {
        Json figures{{"step", step.index + 1},
                     {"seconds", step.seconds},
                     {"ended_at", step.endedAt},
                     {"gradient_by_view", step.gradientByView}};
        figures.update(figuresOf(step.prediction.figures()));
        object["steps"].push_back(figures);
    }
    object["memory"] = listOf(run.memory);
    return object;
}

} // namespace

std::string figuresCsv(const std::map<RunId, Run> &runs) {
    std::string text = "run,stage,step,loss,miou,changed_share,seconds,eps,step_size,seed,frame,device,peak_bytes,"
                       "outcome,name,notes\r\n";
    for (const auto &[id, run] : runs) {
        const JobSpec &spec = run.job.spec;
        const auto ifAttack = [&, isAttack = run.isAttack()](const std::string &cell) { return isAttack ? cell : ""; };
        const std::string settings =
            joined({ifAttack(numberCell(spec.attack.eps)), ifAttack(numberCell(spec.attack.stepSize)),
                    std::to_string(spec.attack.seed), std::to_string(spec.frame), textCell(spec.device),
                    std::to_string(run.peakBytes()), outcomeName(run), textCell(run.label.name)},
                   ",");
        std::string notes = textCell(run.label.notes); // Once, since they can be long.
        const auto addRow = [&, number = id](const char *stage, const Prediction &of, const Step *step = nullptr) {
            text += joined({std::to_string(number), stage, step != nullptr ? std::to_string(step->index + 1) : "",
                            numberCell(of.loss), numberCell(of.miou), numberCell(of.changedShare),
                            step != nullptr ? numberCell(step->seconds) : "", settings, std::exchange(notes, {})},
                           ",") +
                    "\r\n";
        };
        if (run.clean)
            addRow("clean", *run.clean);
        for (const Step &step : run.steps)
            addRow("step", step.prediction, &step);
        if (run.result && run.result->prediction)
            addRow("result", *run.result->prediction);
        if (run.rounded)
            addRow("rounded", *run.rounded);
    }
    return text;
}

std::string figuresJson(const std::map<RunId, Run> &runs) {
    Json list = Json::array();
    for (const auto &[id, run] : runs)
        list.push_back(jsonOf(id, run));
    return Json{{"runs", list}}.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace blindspot
