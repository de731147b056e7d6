#include "attack/tasks/carried_attack.h"
#include "attack/tasks/other_models.h"
#include "attack/tasks/tasks.h"
#include "protocol/verdicts.h"

namespace blindspot {

void runOnDataSet(const task::Sweep &task, const JobContext &context) {
    const JobSpec &spec = context.job.spec;
    OtherModels others(context);
    FrameLoop frames(context);
    std::vector<CurvePoint> &curve = frames.state.curve;
    curve = curveOver(task.epsList, std::move(curve));

    CarriedAttack carried(task, context, frames);

    const auto attackFrame = [&](Step &step) {
        const std::div_t at = std::div(step.index, static_cast<int>(curve.size()));
        CurvePoint &point = curve[static_cast<size_t>(at.rem)];
        std::optional<AttackScores> scores;
        const auto onCleanHistory = [&](const JobContext &one, Objective &objective) {
            Outputs clean;
            scores = others.attack(one, objective, {.cleanOutputs = one.job.frame.earlierFrames ? &clean : nullptr});
            frames.history.pass(one.job.spec.frame, one.job.frame, {}, statesIn(clean));
        };
        const FrameScore frame =
            task.history == History::Attacked
                ? carried.score(step.index, scores)
                : frames.visit(task.frames.frameAt(at.quot), spec.atPoint(spec.pointOf(step)).attack,
                               attackCopies(spec.attack), onCleanHistory);
        CurvePoint counted = recordFrame(step, frame, scores);
        if (scores && step.scored) {
            counted.transfers = others.score(frame.frame, frame.eps);
            step.scored->tallies = counted.totals();
        }
        point += counted;
        if (step.scored && context.job.claimsFrames) // The parent adds them up.
            step.scored->tallies = counted;
    };
    frames.run({}, attackFrame, [&](bool isWhole) {
        if (isWhole && !context.job.claimsFrames && task.frames.shardCount == 0)
            compareWithNoise(spec, curve.back(), context.report);
        context.report(Result{.curve = curve});
    });
}

} // namespace blindspot
