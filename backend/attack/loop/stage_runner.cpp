#include "attack/loop/stage_runner.h"

#include "attack/loop/worst_points.h"
#include "attack/methods/attack.h"
#include "attack/methods/square.h"
#include "engine/seed.h"

namespace blindspot {
namespace {

bool areAllFinished(const Samples &samples) { return std::ranges::count(samples.isFinished, false) == 0; }

void finishFooled(Samples &samples, const Score &score) {
    for (size_t sample = 0; sample < samples.count(); ++sample)
        samples.isFinished[sample] = samples.isFinished[sample] || samples.isFooledIn(score, sample);
}

/// No step would move those that have no gradient.
void finishFlat(Samples &samples, const Step &step) {
    std::vector<double> sums(samples.count());
    for (size_t view = 0; view < samples.views.size(); ++view)
        sums[samples.of(view)] += step.gradientByView.at(samples.views[view].index);
    for (size_t sample = 0; sample < samples.count(); ++sample)
        samples.isFinished[sample] = samples.isFinished[sample] || sums[sample] == 0;
}

/// What is left of a detector's work in one frame: its benchmark's figure, or without truth, its boxes.
double detectorStanding(const Prediction &prediction) {
    for (const char *key : {figure::Map, figure::Ap}) {
        if (!std::isnan(prediction[key]))
            return prediction[key];
    }
    return -static_cast<double>(prediction.count(figure::BoxesLost) + prediction.count(figure::BoxesGained) +
                                prediction.count(figure::BoxesMoved));
}

/// One sample's best loss under Square, and whether that can still pass what the gradients reached.
struct SquareProgress {
    double toBeat = 0;
    double best = -HUGE_VAL;
    double atLastCheck = -HUGE_VAL;

