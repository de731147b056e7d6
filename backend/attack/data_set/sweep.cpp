#include "attack/data_set/scoring.h"
#include "attack/data_set/tasks.h"
#include "attack/data_set/walk.h"
#include "protocol/verdicts.h"

namespace blindspot {

void sweep(const JobContext &context, const DataSet &set) {
    const AttackSettings &settings = context.job.spec.attack;
    Walk walk(context);
    std::vector<CurvePoint> &curve = walk.state.curve;
    curve.resize(set.epsList.size());
    for (size_t place = 0; place < curve.size(); ++place)
        curve[place].eps = set.epsList[place];

    const auto attackFrame = [&](Step &step) {
        const std::div_t at = std::div(step.index, static_cast<int>(curve.size()));
        CurvePoint &point = curve[static_cast<size_t>(at.rem)];
        std::optional<AttackScores> scores;
        const FrameScore frame =
            walk.visit(set.frameAt(at.quot), settings.withEps(point.eps),
                       (settings.method == Method::Overlay ? 1 : 2) + settings.memoryCopies(),
                       [&](const JobContext &one, Victim &victim) { scores = attack(one, victim); });
        CurvePoint ofFrame{point.eps};
        record(scores, frame, step, ofFrame);
        point += ofFrame;
        if (context.job.claimsFrames && step.scored)
            step.scored->tallies = ofFrame;
    };
    walk.run({}, attackFrame, [&](bool isWhole) {
        if (isWhole && !context.job.claimsFrames && set.shardCount == 0)
            compareWithNoise(curve.back(), context.report);
        context.report(Result{.curve = curve});
    });
}

} // namespace blindspot
