#include "attack/perturbations/patch_layers.h"
#include "attack/pixels.h"
#include "attack/tasks/frame_loop.h"
#include "attack/tasks/frame_split.h"
#include "attack/tasks/tasks.h"
#include "core/errors.h"
#include "graph/tensor_array.h"
#include "protocol/verdicts.h"

#include <ATen/ATen.h>

namespace blindspot {
namespace {

/// The gradient of the sum of neighbours' absolute differences, from -1 to 1.
at::Tensor roughnessGradient(const at::Tensor &texture) {
    const at::Tensor sum = at::zeros_like(texture);
    for (const int64_t axis : {2, 3}) {
        const int64_t pairs = texture.size(axis) - 1;
        const at::Tensor signs = texture.narrow(axis, 1, pairs).sub(texture.narrow(axis, 0, pairs)).sign_();
        sum.narrow(axis, 1, pairs).add_(signs);
        sum.narrow(axis, 0, pairs).sub_(signs);
    }
    return sum.div_(4);
}

/// That of each texel's distance to the nearest printable colour: one whose channels are each 0.1, 0.5 or 0.9.
at::Tensor unprintabilityGradient(const at::Tensor &texture) {
    constexpr double Gap = 0.4;
    const at::Tensor nearest = texture.sub(0.5).div_(Gap).round_().clamp_(-1, 1).mul_(Gap).add_(0.5);
    const at::Tensor away = texture.sub(nearest);
    return away.div_(away.square().sum(1, /*keepdim=*/true).add_(1e-6).sqrt_());
}

class PatchTraining {
public:
    PatchTraining(const task::Universal &task, const PatchSpec &patch, const JobContext &context)
        : context_(context), spec_(context.job.spec), patch_(patch), batchSize_(task.batch), frames_(context),
          split_(task, spec_.attack.seed),
          texture_(randomTexture({1, 3, patch.textureSize().height, patch.textureSize().width}, spec_.attack.seed, 1)
                       .to(context.device.torchDevice())),
          mean_(at::zeros_like(texture_)), square_(at::zeros_like(texture_)) {
        frames_.state.curve.resize(1, {spec_.attack.eps});
    }

    void run() {
        frames_.run(
            NamedTensors().add(TextureName, {texture_, mean_, square_}, {}),
            [this](Step &step) { step.index < spec_.attack.steps ? train(step) : scoreHeldOut(step); },
            [this](bool isWhole) { finish(isWhole); });
    }

private:
    void train(Step &step) {
        const at::Tensor sum = at::zeros_like(texture_);
        Tally batch;
        for (int place = 0; place < batchSize_; ++place) {
            const int64_t draw = int64_t{step.index} * batchSize_ + place;
            frames_.visit(
                split_.trainingFrame(draw), spec_.attack, 1, [&](const JobContext &one, Objective &objective) {
                    const Tensors pixels = objective.cleanPixels();
                    objective.predict(pixels, 0);
                    const PatchLayers layers(one.job, objective.views(), texture_, static_cast<uint64_t>(draw));
                    layers.lay(pixels, texture_);
                    Step ofFrame;
                    const auto [gradient, score] =
                        objective.gradient(pixels, {step.index + 1, 1.0 * step.index / spec_.attack.steps}, ofFrame);
                    sum.add_(layers.pullBack(gradient, texture_), score.tally[total::LossCells]);
                    batch += score.tally;
                });
        }
        // A loss may have any scale, so the two terms are weighed against its mean slope.
        sum.div_(sum.abs().mean().clamp_min_(1e-30))
            .sub_(roughnessGradient(texture_), patch_.smoothness)
            .sub_(unprintabilityGradient(texture_), patch_.printability);
        stepByAdam(sum, step.index);
        step.prediction = predictionOf(batch).withoutArrays();
    }

    /// Kingma and Ba, 2015, with a rate that falls to nothing.
    void stepByAdam(const at::Tensor &gradient, int taken) const {
        constexpr double MeanKept = 0.9;
        constexpr double SquareKept = 0.999;
        mean_.lerp_(gradient, 1 - MeanKept);
        square_.lerp_(gradient.square(), 1 - SquareKept);
        const double rate = spec_.attack.stepSize * (1 - 1.0 * taken / spec_.attack.steps);
        const at::Tensor spread = square_.div(1 - std::pow(SquareKept, taken + 1)).sqrt_().add_(1e-8);
        texture_.addcdiv_(mean_, spread, rate / (1 - std::pow(MeanKept, taken + 1))).clamp_(0, 1);
    }

    /// As its PNG has it.
    NamedArray exported() const {
        const at::Tensor levels = divideLevels(texture_[0].mul(255).round_());
        return {TextureName, toArray<float>(levels.flatten()), levels.sizes().vec()};
    }

    /// The job that lays the texture on a frame, as a user's would.
    Job laying(const Job &ofFrame, double variation) const {
        Job job{.spec = ofFrame.spec.layingPatch(),
                .frame = ofFrame.frame,
                .purpose = Purpose::Score,
                .given = {exported()}};
        job.spec.patch = patch_;
        job.spec.patch->variation = variation;
        return job;
    }

    AttackScores score(const JobContext &one, Objective &objective, double variation) const {
        const Job job = laying(one.job, variation);
        return runAttack({job, one.device, one.model, one.report, one.seconds}, objective);
    }

    void scoreHeldOut(Step &step) {
        frames_.requireSomeFrame();
        std::optional<AttackScores> scores;
        const FrameScore frame = frames_.visit(
            split_.heldOut.at(static_cast<size_t>(step.index - spec_.attack.steps)), spec_.attack, 1,
            [&](const JobContext &one, Objective &objective) { scores = score(one, objective, patch_.variation); });
        frames_.state.curve.front() += recordFrame(step, frame, scores);
    }

    void finish(bool isWhole) {
        const Job shown = laying(context_.job, 0);
        Result result{.curve = frames_.state.curve, .arrays = shown.given, .cameras = shown.frame.cameras};
        if (isWhole) {
            compareWithNoise(spec_, result.curve.front(), context_.report);
            frames_.scoreShownFrame(
                result, [this](const JobContext &one, Objective &objective) { return score(one, objective, 0); });
        }
        const std::vector<SelectedView> views =
            selectedViews(shown.frame, spec_.selection, context_.device.torchDevice());
        const std::unique_ptr<Perturbation> laid = makePerturbation(shown, views);
        const Tensors pixels = laid->identity(at::kFloat);
        laid->start(pixels, 0);
        result.values = toArray<float>(overAllViews(shown.frame, views, laid->difference(pixels)));
        context_.report(result);
    }

    const JobContext &context_;
    const JobSpec &spec_;
    const PatchSpec &patch_;
    int batchSize_;
    FrameLoop frames_;
    FrameSplit split_;
    at::Tensor texture_;
    at::Tensor mean_;
    at::Tensor square_;
};

} // namespace

void trainPatch(const task::Universal &task, const PatchSpec &patch, const JobContext &context) {
    PatchTraining(task, patch, context).run();
}

} // namespace blindspot
