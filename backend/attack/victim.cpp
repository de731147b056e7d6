#include "attack/victim.h"

#include "attack/pgd.h"
#include "attack/soundness.h"
#include "core/errors.h"
#include "core/text.h"
#include "engine/seed.h"
#include "graph/tensor_array.h"

#include <ATen/ops/zeros.h>

namespace blindspot {
namespace {

/// Lean plans, which hold many small tensors among large gaps, were measured to lose about 3%.
constexpr double SlackShare = 0.04;

} // namespace

Victim::Victim(JobContext context, const Options &options) try
    : context_(std::move(context)), spec_(context_.job.spec), frame_(context_.job.frame),
      budgetBytes_(context_.budgetBytes()), engine_(load(options.precision)),
      objective_(spec_, truthFor(frame_, spec_.card.output, logits().sizes, context_.report)),
      views_(selectedViews(frame_, spec_.selection, context_.device.torchDevice())) {
    plan(options);
} catch (const c10::OutOfMemoryError &) {
    throw OverBudget("The model's weights do not fit in the memory that is free, so no budget would do.");
}

Engine &Victim::load(Precision precision) {
    context_.model.makeRoomFor(context_.job, context_.device.torchDevice(), precision, budgetBytes_);
    Engine &engine = context_.model.engine(context_.job);
    for (const Warning &warning : context_.model.warnings())
        context_.report(warning);
    return engine;
}

const Value &Victim::logits() const { return engine_.program().graph()[engine_.program().graph().output]; }

void Victim::plan(const Options &options) {
    Device &device = context_.device;
    const Graph &graph = engine_.program().graph();
    const int64_t viewBytes = graph[graph.inputs.front()].bytes();
    const int64_t selectedBytes = viewBytes * std::ssize(views_);
    const int64_t classBytes = logits().elements() / logits().size(1) * int64_t{sizeof(int64_t)};
    const int64_t frameBytes = device.torchDevice().is_cpu() ? std::ssize(frame_.pixels.elements()) : 0;

    device.trim();
    const MemoryUse now = device.use();
    fixed_.weightBytes = now.tensorBytes - context_.model.preparedBytes();
    fixed_.pixelBytes = frameBytes + options.pixelCopies * selectedBytes + classBytes;
    fixed_.overheadBytes = context_.model.overheadBytes(now.totalBytes - now.tensorBytes - frameBytes,
                                                        device.runtimeBytes(engine_.program()));
    // Between steps come the gradients, or the result for all views, and a little to work them out in.
    const int64_t resultBytes =
        viewBytes * (std::ssize(frame_.cameras) + 1) + (spec_.task == Task::Gradient ? selectedBytes : viewBytes);
    engine_.makePlan({.budgetBytes = budgetBytes_,
                      .fixedBytes = fixed_.weightBytes + fixed_.pixelBytes + fixed_.overheadBytes,
                      .lossBytes = logits().bytes() + 2 * classBytes,
                      .betweenStepsBytes = spec_.task == Task::Predict ? 0 : resultBytes,
                      .peakSoFarBytes = std::max(device.peakBytes(), options.earlierPeakBytes),
                      .slackShare = SlackShare,
                      .prefersLeanest = options.prefersLeanest});
    reportPlan();
}

void Victim::reportPlan() const {
    context_.report(Planned{spec_.device, budgetBytes_, engine_.plan().peakBytes, engine_.plan().recomputedShare});
}

Breakdown Victim::breakdown() const {
    const Plan &plan = engine_.plan();
    Breakdown breakdown = fixed_;
    if (const std::optional<PlainAutograd> &plain = context_.model.plainAutograd()) {
        breakdown.modules = memoryByModule(*plain, engine_);
        breakdown.plainStepBytes = plain->stepBytes;
    }
    breakdown.cachedBytes = plan.cachedBytes;
    breakdown.stepBytes =
        plan.peakBytes - plan.cachedBytes - fixed_.weightBytes - fixed_.pixelBytes - fixed_.overheadBytes;
    const at::ScalarType type = spec_.precision == Precision::Bfloat16 ? at::kBFloat16 : engine_.pixelType();
    if (spec_.task == Task::Plan) // Measuring takes memory that no plan allows for.
        breakdown.stepSeconds = context_.model.speed(type).secondsFor(plan.step.forecast.work);
    return breakdown;
}

Tensors Victim::cleanPixels() const {
    Tensors pixels;
    for (const SelectedView &view : views_)
        pixels.push_back(toPixels(view.bytes, engine_.pixelType()));
    return pixels;
}

Array<float> Victim::overAllViews(const std::function<at::Tensor(size_t)> &ofSelectedView) const {
    const at::Tensor all = at::zeros({std::ssize(frame_.cameras), 3, frame_.height(), frame_.width()});
    for (size_t index = 0; index < views_.size(); ++index)
        all[static_cast<int64_t>(views_[index].index)].copy_(ofSelectedView(index)[0]);
    return toArray<float>(all);
}

void Victim::prepare() {
    context_.device.enforceBudget(budgetBytes_);
    context_.model.prepare(frame_);
}

uint64_t Victim::seedOf(int pass) const {
    return deriveSeed(~static_cast<uint64_t>(spec_.attack.seed), static_cast<uint64_t>(pass));
}

Prediction Victim::predict(const Tensors &pixels, int pass) {
    Prediction prediction;
    engine_.predict(pixels, seedOf(pass), [&](const at::Tensor &logits) {
        prediction = objective_.evaluate(logits, nullptr);
        return at::Tensor();
    });
    return prediction;
}

Tensors Victim::gradient(const Tensors &pixels, int pass, Step &step) {
    Tensors gradients = gradientWithinMemory(pixels, seedOf(pass), [&](const at::Tensor &logits) {
        at::Tensor lossGradient;
        step.prediction = objective_.evaluate(logits, &lossGradient);
        return lossGradient;
    });
    const HeatmapBuilder heatmap(frame_.cameras.size(), frame_.height(), frame_.width());
    step.gradientByView.assign(frame_.cameras.size(), 0);
    int64_t nonFinite = 0;
    std::vector<std::string> blindCameras;
    for (size_t index = 0; index < views_.size(); ++index) {
        const Screening screening = screenGradient(gradients[index], views_[index], heatmap);
        nonFinite += screening.nonFinite;
        step.gradientByView[views_[index].index] = screening.magnitudeSum;
        if (!hasTakenGradient_ && screening.magnitudeSum == 0)
            blindCameras.push_back(frame_.cameras[views_[index].index]);
    }
    hasTakenGradient_ = true;
    if (nonFinite > 0 && !std::exchange(hasWarnedOfNonFinite_, true))
        context_.report(nonFiniteGradientWarning(nonFinite));
    if (!blindCameras.empty())
        context_.report(zeroGradientWarning(blindCameras));
    step.gradient = heatmap.finishWideRange();
    return gradients;
}

Tensors Victim::gradientWithinMemory(const Tensors &pixels, uint64_t seed, const OutputHandler &lossGradient) {
    while (true) {
        try {
            return engine_.gradient(pixels, seed, lossGradient);
        } catch (const c10::OutOfMemoryError &error) {
            if (!engine_.tightenPlan())
                throw;
            context_.device.trim();
            context_.report(Warning{"replanned", "Memory ran out (" + firstLine(error.msg()) +
                                                     "), so the job goes on with a plan of " +
                                                     formatBytes(engine_.plan().peakBytes) + " that recomputes more."});
            reportPlan();
        }
    }
}

} // namespace blindspot
