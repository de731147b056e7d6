#include "attack/tasks/frame_loop.h"
#include "attack/tasks/tasks.h"
#include "protocol/verdicts.h"

namespace blindspot {

void runOnDataSet(const task::Sweep &task, const JobContext &context) {
    const AttackSettings &settings = context.job.spec.attack;
    FrameLoop frames(context);
    std::vector<CurvePoint> &curve = frames.state.curve;
    curve = curveOver(task.epsList, std::move(curve));

    const auto attackFrame = [&](Step &step) {
        const std::div_t at = std::div(step.index, static_cast<int>(curve.size()));
        CurvePoint &point = curve[static_cast<size_t>(at.rem)];
        std::optional<AttackScores> scores;
        const FrameScore frame =
            frames.visit(task.frames.frameAt(at.quot), settings.withEps(point.eps), attackCopies(settings),
                         [&](const JobContext &one, Objective &objective) { scores = runAttack(one, objective); });
        recordFrame(step, frame, scores);
        if (scores)
            point += scores->tallies(point.eps);
        if (scores && step.scored && context.job.claimsFrames) // The parent adds them up.
            step.scored->tallies = scores->tallies(point.eps);
    };
    frames.run({}, attackFrame, [&](bool isWhole) {
        if (isWhole && !context.job.claimsFrames && task.frames.shardCount == 0)
            compareWithNoise(curve.back(), context.report);
        context.report(Result{.curve = curve});
    });
}

} // namespace blindspot