    /// Even if each doubling of the queries that is left gained twice as much as the last.
    bool isHopeless(int query, int queries) {
        const double gain = best - std::exchange(atLastCheck, best);
        return best + 2 * gain * std::log2(1.0 * queries / query) < toBeat;
    }
};

} // namespace

StageRunner::StageRunner(const JobContext &context, Objective &objective)
    : context_(context), objective_(objective), previews_(context),
      classifiesImages_(classifiesImages(context.job.spec, objective.info())) {}

Score StageRunner::ranked(Score score) const {
    const JobSpec &spec = context_.job.spec;
    if (spec.leadHead().isDetector() && !spec.object && !spec.loss.target && !spec.loss.vanishing) {
        score.isRowFooled = {false}; // Its figures can always fall further.
        score.rowRightCells = {detectorStanding(score.prediction)};
    } else if (objective_.info().isRandomised && !score.rowFooledShares.empty()) {
        for (size_t row = 0; row < score.isRowFooled.size(); ++row)
            score.isRowFooled[row] = score.rowFooledShares[row] == 1;
        if (classifiesImages_) {
            score.rowRightCells.resize(score.rowFooledShares.size());
            std::ranges::transform(score.rowFooledShares, score.rowRightCells.begin(), std::negate());
        }
    }
    return score;
}

void StageRunner::skipFinished(const Tensors &point, const Samples &samples) {
    std::vector<bool> isSkipped(point.size());
    for (size_t view = 0; view < point.size(); ++view)
        isSkipped[view] = samples.areViews && samples.isFinished[view];
    objective_.skipViews(point, isSkipped);
}

Tensors StageRunner::run(size_t stage, const Tensors &worst, const Samples &samples, Step &step) {
    constexpr int PassesPerStage = 1000;
    const Stage &own = objective_.stages().at(stage);
    Tensors point;
    for (const at::Tensor &pixels : worst)
        point.push_back(pixels.clone());
    if (!objective_.follow(&own))
        return point;
    if (own.queries > 0)
        runSquare(stage, point, samples);
    int pass = static_cast<int>(stage + 1) * PassesPerStage;
    for (const Stage::Leg &leg : own.legs) {
        const auto start = &leg == &own.legs.front() ? std::optional(static_cast<int>(stage)) : std::nullopt;
        point = runLeg(leg, std::exchange(pass, pass + leg.steps), start, std::move(point), samples, step);
    }
    objective_.follow(nullptr);
    return point;
}

Tensors StageRunner::runLeg(const Stage::Leg &leg, int firstPass, std::optional<int> start, Tensors point,
                            Samples samples, Step &step) {
    Job job{context_.job.spec, context_.job.frame};
    AttackSettings &settings = job.spec.attack;
    settings.method = Method::Apgd;
    settings.steps = leg.steps;
    settings.randomStart = true;
    settings.eps = std::min(settings.eps * leg.radius, settings.norm == Norm::Linf ? 1 : HUGE_VAL);
    const std::unique_ptr<Perturbation> ball = makePerturbation(job, samples.views);
    if (start) {
        const Tensors drawn = ball->identity(point.front().scalar_type());
        ball->start(drawn, *start);
        for (size_t view = 0; view < point.size(); ++view)
            point[view] = samples.isFinished[samples.of(view)] ? point[view] : drawn[view];
    } else {
        ball->project(point);
    }

    const bool isRandomised = objective_.info().isRandomised; // Then a step's score may be a lucky draw.
    const std::unique_ptr<Attack> apgd = makeAttack({*ball, samples, settings});
    apgd->begin(point);
    std::vector<Damage> damage;
    WorstPoints worst(samples, damage);
    for (int taken = 0; taken < leg.steps && !areAllFinished(samples); ++taken) {
        skipFinished(point, samples);
        const auto [gradient, score] = objective_.gradient(point, {firstPass + taken, 1.0 * taken / leg.steps}, step);
        if (leg.radius == 1)
            previews_.offer(point, samples.views, score.prediction);
        if (!isRandomised) {
            const Score harm = ranked(score);
            worst.keep(point, harm);
            finishFooled(samples, harm);
        }
        if (taken == 0)
            finishFlat(samples, step);
        const HeatmapBuilder heatmap(job.frame, context_.device.torchDevice());
        apgd->step({point, gradient, score, taken, heatmap});
    }
    if (isRandomised || worst.point().empty())
        return point;
    if (!areAllFinished(samples))
        worst.keep(point, ranked(objective_.query(point, 0)));
    return worst.release();
}

void StageRunner::runSquare(size_t stage, const Tensors &point, Samples samples) {
    const int queries = objective_.stages()[stage].queries;
    const AttackSettings &settings = context_.job.spec.attack;
    std::vector<SquareProgress> progress(samples.count());
    skipFinished(point, samples);
    const Score byGradients = objective_.query(point, RankingPass);
    for (size_t sample = 0; sample < samples.count(); ++sample)
        progress[sample].toBeat = stage > 0 ? samples.lossIn(byGradients, sample) : -HUGE_VAL;

    Square square(samples, settings.eps, queries,
                  deriveSeed(deriveSeed(static_cast<uint64_t>(settings.seed), stage),
                             static_cast<uint64_t>(context_.job.spec.frame)));
    square.begin(point);
    for (int query = 0, check = queries / 40; query < queries && !areAllFinished(samples); ++query) {
        if (query > 0)
            square.propose(point, query - 1);
        skipFinished(point, samples);
        const Score score = objective_.query(point, RankingPass);
        const Score harm = ranked(score);
        for (size_t sample = 0; sample < samples.count(); ++sample) {
            if (samples.isFinished[sample])
                continue;
            // A tie is taken, so that the search walks across the flat parts of a rounded model's loss.
            if (const double loss = samples.lossIn(score, sample); loss >= progress[sample].best)
                progress[sample].best = loss;
            else if (!samples.isFooledIn(harm, sample))
                square.undo(sample);
            samples.isFinished[sample] =
                samples.isFooledIn(harm, sample) || (query == check && progress[sample].isHopeless(query, queries));
        }
        check *= query == check ? 2 : 1;
    }
}

} // namespace blindspot
