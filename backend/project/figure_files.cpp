#include "project/figure_files.h"

#include "core/json.h"
#include "core/text.h"
#include "jobs/options/settings.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
#include "project/figure_json.h"
#include "project/table_formats.h"
#include "protocol/codec.h"
#include "protocol/fields.h"
#include "protocol/setting_table.h"

#include <QString>

#include <cmath>

namespace blindspot {
namespace {

using Json = nlohmann::ordered_json;

std::string numberCell(std::optional<double> value) {
    return value && std::isfinite(*value) ? Json(*value).dump() : "";
}

/// A count of 0 stands for one that the run does not know.
std::string countCell(double count) { return count > 0 ? std::to_string(std::llround(count)) : ""; }

std::string flagCell(bool isSet) { return isSet ? "1" : "0"; }

std::string referenceName(LossReference reference) {
    constexpr std::array Names{"", "target", "clean", "truth", "mixed"};
    return Names.at(static_cast<size_t>(reference));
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
                {"model", modelName(run.job.spec)},
                {"split", run.job.spec.split},
                {"against", referenceName(referenceOf(run))},
                {"rules", run.rules()},
                {"spec", Json::parse(encode(run.job.spec).json)},
                {"provenance", listOf(run.provenance)},
                {"peak_bytes", run.peakBytes()},
                {"warnings", listOf(run.warnings)},
                {"assumptions", listOf(run.notes)}};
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
    object.update(evaluationFigures(run));
    object.update(searchFigures(run));
    object.update(activationFigures(run));
    object["steps"] = Json::array();
    for (const Step &step : run.steps) {
        Json figures{{"step", step.index + 1},
                     {"seconds", step.seconds},
                     {"ended_at", step.endedAt},
                     {"gradient_by_view", step.gradientByView}};
        figures.update(figuresOf(step.prediction.withoutArrays()));
        object["steps"].push_back(figures);
    }
    object["memory"] = listOf(run.memory);
    return object;
}

/// Each column's name, and a row's cell in it. Scripts may read columns by their place, so new ones go at the end.
using Cells = std::vector<std::pair<const char *, std::string>>;

std::string selectionCell(const Selection &selection) {
    std::vector<std::string> parts = selection.views;
    for (const Region &region : selection.regions)
        parts.push_back(
            region.camera +
            QString::asprintf(":%d,%d,%d,%d", region.x, region.y, region.width, region.height).toStdString());
    for (const Mask &mask : selection.masks)
        parts.push_back(mask.camera + ":mask");
    return csvText(joined(parts, ";"));
}

std::string aimCell(const std::optional<Aim> &aim) {
    return aim ? csvText(QString::asprintf("%d:%g,%g,%g,%g", aim->map, aim->left, aim->top, aim->right, aim->bottom)
                             .toStdString())
               : "";
}

/// What all rows of one of a run's heads share. A setting that had no effect is left empty.
Cells runCells(const Run &whole, const std::string &head) {
    const Run run = whole.ofHead(head);
    const JobSpec &spec = run.job.spec;
    const AttackSettings &attack = spec.attack;
    const DataSet set = spec.isOnDataSet() ? *spec.dataSet() : DataSet();
    const bool isAttack = !spec.isGradient();
    const bool searches = isAttack && infoOf(attack.method).searches;
    const auto only = [](bool applies, std::string_view cell) { return applies ? std::string(cell) : ""; };
    const auto classCell = [&](std::optional<int> index) {
        return index ? csvText(classText(spec.leadHead(), *index)) : "";
    };
    return {{"model", csvText(modelName(spec))},
            {"model_sha256", csvText(run.modelSha256())},
            {"scene", csvText(spec.scene)},
            {"split", csvText(spec.split)},
            {"task", commandOf(spec.task)},
            {"attack", only(isAttack, choiceOf(attack.method).word)},
            {"norm", only(searches && !attack.isPatch, choiceOf(attack.norm).word)},
            {"patch", only(searches, flagCell(attack.isPatch))},
            {"overlay", csvText(attack.overlay)},
            {"steps", only(searches, std::to_string(attack.steps))},
            {"continued_steps", countCell(spec.stepCount() - spec.ownStepCount())},
            {"restarts", only(searches, std::to_string(attack.restarts))},
            {"random_start", only(searches, flagCell(attack.randomStart))},
            {"momentum", only(attack.method == Method::Mifgsm, numberCell(attack.momentum))},
            {"early_stop", only(searches, flagCell(attack.stopsEarly))},
            {"loss_kind", std::string(lossOfLeadHead(specAsRead(run)).word)},
            {"hardest", only(spec.loss.kind == LossKind::Hardest, numberCell(spec.loss.hardestShare))},
            {"target", classCell(spec.loss.target)},
            {"vanish", classCell(spec.loss.vanishing)},
            {"aim", aimCell(spec.aim)},
            {"passes", std::to_string(spec.loss.passes)},
            {"selection", selectionCell(spec.selection)},
            {"precision", lowerCase(precisionName(spec.precision))},
            {"shard", only(set.shardCount > 0, std::to_string(set.shard))},
            {"shard_count", countCell(set.shardCount)},
            {"rules", std::to_string(run.rules())},
            {"push", only(spec.loss.push != Push::None, choiceOf(spec.loss.push).word)},
            {"heads", only(!head.empty(), csvText(headsText(whole.job.spec.attackedHeads())))}};
}

/// The columns after `head`. Those of the figures are filled later, and are named to keep their places.
Cells lastCells(const JobSpec &spec) {
    Cells cells;
    for (const char *key : {"head_loss", "iou", "iou_with_clean", "abs_rel", "rmse", "delta1", "abs_rel_to_clean",
                            "rmse_to_clean", "delta1_to_clean", "depth_ratio", "l2_1s", "l2_2s", "l2_3s",
                            "l2_1s_to_clean", "l2_2s_to_clean", "l2_3s_to_clean"})
        cells.emplace_back(key, "");
    const auto listCell = [&](const std::vector<int> &list, Scale scale) {
        return csvText(listText(list, scale, spec, ","));
    };
    const auto *sweep = spec.card.hasHistory() ? spec.as<task::Sweep>() : nullptr;
    cells.insert(
        cells.end(),
        {{"classes", listCell(spec.loss.classes, Scale::Classes)},
         {"objects", listCell(spec.loss.objects, Scale::Numbers)},
         {"box_parts", listCell(spec.loss.boxParts, Scale::Parts)},
         {"history", sweep != nullptr ? std::string(choiceOf(sweep->history).word) : ""},
         {"attacked_frames", countCell(sweep != nullptr ? sweep->attackedFrames : 0)},
         {"object", csvText(spec.object ? spec.object->key.name : "")},
         {"goal", spec.object ? std::string(choiceOf(spec.object->goal).word) : ""},
         {"search", spec.search
                        ? std::string(protocol::namesOf(Search::Axis{}).at(static_cast<size_t>(spec.search->axis)))
                        : ""}});
    return cells;
}

class CsvRows {
public:
    CsvRows(RunId id, const Run &run) : id_(id), run_(run), notes_(csvText(run.label.notes)) {}

