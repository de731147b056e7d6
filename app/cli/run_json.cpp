#include "cli/run_json.h"

#include "protocol/codec.h"
#include "protocol/fields.h"

namespace blindspot {

nlohmann::ordered_json runJson(const Run &run) {
    using Json = nlohmann::ordered_json;
    Json object;
    if (run.ended) {
        object["outcome"] = protocol::namesOf(Outcome{}).at(static_cast<size_t>(run.ended->outcome));
        if (!run.ended->message.empty())
            object["error"] = run.ended->message;
    }
    if (run.clean) {
        object["clean_loss"] = run.clean->loss;
        if (run.clean->miou)
            object["clean_miou"] = *run.clean->miou;
    }
    if (run.result && run.result->prediction) {
        const Prediction &attacked = *run.result->prediction;
        object["final_loss"] = attacked.loss;
        if (attacked.miou)
            object["final_miou"] = *attacked.miou;
        object["changed_share"] = attacked.changedShare;
    }
    if (run.rounded) {
        object["rounded_loss"] = run.rounded->loss;
        if (run.rounded->miou)
            object["rounded_miou"] = *run.rounded->miou;
        object["rounded_changed_share"] = run.rounded->changedShare;
    }
    if (!run.provenance.empty())
        object["model_sha256"] = run.modelSha256();
    for (const Step &step : run.steps)
        object["losses"].push_back(step.prediction.loss);
    for (const Step &step : run.steps)
        object["step_seconds"].push_back(step.seconds);
    if (run.plan) {
        object["device"] = run.plan->device;
        object["peak_bytes"] = run.peakBytes();
        object["planned_peak_bytes"] = run.plan->peakBytes;
        object["budget_bytes"] = run.plan->budgetBytes;
        object["recomputed_share"] = run.plan->recomputedShare;
    }
    if (run.precisionCheck)
        object["sign_agreement"] = run.precisionCheck->signAgreement;
    if (run.breakdown && run.job.spec.task == Task::Plan) {
        object.update(Json::parse(encode(Event(*run.breakdown)).json));
        object.erase("event");
    }
    object["warnings"] = Json::array();
    for (const Warning &warning : run.warnings)
        object["warnings"].push_back({{"code", warning.code}, {"message", warning.message}});
    return object;
}

} // namespace blindspot
