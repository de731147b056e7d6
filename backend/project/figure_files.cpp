#include "project/figure_files.h"

#include "core/json.h"
#include "core/text.h"
#include "project/figure_json.h"
#include "protocol/codec.h"
#include "protocol/fields.h"

#include <QRegularExpression>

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
    if (run.noise)
        object["noise"] = figuresOf(*run.noise);
    object.update(dataSetFigures(run));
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

class CsvRows {
public:
    CsvRows(RunId id, const Run &run) : id_(id), run_(run), notes_(textCell(run.label.notes)) {}

    std::string all() {
        const Place own{run_.job.spec.attack.eps, run_.job.spec.frame};
        add("clean", run_.clean, own);
        for (const Step &step : run_.steps)
            addStep(step, run_.job.spec.dataSet ? Place{own.eps} : own);
        add("result", run_.result ? run_.result->prediction : std::nullopt, own);
        add("rounded", run_.rounded, own);
        add("noise", run_.noise, own);
        for (const CurvePoint &point : run_.curve()) {
            for (const auto &[stage, tally] :
                 {std::pair("all-clean", &point.clean), std::pair("all-attacked", &point.attacked),
                  std::pair("all-noise", &point.noise)})
                add(stage, tally->frames > 0 ? std::optional(tally->figures()) : std::nullopt, {point.eps});
        }
        return text_;
    }

private:
    struct Place {
        double eps = 0;
        std::optional<int> frame;
        const Step *step = nullptr;
    };

    void addStep(const Step &step, const Place &own) {
        if (!step.scored) {
            add("step", step.prediction, {own.eps, own.frame, &step});
        } else if (step.scored->problem.empty()) {
            const Place place{step.scored->eps, step.scored->frame, &step};
            add("frame-clean", step.scored->clean ? step.scored->clean : step.prediction, place);
            add("frame-attacked", step.scored->clean ? std::optional(step.prediction) : std::nullopt, place);
            add("frame-noise", step.scored->noise, place);
        }
    }

    void add(const char *stage, const std::optional<Prediction> &of, const Place &place) {
        if (!of)
            return;
        const JobSpec &spec = run_.job.spec;
        const bool isAttack = spec.task != Task::Gradient;
        const Step *step = place.step;
        const std::optional<PerturbationSize> &size = of->size;
        text_ +=
            joined(
                {std::to_string(id_), stage, step != nullptr ? std::to_string(step->index + 1) : "",
                 numberCell(of->loss), numberCell(of->miou), numberCell(of->changedShare),
                 step != nullptr ? numberCell(step->seconds) : "", isAttack ? numberCell(place.eps) : "",
                 isAttack ? numberCell(spec.attack.withEps(place.eps).stepSize) : "", std::to_string(spec.attack.seed),
                 place.frame ? std::to_string(*place.frame) : "", textCell(run_.device()), std::to_string(peakBytes_),
                 outcomeName(run_), textCell(run_.label.name), std::exchange(notes_, {}), numberCell(of->accuracy),
                 of->detections
                     ? joined({std::to_string(of->detections->lost), std::to_string(of->detections->gained)}, ",")
                     : ",",
                 size ? joined({numberCell(size->linf), numberCell(size->l2), numberCell(size->psnr())}, ",") : ",,"},
                ",") +
            "\r\n";
    }

    RunId id_;
    const Run &run_;
    int64_t peakBytes_ = run_.peakBytes();
    std::string notes_; ///< Given once, since they can be long.
    std::string text_;
};

} // namespace

std::string figuresCsv(const std::map<RunId, Run> &runs) {
    std::string text = "run,stage,step,loss,miou,changed_share,seconds,eps,step_size,seed,frame,device,peak_bytes,"
                       "outcome,name,notes,accuracy,detections_lost,detections_gained,linf,l2,psnr\r\n";
    for (const auto &[id, run] : runs)
        text += CsvRows(id, run).all();
    return text;
}

std::string figuresJson(const std::map<RunId, Run> &runs) {
    Json list = Json::array();
    for (const auto &[id, run] : runs)
        list.push_back(jsonOf(id, run));
    return Json{{"runs", list}}.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace blindspot