    std::string header() {
        std::vector<std::string> names;
        for (const auto &[name, cell] : cellsOf("", {}, {}))
            names.emplace_back(name);
        return joined(names, ",") + "\r\n";
    }

    std::string all() {
        const Place own{run_.job.spec.attack.eps, run_.job.spec.frame};
        add("clean", run_.clean, own);
        for (const Step &step : run_.steps) {
            point_ = run_.job.spec.pointOf(step);
            addStep(step, run_.job.spec.isOnDataSet() ? Place{own.eps} : own);
        }
        add("result", run_.result ? run_.result->prediction : std::nullopt, own);
        add("rounded", run_.rounded, own);
        add("noise", run_.noise, own);
        for (size_t place = 0; const CurvePoint &point : run_.curve()) {
            point_ = place++;
            addPoint("all-", point, 0);
            for (int since = 0; const CurvePoint &later : point.afterwards)
                addPoint("after-", later, ++since);
        }
        return text_;
    }

private:
    struct Place {
        double eps = 0;
        std::optional<int> frame;
        const Step *step = nullptr;
        const Tally *tally = nullptr; ///< For a row over all frames.
        int sinceAttack = 0;
    };

    void addPoint(const std::string &prefix, const CurvePoint &point, int sinceAttack) {
        for (const auto &[stage, tally] : {std::pair("clean", &point.clean), std::pair("attacked", &point.attacked),
                                           std::pair("noise", &point.noise)})
            add((prefix + stage).c_str(), tally->frames() > 0 ? std::optional(predictionOf(*tally)) : std::nullopt,
                {.eps = point.eps, .tally = tally, .sinceAttack = sinceAttack});
    }

    void addStep(const Step &step, const Place &own) {
        if (!step.scored) {
            add("step", step.prediction, {own.eps, own.frame, &step});
        } else if (step.scored->problem.empty()) {
            const Place place{step.scored->eps, step.scored->frame, &step, nullptr, step.scored->sinceAttack};
            add("frame-clean", step.scored->clean ? step.scored->clean : step.prediction, place);
            add("frame-attacked", step.scored->clean ? std::optional(step.prediction) : std::nullopt, place);
            add("frame-noise", step.scored->noise, place);
        }
    }

