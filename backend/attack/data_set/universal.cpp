#include "attack/data_set/scoring.h"
#include "attack/data_set/tasks.h"
#include "attack/data_set/walk.h"
#include "attack/stepper.h"
#include "core/errors.h"
#include "engine/seed.h"
#include "graph/tensor_array.h"
#include "protocol/verdicts.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randperm.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

namespace blindspot {
namespace {

/// The perturbation is held as an attacked grey frame, so that the ball and the steppers of a single frame serve it.
std::vector<SelectedView> greyViews(const JobContext &context) {
    std::vector<SelectedView> views =
        selectedViews(context.job.frame, context.job.spec.selection, context.device.torchDevice());
    for (SelectedView &view : views)
        view.bytes = at::zeros_like(view.bytes).fill_(128);
    return views;
}

class Universal {
public:
    Universal(const JobContext &context, const DataSet &set)
        : context_(context), frame_(context.job.frame), set_(set), settings_(context.job.spec.attack), walk_(context),
          views_(greyViews(context)), ball_(views_, settings_),
          stepper_(Stepper::make(ball_, {views_, false, states_}, settings_)) {
        for (const SelectedView &view : views_)
            point_.push_back(toPixels(view.bytes, at::kFloat));
        if (settings_.randomStart)
            ball_.startRandomly(point_, 0);
        stepper_->begin(point_);
        walk_.state.curve.resize(1, {settings_.eps});
        for (int place = 0; place < set.count; ++place) {
            const bool isHeldOut = set.isInClassOrder
                                       ? int64_t{place + 1} * set.heldOut / set.count > std::ssize(heldOut_)
                                       : place >= set.count - set.heldOut;
            (isHeldOut ? heldOut_ : training_).push_back(set.frameAt(place));
        }
    }

    void run() {
        walk_.run(
            concatenated({point_, stepper_->memory()}),
            [this](Step &step) { step.index < settings_.steps ? train(step) : scoreHeldOut(step); },
            [this](bool isWhole) { finish(isWhole); });
    }

private:
    /// Each pass through the training frames has an order of its own.
    int trainingFrame(int64_t place) const {
        const int64_t count = std::ssize(training_);
        const uint64_t seed = deriveSeed(static_cast<uint64_t>(settings_.seed), static_cast<uint64_t>(place / count));
        const at::Tensor order = at::randperm(count, at::detail::createCPUGenerator(seed));
        return training_[static_cast<size_t>(order[place % count].item<int64_t>())];
    }

    void apply(const Tensors &pixels, const Victim &victim) const {
        if (pixels.front().sizes() != point_.front().sizes())
            throw BadInput("Its images have another size than the perturbation.");
        const auto changeIn = ball_.perturbation(point_);
        for (size_t view = 0; view < pixels.size(); ++view)
            startFrom(pixels[view], victim.views()[view], changeIn(view), settings_.eps);
    }

    void train(Step &step) {
        Tensors sums;
        for (const at::Tensor &pixels : point_)
            sums.push_back(at::zeros_like(pixels));
        Tally batch;
        const auto addGradient = [&](const JobContext &, Victim &victim) {
            const Tensors pixels = victim.cleanPixels();
            victim.predict(pixels, 0);
            apply(pixels, victim);
            Step ofFrame;
            const auto [gradient, score] =
                victim.gradient(pixels, {step.index + 1, 1.0 * step.index / settings_.steps}, ofFrame);
            for (size_t view = 0; view < sums.size(); ++view)
                sums[view].add_(gradient[view], score.tally.lossCells);
            batch += score.tally;
        };
        for (int place = 0; place < set_.batch; ++place)
            walk_.visit(trainingFrame(int64_t{step.index} * set_.batch + place), settings_, 1, addGradient);

        const HeatmapBuilder slopes(frame_, context_.device.torchDevice());
        const HeatmapBuilder changes(frame_, context_.device.torchDevice());
        step.gradientByView.resize(frame_.cameras.size());
        for (const at::Tensor &sum : sums)
            sum.div_(std::max(batch.lossCells, 1.0));
        for (size_t view = 0; const Screening &screening : screenGradients(sums, views_, slopes))
            step.gradientByView[views_[view++].index] = screening.magnitudeSum;
        stepper_->step(point_, sums, {}, step.index, changes);
        step.prediction = batch.figures().figures();
        step.gradient = slopes.finishWideRange();
        step.perturbation = ball_.finish(changes);
    }

    AttackScores score(const JobContext &one, Victim &victim) const {
        const Ball around(victim.views(), settings_);
        const Tensors pixels = victim.cleanPixels();
        AttackScores scores{victim.predict(pixels, 0)};
        apply(pixels, victim);
        const PerturbationSize size = around.sizeOf(pixels, one.job.frame);
        scores.attacked = victim.predict(pixels, 0);
        scores.attacked.setSize(size);
        around.becomeNoise(pixels, size);
        scores.noise = victim.predict(pixels, 0);
        scores.noise.setSize(around.sizeOf(pixels, one.job.frame));
        return scores;
    }

    void scoreHeldOut(Step &step) {
        walk_.requireSomeFrame();
        std::optional<AttackScores> scores;
        const FrameScore frame =
            walk_.visit(heldOut_.at(static_cast<size_t>(step.index - settings_.steps)), settings_, 1,
                        [&](const JobContext &one, Victim &victim) { scores = score(one, victim); });
        record(scores, frame, step, walk_.state.curve.front());
    }

    void finish(bool isWhole) {
        Result result{.roundsUpFrom = ball_.roundsUpFrom(point_), .curve = walk_.state.curve};
        if (isWhole) {
            compareWithNoise(result.curve.front(), context_.report);
            showOnOwnFrame(result);
        }
        result.values = toArray<float>(overAllViews(frame_, views_, ball_.perturbation(point_)));
        context_.report(result);
    }

    void showOnOwnFrame(Result &result) try {
        walk_.visitShownFrame([&](const JobContext &one, Victim &victim) {
            const AttackScores scores = score(one, victim);
            context_.report(CleanPass{scores.clean.prediction});
            context_.report(NoisePass{scores.noise.prediction.figuresByClass()});
            result.prediction = scores.attacked.prediction;
        });
    } catch (const BadInput &) { // NOLINT(bugprone-empty-catch): the perturbation stands without it.
    }

    const JobContext &context_;
    const Frame &frame_;
    const DataSet &set_;
    const AttackSettings &settings_;
    Walk walk_;
    std::vector<SelectedView> views_;
    Ball ball_;
    std::vector<SampleState> states_;
    std::unique_ptr<Stepper> stepper_;
    Tensors point_;
    std::vector<int> training_;
    std::vector<int> heldOut_;
};

} // namespace

void trainUniversal(const JobContext &context, const DataSet &set) { Universal(context, set).run(); }

} // namespace blindspot
