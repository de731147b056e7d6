#include "attack/ascent.h"

#include "attack/checkpoints.h"
#include "attack/worst_points.h"
#include "core/errors.h"
#include "core/text.h"
#include "graph/tensor_array.h"
#include "protocol/verdicts.h"

#include <ATen/ExpandUtils.h>

#include <ranges>

namespace blindspot {
namespace {

bool isSameMemory(const Tensors &one, const Tensors &other) {
    return std::ranges::equal(one, other, &at::Tensor::is_same);
}

class Ascent {
public:
    Ascent(const JobContext &context, Victim &victim)
        : context_(context), job_(context.job), settings_(job_.spec.attack), victim_(victim), views_(victim.views()),
          ball_(views_, settings_), samples_{views_, victim.hasIndependentViews() && ball_.isByView(), state_.samples},
          stepper_(Stepper::make(ball_, samples_, settings_)), worst_(samples_, state_.worst), checkpoints_(context),
          pixels_(victim.cleanPixels()) {}

    AttackScores run() {
        AttackScores scores{victim_.predict(pixels_, 0)};
        context_.report(CleanPass{scores.clean.prediction});
        stepper_->begin(pixels_);
        if (job_.start)
            restore(*job_.start);
        if (!state_.hasPixels && settings_.method != Method::Overlay) // What is wrong when clean stays wrong.
            worst_.keep(pixels_, scores.clean);
        try {
            climb();
        } catch (const Cancelled &) {
            if (job_.purpose == Purpose::Keep)
                reportWhatThereIs();
            throw;
        }
        scores.attacked = std::move(endScore_);
        scoreResult(scores);
        if (job_.audited) {
            restore(*job_.audited);
            context_.report(AuditPass{victim_.predict(pixels_, 0).prediction});
        }
        return scores;
    }

private:
    Tensors parts() const { return concatenated({pixels_, worst_.pixels(), stepper_->memory()}); }

    void restore(const Checkpoint &start) {
        std::vector<SampleState> fresh(samples_.count());
        state_ = start;
        state_.start = start.isPerturbation ? 0 : std::max(start.start, 0);
        if (state_.samples.size() != fresh.size())
            state_.samples = std::move(fresh);
        if (std::exchange(state_.isPerturbation, false)) {
            for (size_t view = 0; view < views_.size(); ++view)
                startFrom(pixels_[view], views_[view], checkpoints_.fetch(view, at::kFloat, pixels_[view].sizes()),
                          settings_.eps);
        } else if (start.hasPixels) {
            worst_.adopt(start.best || !start.worst.empty() ? victim_.cleanPixels() : Tensors());
            checkpoints_.restore(parts());
            if (!worst_.pixels().empty() && state_.worst.size() != samples_.count())
                worst_.rescore(victim_.predict(worst_.pixels(), 0));
        }
    }

    bool isEveryoneResting() const { return std::ranges::all_of(state_.samples, &SampleState::isResting); }

    void climb() {
        while (state_.steps < job_.spec.stepCount()) {
            begin();
            if (isEveryoneResting())
                break;
            takeStep();
        }
        if (!job_.spec.continuations.empty())
            begin(); // One of no steps says which start a run that was cut short took its result from.
        endStart();
        takeWorst();
        state_.start = BestOfAllStarts;
    }

    /// Scores the point that a start has ended at, and then the worst. If it is cancelled, no point is lost.
    void endStart() {
        if (victim_.isRandomised() && !worst_.pixels().empty()) // A step may have had a lucky draw.
            worst_.rescore(victim_.predict(worst_.pixels(), 0));
        const Score reached = victim_.predict(pixels_, 0);
        const Tensors chosen = worst_.choose(pixels_, reached);
        endScore_ = isSameMemory(chosen, pixels_) ? reached : victim_.predict(chosen, 0);
        if (worst_.pixels().empty()) { // There is no more to come, and no room for a copy.
            worst_.adopt(pixels_);
            worst_.rescore(reached);
        } else {
            worst_.keep(pixels_, reached);
        }
        state_.best = endScore_.prediction;
    }

