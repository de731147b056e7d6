#include "project/figure_json.h"

#include "core/detection_metrics.h"
#include "jobs/wording/aftermath.h"
#include "jobs/wording/evaluation_text.h"
#include "jobs/wording/resilience.h"
#include "jobs/wording/search_text.h"
#include "jobs/wording/worst_frames.h"
#include "protocol/setting_table.h"

namespace blindspot {
namespace {

using Json = nlohmann::ordered_json;

Json frameFigures(const FrameScore &scored, const Prediction &reached) {
    Json object{{"frame", scored.frame}, {"name", scored.name}};
    if (!scored.clean || !scored.noise) {
        object["clean_loss"] = reached.loss;
        return object;
    }
    object.update({{"eps", scored.eps},
                   {"clean_loss", scored.clean->loss},
                   {"final_loss", reached.loss},
                   {"clean", figuresOf(*scored.clean)},
                   {"attacked", figuresOf(reached)},
                   {"noise", figuresOf(*scored.noise)}});
    if (scored.sinceAttack > 0)
        object["since_attack"] = scored.sinceAttack;
    return object;
}

/// By nuScenes' names for its classes.
Json classMetricsJson(const Prediction &prediction) {
    Json object = Json::object();
    for (const ClassMetrics &metrics : nuScenesClasses(prediction.classMetrics)) {
        Json &own = object[metrics.name] = {{"ap", metrics.ap}, {"ap_by_distance", metrics.apByDistance}};
        for (size_t error = 0; error < ErrorKeys.size(); ++error)
            own[ErrorKeys.at(error)] = metrics.errors.at(error);
    }
    return object;
}

/// Null if there were some, and they were not counted.
Json labelledFrames(const Tally &tally) {
    return tally.has(total::LabelledFrames) || tally.byClass.empty() ? Json(std::lround(tally[total::LabelledFrames]))
                                                                     : Json();
}

/// In the place of eps, which a corruption has none of.
void nameCorruption(Json &object, const AttackSettings &attack) {
    if (attack.isCorruption())
        object.update({{"eps", nullptr},
                       {"corruption", choiceOf(attack.corruption).word},
                       {"severity", static_cast<int>(attack.severity) + 1}});
}

Json stagesJson(const Run &run, size_t point) {
    Json list = Json::array();
    for (const StageRow &row : stageRows(run, point)) {
        list.push_back({{"name", row.name}, {"worst", figuresOf(row.worst.withoutArrays())}});
        if (row.attackedSamples >= 0)
            list.back()["attacked_samples"] = row.attackedSamples;
    }
    return list;
}

/// Each with the keys that a run's own figures have.
Json transfersJson(const JobSpec &spec, const std::vector<CurvePoint> &scores) {
    Json list = Json::array();
    for (size_t model = 0; model < std::min(scores.size(), spec.transfers.size()); ++model) {
        const CurvePoint &point = scores[model];
        Json object{{"model", spec.transfers[model].model},
                    {"model_sha256", spec.transfers[model].sha256},
                    {"attacked", spec.transfers[model].isAttacked},
                    {"frames", std::lround(point.clean.frames())}};
        for (const auto &[prefix, tally] : {std::pair("clean_", &point.clean), std::pair("final_", &point.attacked),
                                            std::pair("noise_", &point.noise)}) {
            const Json figures = figuresOf(predictionOf(*tally).withoutArrays());
            for (const auto &[key, value] : figures.items())
                object[prefix + key] = value;
        }
        object["changed_share"] = Json(object["final_changed_share"]);
        list.push_back(object);
    }
    return list;
}

Json pointFigures(const CurvePoint &point) {
    Json object{{"eps", point.eps},
                {"frames", std::lround(point.attacked.frames())},
                {"labelled_frames", labelledFrames(point.attacked)},
                {"clean", figuresOf(predictionOf(point.clean))},
                {"attacked", figuresOf(predictionOf(point.attacked))},
                {"noise", figuresOf(predictionOf(point.noise))}};
    if (const std::optional<Aftermath> aftermath = aftermathOf(point))
        object.update({{"damage_lasts", aftermath->frames}, {"damage_outlasts_scenes", aftermath->outlastsScenes}});
    for (size_t since = 1; since <= point.afterwards.size(); ++since) {
        if (const CurvePoint &later = point.afterwards[since - 1]; later.attacked.frames() > 0) {
            object["afterwards"].push_back(pointFigures(later));
            object["afterwards"].back()["since_attack"] = since;
        }
    }
    return object;
}

} // namespace

Json figuresOf(const Prediction &prediction) {
    Json object{{figure::Loss, nullptr}, {figure::ChangedShare, nullptr}}; // Scripts may count on these two.
    for (const Figure &row : figureRows()) {
        if (prediction.has(row.key))
            object[row.key] = row.unit == Unit::Count ? Json(prediction.count(row.key)) : Json(prediction[row.key]);
    }
    const auto addList = [&](const char *key, const auto &array) {
        if (!array.empty())
            object[key] = std::vector(array.elements().begin(), array.elements().end());
    };
    addList("class_cells", prediction.classCells);
    addList("class_kept", prediction.classKept);
    addList("class_iou", prediction.classIou);
    if (prediction.has(figure::Ap))
        addList("class_ap", prediction.classMetrics);
    else if (!prediction.classMetrics.empty())
        object["class_metrics"] = classMetricsJson(prediction);
    if (!prediction.otherHeads.empty())
        object["heads"][prediction.head] = figuresOf(prediction.ofHead(prediction.head));
    for (const Prediction &other : prediction.otherHeads)
        object["heads"][other.head] = figuresOf(other);
    return object;
}

Json searchFigures(const Run &run) {
    if (!run.job.spec.search)
        return Json::object();
    const bool isOfPixels = run.job.spec.search->axis == Search::Axis::Pixels;
    const Trial *held = run.heldTrial();
    const bool holds = held != nullptr && held->isFooled && run.result;
    Json object{{isOfPixels ? "smallest_pixels" : "smallest_eps", holds ? Json(held->amount) : Json()},
                {"fools_rounded", holds && run.found && run.found->foolsRounded},
                {"trials", Json::array()}};
    if (isOfPixels)
        object["smallest_share"] = holds ? Json(held->share) : Json();
    for (const Trial &trial : run.trials)
        object["trials"].push_back({{isOfPixels ? "pixels" : "eps", trial.amount},
                                    {"fooled", trial.isFooled},
                                    {"loss", trial.prediction.loss}});
    return object;
}

Json activationFigures(const Run &run) {
    Json object = Json::object();
    for (const ModuleChange &change : run.activations ? run.activations->modules : std::vector<ModuleChange>())
        object["activations"].push_back({{"module", change.name}, {"attack", change.attack}, {"noise", change.noise}});
    if (const ModuleChange *most = peakModule(run))
        object["peak_module"] = most->name;
    return object;
}

Json evaluationFigures(const Run &run, const Run *baseline) {
    const JobSpec &spec = run.job.spec;
    Json object = Json::object();
    nameCorruption(object, spec.attack);
    object.erase("eps");
    if (spec.attack.isWorstCase())
        object["attacks"] = stagesJson(run, spec.pointCount() - 1);
    if (!spec.transfers.empty())
        object["transfer"] = transfersJson(spec, transferScores(run));
    const Resilience own = baseline != nullptr ? resilienceOf(run, *baseline) : resilienceOf(run);
    if (own.figure == nullptr)
        return object;
    object.update({{"resilience_figure", own.figure->key}, {"mrr", own.meanRate}, {"mce", own.meanError}});
    for (const Resilience::Row &row : own.rows)
        object["corruptions"][std::string(choiceOf(row.corruption).word)] = {
            {"mean", row.mean}, {"resilience_rate", row.rate}, {"corruption_error", row.error}};
    return object;
}

Json dataSetFigures(const Run &run) {
    if (!run.job.spec.isOnDataSet())
        return Json::object();
    const JobSpec &spec = run.job.spec;
    std::vector<AttackSettings> settings(spec.pointCount());
    for (size_t point = 0; point < settings.size(); ++point)
        settings[point] = spec.atPoint(point).attack;
    Json object{{"frames", Json::array()}, {"skipped_frames", Json::array()}};
    for (const Step &step : run.steps) {
        if (step.scored && step.scored->problem.empty()) {
            object["frames"].push_back(frameFigures(*step.scored, step.prediction));
            nameCorruption(object["frames"].back(), settings[spec.pointOf(step)]);
        } else if (step.scored) {
            object["skipped_frames"].push_back({{"frame", step.scored->frame}, {"error", step.scored->problem}});
        }
    }
    if (const FrameRanking ranking = rankFrames(run); ranking.figure != nullptr) {
        object["damage_figure"] = ranking.figure->key;
        for (const FrameDamage &frame : ranking.frames)
            object["worst_frames"].push_back({{"frame", frame.frame}, {"damage", frame.damage}});
    }
    for (size_t place = 0; place < run.curve().size(); ++place) {
        const CurvePoint &point = run.curve()[place];
        if (point.attacked.frames() == 0)
            continue;
        Json own = pointFigures(point);
        nameCorruption(own, settings.at(place));
        if (!point.stages.empty())
            own["attacks"] = stagesJson(run, place);
        if (!point.transfers.empty())
            own["transfer"] = transfersJson(spec, point.transfers);
        object["curve"].push_back(own);
    }
    if (run.result) {
        for (const WeightGradient &weight : run.result->weights)
            object["weights"].push_back({{"name", weight.name}, {"count", weight.count}, {"l2", weight.l2}});
    }
    return object;
}

} // namespace blindspot
