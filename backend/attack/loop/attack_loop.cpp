#include "attack/loop/attack_loop.h"

#include "attack/loop/attack_result.h"
#include "attack/loop/checkpoints.h"
#include "attack/loop/previews.h"
#include "attack/loop/worst_points.h"
#include "core/errors.h"
#include "graph/tensor_array.h"

#include <ranges>

namespace blindspot {
namespace {

bool isSameMemory(const Tensors &one, const Tensors &other) {
    return std::ranges::equal(one, other, &at::Tensor::is_same);
}

class AttackLoop {
public:
    AttackLoop(const JobContext &context, Objective &objective)
        : context_(context), job_(context.job), settings_(job_.spec.attack), objective_(objective),
          views_(objective.views()), perturbation_(makePerturbation(job_, views_)),
          samples_{views_, objective.hasIndependentViews() && perturbation_->isByView()},
          attack_(makeAttack({*perturbation_, samples_, settings_})), worst_(samples_, state_.worst),
          checkpoints_(context), previews_(context), point_(identity()) {}

    AttackScores run(const AttackWatchers &watchers) {
        AttackScores scores{objective_.predict(perturbation_->pixels(point_), 0, watchers.cleanOutputs)};
        context_.report(CleanPass{scores.clean.prediction});
        resetAttack();
        if (job_.start)
            restore(*job_.start);
        if (!hasStarted_ && searches()) // What is wrong when clean stays wrong.
            worst_.keep(point_, scores.clean);
        try {
            takeSteps();
        } catch (const Cancelled &) {
            if (job_.purpose == Purpose::Keep)
                reportPartialResult();
            throw;
        }
        scores.attacked = std::move(endScore_);
        result().score(scores, watchers);
        if (job_.audited) {
            restore(*job_.audited);
            context_.report(AuditPass{scoreOf(point_).prediction});
        }
        return scores;
    }

private:
    bool searches() const { return infoOf(settings_.method).searches; }
    Tensors identity() const { return perturbation_->identity(objective_.info().pixelType); }
    AttackResult result() const { return {context_, objective_, *perturbation_, point_, state_.start}; }

    Score scoreOf(const Tensors &point) { return objective_.predict(perturbation_->pixels(point), 0); }

    void resetAttack() {
        samples_.isFinished.assign(samples_.count(), false);
        attack_->begin(point_);
    }

    NamedTensors tensors() const {
        const std::vector<std::string> cameras = perturbation_->cameras();
        return NamedTensors()
            .add(StateTensor::Parameters, point_, cameras)
            .add(StateTensor::Worst, worst_.point(), cameras)
            .add(attack_->state, cameras);
    }

    void sendCheckpoint() {
        state_.numbers = attack_->state.numbers;
        state_.finishedSamples.clear();
        for (size_t sample = 0; sample < samples_.count(); ++sample) {
            if (samples_.isFinished[sample])
                state_.finishedSamples.push_back(static_cast<int>(sample));
        }
        checkpoints_.send(state_, tensors());
    }

    void restore(const Checkpoint &start) {
        state_ = start;
        state_.start = start.has(StateTensor::Difference) ? 0 : std::max(start.start, 0);
        hasStarted_ = !start.tensors.empty();
        attack_->state.numbers = start.numbers;
        for (size_t sample = 0; sample < samples_.count(); ++sample)
            samples_.isFinished[sample] = std::ranges::count(start.finishedSamples, static_cast<int>(sample)) > 0;
        if (start.has(StateTensor::Difference)) {
            perturbation_->setDifference(point_, [this](size_t view) {
                const SelectedView &of = views_[view];
                return checkpoints_.fetch({StateTensor::Difference, of.camera}, at::kFloat, of.bytes.sizes());
            });
        } else if (hasStarted_) {
            worst_.adopt(start.has(StateTensor::Worst) ? identity() : Tensors());
            checkpoints_.restore(tensors());
            if (!worst_.point().empty() && state_.worst.size() != samples_.count())
                worst_.rescore(scoreOf(worst_.point()));
        }
    }

    void takeSteps() {
        while (state_.steps < job_.stepCount()) {
            begin();
            if (std::ranges::count(samples_.isFinished, false) == 0)
                break;
            takeStep();
        }
        if (!job_.spec.continuations().empty())
            begin(); // One of no steps says which start a run that was cut short took its result from.
        endStart();
        point_ = worst_.release();
        state_.start = BestOfAllStarts;
    }

    /// Scores the point that a start has ended at, and then the worst. If it is cancelled, no point is lost.
    void endStart() {
        if (objective_.info().isRandomised && !worst_.point().empty()) // A step may have had a lucky draw.
            worst_.rescore(scoreOf(worst_.point()));
        const Score reached = scoreOf(point_);
        const Tensors chosen = worst_.choose(point_, reached);
        endScore_ = isSameMemory(chosen, point_) ? reached : scoreOf(chosen);
        if (worst_.point().empty()) { // There is no more to come, and no room for a copy.
            worst_.adopt(point_);
            worst_.rescore(reached);
        } else {
            worst_.keep(point_, reached);
        }
        state_.best = endScore_.prediction;
    }

    void keepWorst(const Score &score) {
        const size_t kept = worst_.keep(point_, score);
        // The step's score is that of the worst points only if it is all of them, and no random draw.
        const bool isScored = kept == samples_.count() && !objective_.info().isRandomised;
        if (state_.best && kept > 0)
            state_.best = isScored ? std::optional(score.prediction) : std::nullopt;
    }

