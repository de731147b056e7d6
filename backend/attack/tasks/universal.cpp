#include "attack/tasks/frame_loop.h"
#include "attack/tasks/frame_split.h"
#include "attack/tasks/tasks.h"
#include "core/errors.h"
#include "graph/tensor_array.h"
#include "protocol/verdicts.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randperm.h>
#include <ATen/ops/zeros_like.h>

namespace blindspot {
namespace {

/// The perturbation is held as an attacked grey frame, so that a single frame's perturbations and attacks serve it.
std::vector<SelectedView> greyViews(const JobContext &context) {
    std::vector<SelectedView> views =
        selectedViews(context.job.frame, context.job.spec.selection, context.device.torchDevice());
    for (SelectedView &view : views)
        view.bytes = at::zeros_like(view.bytes).fill_(128);
    return views;
}

class UniversalTraining {
public:
    UniversalTraining(const task::Universal &task, const JobContext &context)
        : context_(context), frame_(context.job.frame), batchSize_(task.batch), settings_(context.job.spec.attack),
          frames_(context), split_(task, settings_.seed), views_(greyViews(context)),
          shared_(makePerturbation(context.job, views_)), samples_{views_},
          attack_(makeAttack({*shared_, samples_, settings_})), point_(shared_->identity(at::kFloat)) {
        shared_->start(point_, 0);
        attack_->begin(point_);
        attack_->state.numbers = frames_.state.numbers;
        frames_.state.curve.resize(1, {settings_.eps});
    }

    void run() {
        const std::vector<std::string> cameras = shared_->cameras();
        frames_.run(
            NamedTensors().add(StateTensor::Parameters, point_, cameras).add(attack_->state, cameras),
            [this](Step &step) { step.index < settings_.steps ? train(step) : scoreHeldOut(step); },
            [this](bool isWhole) { finish(isWhole); });
    }

private:
    /// Returns the perturbation of that frame, whose parameters the pixels now are.
    std::unique_ptr<Perturbation> apply(const Tensors &pixels, const JobContext &one,
                                        const Objective &objective) const {
        if (!one.job.frame.hasRigOf(frame_))
            throw BadInput("Its images have another size than the perturbation.");
        std::unique_ptr<Perturbation> own = makePerturbation(one.job, objective.views());
        own->setDifference(pixels, shared_->difference(point_));
        return own;
    }

    void train(Step &step) {
        Tensors sums;
        for (const at::Tensor &pixels : point_)
            sums.push_back(at::zeros_like(pixels));
        Tally batch;
        const auto addGradient = [&](const JobContext &one, Objective &objective) {
            const Tensors pixels = objective.cleanPixels();
            objective.predict(pixels, 0);
            apply(pixels, one, objective);
            Step ofFrame;
            const auto [gradient, score] =
                objective.gradient(pixels, {step.index + 1, 1.0 * step.index / settings_.steps}, ofFrame);
            for (size_t view = 0; view < sums.size(); ++view)
                sums[view].add_(gradient[view], score.tally[total::LossCells]);
            batch += score.tally;
        };
        for (int place = 0; place < batchSize_; ++place)
            frames_.visit(split_.trainingFrame(int64_t{step.index} * batchSize_ + place), settings_, 1, addGradient);

        for (const at::Tensor &sum : sums)
            sum.div_(std::max(batch[total::LossCells], 1.0));
        recordGradients(sums, views_, frame_, context_.device.torchDevice(), step);
        const HeatmapBuilder changes(frame_, context_.device.torchDevice());
        attack_->step({point_, sums, {}, step.index, changes});
        frames_.state.numbers = attack_->state.numbers;
        step.prediction = predictionOf(batch).withoutArrays();
        step.perturbation = shared_->finish(changes);
    }

    AttackScores score(const JobContext &one, Objective &objective) const {
        const Tensors pixels = objective.cleanPixels();
        AttackScores scores{objective.predict(pixels, 0)};
        const std::unique_ptr<Perturbation> own = apply(pixels, one, objective);
        const PerturbationSize size = own->sizeOf(pixels);
        scores.attacked = objective.predict(pixels, 0);
        scores.attacked.setSize(size);
        own->becomeNoise(pixels, size);
        scores.noise = objective.predict(pixels, 0);
        scores.noise.setSize(own->sizeOf(pixels));
        return scores;
    }

    void scoreHeldOut(Step &step) {
        frames_.requireSomeFrame();
        std::optional<AttackScores> scores;
        const FrameScore frame =
            frames_.visit(split_.heldOut.at(static_cast<size_t>(step.index - settings_.steps)), settings_, 1,
                          [&](const JobContext &one, Objective &objective) { scores = score(one, objective); });
        frames_.state.curve.front() += recordFrame(step, frame, scores);
    }

    void finish(bool isWhole) {
        Result result{
            .roundsUpFrom = shared_->roundsUpFrom(point_), .curve = frames_.state.curve, .cameras = frame_.cameras};
        if (isWhole) {
            compareWithNoise(context_.job.spec, result.curve.front(), context_.report);
            frames_.scoreShownFrame(
                result, [this](const JobContext &one, Objective &objective) { return score(one, objective); });
        }
        result.values = toArray<float>(overAllViews(frame_, views_, shared_->difference(point_)));
        context_.report(result);
    }

    const JobContext &context_;
    const Frame &frame_;
    int batchSize_;
    const AttackSettings &settings_;
    FrameLoop frames_;
    FrameSplit split_;
    std::vector<SelectedView> views_;
    std::unique_ptr<Perturbation> shared_;
    Samples samples_;
    std::unique_ptr<Attack> attack_;
    Tensors point_;
};

} // namespace

void runOnDataSet(const task::Universal &task, const JobContext &context) {
    if (const std::optional<PatchSpec> &patch = context.job.spec.patch)
        trainPatch(task, *patch, context);
    else
        UniversalTraining(task, context).run();
}

} // namespace blindspot