    void keepWorst(const Score &score) {
        const size_t kept = worst_.keep(pixels_, score);
        const bool isScored = kept == samples_.count() && !victim_.isRandomised(); // As a result is, and no mixture.
        if (state_.best && kept > 0)
            state_.best = isScored ? std::optional(score.prediction) : std::nullopt;
    }

    void takeWorst() { pixels_ = worst_.release(); }

    /// For an attack that is cut short. In the first start, what has not been fooled is as far as it has got.
    void takeWhatThereIs() {
        const bool hasEndedStart = state_.start > 0 && !worst_.pixels().empty();
        for (size_t view = 0; view < views_.size(); ++view) {
            if (hasEndedStart || worst_.isFooled(view))
                pixels_[view] = worst_.pixels()[view];
        }
        worst_.release();
    }

    void beginStart() {
        const bool isRestart = std::exchange(state_.hasPixels, true);
        if (isRestart) {
            endStart();
            pixels_.clear();
            pixels_ = victim_.cleanPixels();
        }
        state_.start = state_.steps / settings_.steps;
        stepper_->begin(pixels_);
        if (settings_.method == Method::Overlay)
            applyOverlay();
        else if (settings_.randomStart)
            ball_.startRandomly(pixels_, state_.start);
        for (size_t view = 0; view < views_.size() && isRestart; ++view) {
            samples_.stateOf(view).isResting = worst_.isFooled(view);
            if (worst_.isFooled(view))
                pixels_[view].copy_(worst_.pixels()[view]);
        }
    }

    void applyOverlay() {
        const Shape wanted = job_.frame.planarShape();
        const NamedArray &overlay = job_.given.at(0);
        if (!at::is_expandable_to(overlay.shape, wanted))
            throw BadInput("The overlay is " + formatShape(overlay.shape) + ", and the frame is " +
                           formatShape(wanted) + ".");
        const at::Tensor delta = toTensor(overlay.values).view(overlay.shape).expand(wanted);
        for (size_t view = 0; view < views_.size(); ++view)
            startFrom(pixels_[view], views_[view], delta[static_cast<int64_t>(views_[view].index)], settings_.eps);
    }

    /// Does to the pixels what the first time was done by way of a result.
    void beginContinuation(const Continuation &more) {
        const bool isFirst = state_.steps == job_.spec.ownStepCount();
        const bool mayHaveEnded = isFirst && more.start < 0 && state_.steps > 0 && state_.steps % settings_.steps == 0;
        if (more.start == BestOfAllStarts || mayHaveEnded) {
            endStart();
            takeWorst();
        } else if (job_.purpose == Purpose::Rebuild && more.steps == 0) { // It is to show that step, whatever it did.
            worst_.release();
        } else {
            takeWhatThereIs();
        }
        state_.best.reset();
        state_.start = 0;
        stepper_->begin(pixels_);
        const auto changeIn = ball_.perturbation(pixels_);
        for (size_t view = 0; view < views_.size() && more.steps > 0; ++view)
            startFrom(pixels_[view], views_[view], changeIn(view), settings_.eps);
    }

    /// Sets up whatever begins after the steps that have been taken.
    void begin() {
        if (state_.hasBegun)
            return;
        const std::vector<Continuation> &more = job_.spec.continuations;
        if (state_.steps == 0 || (state_.steps < job_.spec.ownStepCount() && state_.steps % settings_.steps == 0))
            beginStart();
        if (const auto next = std::ranges::find(more, state_.steps, &Continuation::firstStep); next != more.end())
            beginContinuation(*next);
        state_.hasBegun = true;
    }

    int stepsSinceBeginning() const {
        for (const Continuation &more : job_.spec.continuations | std::views::reverse) {
            if (more.firstStep <= state_.steps)
                return state_.steps - more.firstStep;
        }
        return state_.steps % settings_.steps;
    }

    /// Gives the gradient that it followed.
    Tensors move(Step &step, const HeatmapBuilder &heatmap) {
        std::vector<bool> isResting(views_.size());
        for (size_t view = 0; view < views_.size(); ++view)
            isResting[view] = samples_.stateOf(view).isResting;
        step.restingViews = static_cast<int>(std::ranges::count(isResting, true));
        victim_.rest(pixels_, isResting);
        const int taken = stepsSinceBeginning();
        const auto [gradient, score] = victim_.gradient(pixels_, {step.index + 1, 1.0 * taken / settings_.steps}, step);
        keepWorst(score);
        for (size_t sample = 0; sample < samples_.count() && settings_.stopsEarly; ++sample)
            state_.samples[sample].isResting |= samples_.isFooledIn(score, sample);
        stepper_->step(pixels_, gradient, score, taken, heatmap);
        return gradient;
    }