    /// For an attack that is cut short.
    void takePartialResult() {
        for (size_t place = 0; place < worst_.point().size(); ++place) {
            if (state_.prefersWorst(samples_.of(place)))
                point_[place] = worst_.point()[place];
        }
        worst_.release();
    }

    void beginStart() {
        const bool isRestart = std::exchange(hasStarted_, true);
        if (isRestart) {
            endStart();
            point_.clear();
            point_ = identity();
        }
        state_.start = state_.steps / settings_.steps;
        resetAttack();
        perturbation_->start(point_, state_.start);
        for (size_t place = 0; place < point_.size() && isRestart; ++place) {
            samples_.isFinished[samples_.of(place)] = worst_.isFooled(place);
            if (worst_.isFooled(place))
                point_[place].copy_(worst_.point()[place]);
        }
    }

    /// A continuation began from a stored result. To repeat it bit for bit, this takes that result and reads it back.
    void beginContinuation(const Continuation &more) {
        if (more.start == BestOfAllStarts) {
            endStart();
            point_ = worst_.release();
        } else if (job_.purpose == Purpose::Rebuild && more.steps == 0) { // It is to show that step, whatever it did.
            worst_.release();
        } else {
            takePartialResult();
        }
        state_.best.reset();
        state_.start = 0;
        resetAttack();
        if (more.steps > 0)
            perturbation_->setDifference(point_, perturbation_->difference(point_));
    }

    /// Sets up the start or the continuation that begins after the steps so far, if one does.
    void begin() {
        if (state_.hasBegun)
            return;
        const std::span<const Continuation> more = job_.spec.continuations();
        if (state_.steps == 0 || (state_.steps < job_.spec.ownStepCount() && state_.steps % settings_.steps == 0))
            beginStart();
        if (const auto next = std::ranges::find(more, state_.steps, &Continuation::firstStep); next != more.end())
            beginContinuation(*next);
        state_.hasBegun = true;
    }

    int stepsSinceBeginning() const {
        for (const Continuation &more : job_.spec.continuations() | std::views::reverse) {
            if (more.firstStep <= state_.steps)
                return state_.steps - more.firstStep;
        }
        return state_.steps % settings_.steps;
    }

    /// Returns the pixels' gradient.
    Tensors move(Step &step, const HeatmapBuilder &heatmap) {
        std::vector<bool> isFinished(views_.size());
        for (size_t view = 0; view < views_.size(); ++view)
            isFinished[view] = samples_.isFinished[samples_.of(view)];
        step.finishedViews = static_cast<int>(std::ranges::count(isFinished, true));
        const Tensors pixels = perturbation_->pixels(point_);
        objective_.skipViews(pixels, isFinished);
        const int taken = stepsSinceBeginning();
        const auto [gradient, score] =
            objective_.gradient(pixels, {searches() ? step.index + 1 : 0, 1.0 * taken / settings_.steps}, step);
        previews_.offer(pixels, views_, score.prediction);
        if (searches())
            keepWorst(score);
        for (size_t sample = 0; sample < samples_.count() && settings_.stopsEarly; ++sample)
            samples_.isFinished[sample] = samples_.isFinished[sample] || samples_.isFooledIn(score, sample);
        attack_->step({point_, perturbation_->pullBack(point_, gradient), score, taken, heatmap});
        return gradient;
    }

    void takeStep() {
        const double start = context_.seconds();
        Step step{.index = state_.steps, .cameras = job_.frame.cameras};
        const HeatmapBuilder heatmap(job_.frame, context_.device.torchDevice());
        // Without a search, the gradient is taken only for the step's pictures.
        Tensors gradients = searches() || job_.purpose != Purpose::Score ? move(step, heatmap) : Tensors();
        step.perturbation = perturbation_->finish(heatmap);
        step.endedAt = context_.seconds();
        step.seconds = step.endedAt - start;
        ++state_.steps;
        state_.hasBegun = false;
        context_.report(step);

        const bool isRebuilt = job_.purpose == Purpose::Rebuild && state_.steps == job_.stepCount();
        for (size_t view = 0; view < views_.size() && isRebuilt; ++view)
            context_.report(ViewGradient{views_[view].camera, toArray<float>(gradients[view][0])});
        gradients.clear();
        if (isRebuilt || checkpoints_.isDue(state_, tensors()))
            sendCheckpoint();
    }

    void reportPartialResult() {
        sendCheckpoint();
        const bool isBetweenStarts = state_.best && state_.steps == state_.start * settings_.steps;
        takePartialResult();
        state_.start = isBetweenStarts ? BestOfAllStarts : state_.start;
        result().report(state_.best, perturbation_->roundsUpFrom(point_));
    }

    const JobContext &context_;
    const Job &job_;
    const AttackSettings &settings_;
    Objective &objective_;
    const std::vector<SelectedView> &views_;
    Checkpoint state_; ///< sendCheckpoint() adds the rest.
    std::unique_ptr<Perturbation> perturbation_;
    Samples samples_;
    std::unique_ptr<Attack> attack_;
    WorstPoints worst_;
    Checkpoints checkpoints_;
    Previews previews_;
    Tensors point_; ///< The perturbation's parameters.
    bool hasStarted_ = false;
    Score endScore_; ///< Of the worst points, when a start last ended.
};

} // namespace

AttackScores runAttack(const JobContext &context, Objective &objective, const AttackWatchers &watchers) {
    return context.job.spec.attack.isWorstCase() ? runWorstCase(context, objective, watchers)
                                                 : AttackLoop(context, objective).run(watchers);
}

} // namespace blindspot
