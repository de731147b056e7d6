#include "attack/loop/attack_result.h"

#include "graph/tensor_array.h"
#include "protocol/verdicts.h"

namespace blindspot {

void AttackResult::report(std::optional<Prediction> prediction, float roundsUpFrom) const {
    const Frame &frame = context.job.frame;
    if (prediction)
        prediction->setFigures(perturbation.sizeOf(point).tally());
    context.report(
        Result{.values = toArray<float>(overAllViews(frame, objective.views(), perturbation.difference(point))),
               .prediction = std::move(prediction),
               .start = start,
               .roundsUpFrom = roundsUpFrom,
               .cameras = frame.cameras});
}

void AttackResult::score(AttackScores &scores, const AttackWatchers &watchers) const {
    const Job &job = context.job;
    const auto scoreWithSize = [this] {
        Score score = objective.predict(perturbation.pixels(point), 0);
        score.setSize(perturbation.sizeOf(point));
        return score;
    };
    if (watchers.onResult)
        watchers.onResult(perturbation.pixels(point));
    const PerturbationSize size = perturbation.sizeOf(point);
    scores.attacked.setSize(size);
    if (job.purpose != Purpose::Score) {
        const float upFrom = perturbation.roundsUpFrom(point);
        report(scores.attacked.prediction, upFrom);
        perturbation.roundToLevels(point, upFrom);
        scores.rounded = scoreWithSize();
        context.report(RoundedPass{scores.rounded.prediction});
    }
    if (job.purpose == Purpose::Rebuild)
        return;
    perturbation.becomeNoise(point, size);
    if (watchers.onNoise) {
        watchers.onNoise(perturbation.pixels(point), perturbation.sizeOf(point));
        return;
    }
    scores.noise = scoreWithSize();
    context.report(NoisePass{scores.noise.prediction.withoutPictures()});
    if (job.purpose != Purpose::Score)
        compareWithNoise(job.spec, scores.tallies(job.spec.attack.eps), context.report);
}

} // namespace blindspot