    void takeStep() {
        const double start = context_.seconds();
        Step step{.index = state_.steps};
        const HeatmapBuilder heatmap(job_.frame, context_.device.torchDevice());
        Tensors gradients;
        if (settings_.method != Method::Overlay)
            gradients = move(step, heatmap);
        else if (job_.purpose != Purpose::Score) // For its pictures.
            gradients = victim_.gradient(pixels_, {}, step).views;
        for (size_t view = 0; view < views_.size() && settings_.method == Method::Overlay; ++view)
            drawPerturbation(pixels_[view], views_[view], heatmap);
        step.perturbation = ball_.finish(heatmap);
        step.endedAt = context_.seconds();
        step.seconds = step.endedAt - start;
        ++state_.steps;
        state_.hasBegun = false;
        context_.report(step);

        const bool isRebuilt = job_.purpose == Purpose::Rebuild && state_.steps == job_.spec.stepCount();
        for (size_t view = 0; view < views_.size() && isRebuilt; ++view)
            context_.report(ViewGradient{static_cast<int>(views_[view].index), toArray<float>(gradients[view][0])});
        gradients.clear();
        if (isRebuilt || checkpoints_.isDue(parts()))
            checkpoints_.send(state_, parts());
    }

    void reportWhatThereIs() {
        checkpoints_.send(state_, parts());
        const bool isBetweenStarts = state_.best && state_.steps == state_.start * settings_.steps;
        takeWhatThereIs();
        state_.start = isBetweenStarts ? BestOfAllStarts : state_.start;
        reportResult(ball_.roundsUpFrom(pixels_));
    }

    void reportResult(float roundsUpFrom) {
        if (state_.best)
            state_.best->size = ball_.sizeOf(pixels_, job_.frame);
        context_.report(Result{toArray<float>(overAllViews(job_.frame, views_, ball_.perturbation(pixels_))),
                               state_.best, state_.start, roundsUpFrom});
    }

    Score scoreWithSize() {
        Score score = victim_.predict(pixels_, 0);
        score.setSize(ball_.sizeOf(pixels_, job_.frame));
        return score;
    }

    void scoreResult(AttackScores &scores) {
        const PerturbationSize size = ball_.sizeOf(pixels_, job_.frame);
        scores.attacked.setSize(size);
        if (job_.purpose != Purpose::Score) {
            const float upFrom = ball_.roundsUpFrom(pixels_);
            reportResult(upFrom);
            ball_.roundToLevels(pixels_, upFrom);
            context_.report(RoundedPass{scoreWithSize().prediction});
        }
        if (job_.purpose == Purpose::Rebuild)
            return;
        if (settings_.method == Method::Overlay) { // It belongs to no norm, and may cover little.
            applyOverlay();
            ball_.scrambleSigns(pixels_);
        } else {
            ball_.becomeNoise(pixels_, size);
        }
        scores.noise = scoreWithSize();
        context_.report(NoisePass{scores.noise.prediction.figuresByClass()});
        if (job_.purpose != Purpose::Score)
            compareWithNoise({settings_.eps, scores.clean.tally, scores.attacked.tally, scores.noise.tally},
                             context_.report);
    }

    const JobContext &context_;
    const Job &job_;
    const AttackSettings &settings_;
    Victim &victim_;
    const std::vector<SelectedView> &views_;
    Checkpoint state_; ///< Without its parts().
    Ball ball_;
    Samples samples_;
    std::unique_ptr<Stepper> stepper_;
    WorstPoints worst_;
    Checkpoints checkpoints_;
    Tensors pixels_;
    Score endScore_; ///< Of the worst points, when a start last ended.
};

} // namespace

AttackScores attack(const JobContext &context, Victim &victim) { return Ascent(context, victim).run(); }

} // namespace blindspot
