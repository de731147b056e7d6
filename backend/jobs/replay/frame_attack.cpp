#include "jobs/replay/frame_attack.h"

#include "core/errors.h"
#include "jobs/remote/hosts.h"
#include "jobs/wording/run_text.h"
#include "scene/folders.h"

namespace blindspot {

Job frameAttackJob(const Run &run, const Step &step, const InputOptions &options) {
    Job job = run.jobAgain();
    JobSpec &spec = job.spec;
    if (!step.scored || !step.scored->clean)
        throw BadInput("The run has no attack on that frame.");
    const FrameScore &scored = *step.scored;
    if (const auto *sweep = spec.as<task::Sweep>(); sweep != nullptr && sweep->history == History::Attacked)
        throw BadInput("This sweep's frames remember the attacks on those before, so one cannot be rebuilt by itself.");
    if (!spec.host.empty() && !spec.isHostChosen)
        throw BadInput(unchosenHostText(spec.host));
    if (spec.is<task::Universal>() && !run.result)
        throw BadInput("The run has no perturbation to apply; resume it first.");

    InputOptions withCard = options;
    if (spec.host.empty())
        withCard.card = spec.card;
    const Job frame = loadInputs({spec.model, spec.scene, scored.frame, spec.host}, withCard).job;
    if (frame.frame.name != scored.name)
        throw BadInput("Frame " + std::to_string(scored.frame) +
                       " of the scene is no longer the one that the run took.");
    if (spec.trainsPatch() && run.result) {
        job.given = run.result->arrays;
        spec = spec.layingPatch();
        spec.attack.overlay = "patch.png";
    } else if (spec.is<task::Universal>() && run.result) {
        job.given = {{"overlay", run.result->values, run.result->values.shape()}};
        spec.attack = {.eps = spec.attack.norm == Norm::L2 ? largestMagnitude(run.result->values) : spec.attack.eps,
                       .stepSize = 0,
                       .steps = 1,
                       .randomStart = false,
                       .seed = spec.attack.seed,
                       .method = Method::Overlay,
                       .overlay = std::string(PerturbationFile)};
    } else {
        spec.attack = spec.atPoint(spec.pointOf(step)).attack;
    }
    for (Transfer &to : spec.transfers)
        to.earlierFrames = loadInputs({to.model, spec.scene, scored.frame}, {.card = to.card}).job.spec.earlierFrames;
    spec.task = task::Attack{};
    spec.device = devicesIn(spec.device).front();
    spec.frame = scored.frame;
    spec.earlierFrames = frame.spec.earlierFrames;
    spec.split = frame.spec.split;
    job.frame = frame.frame;
    return job;
}

std::string rebuiltFrameText(const Step &stored, const Prediction &rebuilt) {
    if (stored.prediction.loss == rebuilt.loss)
        return "The attack on this frame has been rebuilt, with the very loss that the data set's run has for it.";
    return "The attack on this frame has been rebuilt with a loss of " + formatNumber(rebuilt.loss) +
           ", which is not bit for bit the " + formatNumber(stored.prediction.loss) + " of the data set's run.";
}

} // namespace blindspot
