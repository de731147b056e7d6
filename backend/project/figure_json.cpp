#include "project/figure_json.h"

#include "core/detection_metrics.h"
#include "jobs/wording/aftermath.h"
#include "jobs/wording/search_text.h"
#include "jobs/wording/worst_frames.h"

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

Json dataSetFigures(const Run &run) {
    if (!run.job.spec.isOnDataSet())
        return Json::object();
    Json object{{"frames", Json::array()}, {"skipped_frames", Json::array()}};
    for (const Step &step : run.steps) {
        if (step.scored && step.scored->problem.empty())
            object["frames"].push_back(frameFigures(*step.scored, step.prediction));
        else if (step.scored)
            object["skipped_frames"].push_back({{"frame", step.scored->frame}, {"error", step.scored->problem}});
    }
    if (const FrameRanking ranking = rankFrames(run); ranking.figure != nullptr) {
        object["damage_figure"] = ranking.figure->key;
        for (const FrameDamage &frame : ranking.frames)
            object["worst_frames"].push_back({{"frame", frame.frame}, {"damage", frame.damage}});
    }
    for (const CurvePoint &point : run.curve()) {
        if (point.attacked.frames() > 0)
            object["curve"].push_back(pointFigures(point));
    }
    if (run.result) {
        for (const WeightGradient &weight : run.result->weights)
            object["weights"].push_back({{"name", weight.name}, {"count", weight.count}, {"l2", weight.l2}});
    }
    return object;
}

} // namespace blindspot
