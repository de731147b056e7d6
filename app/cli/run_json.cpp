#include "cli/run_json.h"

#include "cli/answers.h"
#include "project/figure_json.h"
#include "protocol/codec.h"
#include "protocol/fields.h"

namespace blindspot {
namespace {

using Json = nlohmann::ordered_json;

Prediction withClassMetricsOnly(const Prediction &prediction) {
    Prediction kept = prediction.withoutArrays();
    kept.classMetrics = prediction.classMetrics;
    std::ranges::transform(prediction.otherHeads, kept.otherHeads.begin(), withClassMetricsOnly);
    return kept;
}

/// Each figure under its key after `prefix`, and of those by class only a detector's.
void addFigures(Json &object, const std::string &prefix, const std::optional<Prediction> &prediction) {
    if (!prediction)
        return;
    const Json figures = figuresOf(withClassMetricsOnly(*prediction));
    for (const auto &[key, value] : figures.items())
        object[prefix + key] = value;
}

void addScores(Json &object, const Run &run) {
    if (!run.job.spec.isOnDataSet()) {
        addFigures(object, "clean_", run.clean);
        addFigures(object, "final_", run.result ? run.result->prediction : std::nullopt);
        addFigures(object, "rounded_", run.rounded);
        addFigures(object, "noise_", run.noise);
    } else if (!run.curve().empty()) {
        const CurvePoint &last = run.curve().back();
        for (const auto &[prefix, tally] :
             {std::pair("clean_", &last.clean), std::pair("final_", &last.attacked), std::pair("noise_", &last.noise)})
            addFigures(object, prefix, tally->frames() > 0 ? std::optional(predictionOf(*tally)) : std::nullopt);
    }
    if (object.contains("final_changed_share"))
        object["changed_share"] = Json(object["final_changed_share"]);
    for (const std::string key : {figure::MiouClasses, figure::MapClasses}) { // The truth alone decides these.
        if (object.contains("clean_" + key))
            object[key] = Json(object["clean_" + key]);
        for (const char *prefix : {"clean_", "final_", "rounded_", "noise_"})
            object.erase(prefix + key);
    }
    for (const char *idle : {"final_changed_share", "clean_changed_share", "clean_detections_lost",
                             "clean_detections_gained", "clean_detections_moved"})
        object.erase(idle);
    object.update(dataSetFigures(run));
    if (object.contains("curve"))
        object["labelled_frames"] = Json(object["curve"].back()["labelled_frames"]);
    const auto effect = run.effect();
    if (const std::optional<Prediction> clean = effect ? effect->first : run.clean)
        object["against"] = clean->isAgainstLabels || run.job.spec.loss.against == Reference::Truth ? "truth" : "clean";
    if (!run.job.spec.split.empty())
        object["split"] = run.job.spec.split;
}

} // namespace

Json runJson(const Run &run) {
    Json object = Json::object();
    if (run.ended) {
        object["outcome"] = protocol::namesOf(Outcome{}).at(static_cast<size_t>(run.ended->outcome));
        if (!run.ended->message.empty())
            object["error"] = run.ended->message;
    }
    addScores(object, run);
    for (const Json &more : {evaluationFigures(run), searchFigures(run), activationFigures(run), answersJson(run)})
        object.update(more);
    if (!run.provenance.empty())
        object["model_sha256"] = run.modelSha256();
    for (const Step &step : run.steps)
        object["losses"].push_back(step.prediction.loss);
    for (const Step &step : run.steps)
        object["step_seconds"].push_back(step.seconds);
    for (const Step &step : run.isAttackOnFrame() ? std::span(run.steps) : std::span<const Step>())
        object["attacked_views"].push_back(run.job.selectedViewCount() - step.finishedViews);
    if (run.plan) {
        object["device"] = run.plan->device;
        object["peak_bytes"] = run.peakBytes();
        object["planned_peak_bytes"] = run.plan->peakBytes;
        object["budget_bytes"] = run.plan->budgetBytes;
        object["recomputed_share"] = run.plan->recomputedShare;
    }
    if (const auto most = std::ranges::max_element(run.memory, {}, &MemorySample::contextBytes);
        most != run.memory.end() && most->contextBytes > 0)
        object["context_bytes"] = most->contextBytes;
    if (!run.job.spec.host.empty())
        object["host"] = run.job.spec.host;
    if (run.precisionCheck)
        object["sign_agreement"] = run.precisionCheck->signAgreement;
    if (run.breakdown && run.job.spec.is<task::Plan>()) {
        object.update(Json::parse(encode(Event(*run.breakdown)).json));
        object.erase("event");
    }
    object["warnings"] = Json::array();
    for (const Warning &warning : run.warnings)
        object["warnings"].push_back({{"code", warning.code}, {"message", warning.message}});
    object["assumptions"] = Json::array();
    for (const Note &note : run.notes)
        object["assumptions"].push_back({{"code", note.code}, {"message", note.message}});
    return object;
}

} // namespace blindspot