    void add(const char *stage, const std::optional<Prediction> &of, const Place &place) {
        if (!of)
            return;
        std::vector<std::string> row;
        for (auto &[name, cell] : cellsOf(stage, *of, place))
            row.push_back(std::move(cell));
        text_ += joined(row, ",") + "\r\n";
        for (Prediction other : of->otherHeads) { // A row for each head, all with the one loss that was raised.
            other.figures[figure::HeadLoss] = std::exchange(other.loss, of->loss);
            add(stage, other, place);
        }
    }

    Cells evaluationCells(const JobSpec &spec) const {
        const AttackSettings &attack = spec.attack;
        const auto *sweep = spec.as<task::Sweep>();
        const CorruptionLevel level = sweep != nullptr && point_ < sweep->corruptions.size()
                                          ? sweep->corruptions[point_]
                                          : CorruptionLevel{attack.corruption, attack.severity};
        return {{"corruption", std::string(attack.isCorruption() ? choiceOf(level.kind).word : "")},
                {"severity", std::string(attack.isCorruption() ? choiceOf(level.severity).word : "")},
                {"preset", std::string(attack.isWorstCase() ? choiceOf(attack.preset).word : "")},
                {"bpda", flagCell(spec.isStraightThrough())}};
    }

    Cells cellsOf(const char *stage, const Prediction &of, const Place &place) {
        const bool isOfOtherHead = !of.head.empty() && of.head != run_.job.spec.leadHead().name;
        const JobSpec &spec = isOfOtherHead ? run_.job.spec.ofHead(of.head) : run_.job.spec;
        const std::optional<Tally> tally =
            place.tally != nullptr ? std::optional(tallyOfHead(*place.tally, of.head)) : std::nullopt;
        const bool isAttack = !spec.isGradient();
        const bool hasStepSize = isAttack && infoOf(spec.attack.method).hasStepSize();
        const Step *step = place.step;
        const auto frames = [&](const char *key) { return tally ? countCell((*tally)[key]) : ""; };
        Cells cells{{"run", std::to_string(id_)},
                    {"stage", stage},
                    {"step", step != nullptr ? std::to_string(step->index + 1) : ""},
                    {"loss", ""},
                    {"miou", ""},
                    {"changed_share", ""},
                    {"seconds", step != nullptr ? numberCell(step->seconds) : ""},
                    {"eps", isAttack && !spec.attack.isCorruption() ? numberCell(place.eps) : ""},
                    {"step_size", hasStepSize ? numberCell(spec.attack.withEps(place.eps).stepSize) : ""},
                    {"seed", std::to_string(spec.attack.seed)},
                    {"frame", place.frame ? std::to_string(*place.frame) : ""},
                    {"device", csvText(run_.device())},
                    {"peak_bytes", std::to_string(peakBytes_)},
                    {"outcome", outcomeName(run_)},
                    {"name", csvText(run_.label.name)},
                    {"notes", std::exchange(notes_, {})},
                    {"accuracy", ""},
                    {"detections_lost", ""},
                    {"detections_gained", ""},
                    {"linf", ""},
                    {"l2", ""},
                    {"psnr", ""},
                    {"detections", ""},
                    {"against", referenceName(tally ? referenceOf(spec, *tally) : referenceOf(spec, of))},
                    {"miou_classes", ""},
                    {"frames", frames(total::Frames)},
                    {"labelled_frames", frames(total::LabelledFrames)},
                    {"frames_against_labels", frames(total::FramesAgainstLabels)}};
        if (!runCells_.contains(of.head))
            runCells_[of.head] = runCells(run_, of.head);
        std::ranges::copy(runCells_[of.head], std::back_inserter(cells));
        cells.emplace_back("head", csvText(of.head));
        std::ranges::move(lastCells(spec), std::back_inserter(cells));
        cells.emplace_back("since_attack", countCell(place.sinceAttack));
        for (const Figure &row : figureRows()) { // One that has no column above gets the next.
            auto cell = std::ranges::find(cells, std::string_view(row.key), &Cells::value_type::first);
            if (cell == cells.end())
                cell = cells.emplace(cell, row.key, "");
            if (of.has(row.key))
                cell->second = row.unit == Unit::Count ? std::to_string(of.count(row.key)) : numberCell(of[row.key]);
        }
        std::ranges::move(evaluationCells(spec), std::back_inserter(cells));
        return cells;
    }

    RunId id_;
    const Run &run_;
    size_t point_ = 0; ///< Of the curve, for the rows that are being added.
    int64_t peakBytes_ = run_.peakBytes();
    std::map<std::string, Cells> runCells_; ///< By head.
    std::string notes_;                     ///< Given once, since they can be long.
    std::string text_;
};

} // namespace

std::string figuresCsv(const std::map<RunId, Run> &runs) {
    std::string text = CsvRows(0, {}).header();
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
