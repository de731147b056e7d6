#include "attack/tasks.h"

#include "attack/ascent.h"
#include "attack/check.h"
#include "attack/data_set/tasks.h"
#include "core/errors.h"
#include "engine/kernels/filter.h"
#include "graph/tensor_array.h"

namespace blindspot {
namespace {

void repeatGradient(const JobContext &context, Victim &victim) {
    const Tensors pixels = victim.cleanPixels();
    Tensors gradients;
    for (int index = 0; index < context.job.spec.repeat; ++index) {
        const double start = context.seconds();
        Step step{.index = index};
        gradients.clear();
        gradients = victim.gradient(pixels, {}, step).views;
        step.endedAt = context.seconds();
        step.seconds = step.endedAt - start;
        if (index == 0)
            context.report(CleanPass{step.prediction});
        context.report(step);
    }
    context.report(Result{
        toArray<float>(overAllViews(context.job.frame, victim.views(), [&](size_t index) { return gradients[index]; })),
        {}});
}

/// The signs of the gradient at the clean frame, one tensor of bytes for each selected view.
Tensors gradientSigns(Victim &victim) {
    Step ignored;
    Tensors signs = victim.gradient(victim.cleanPixels(), {}, ignored).views;
    for (at::Tensor &view : signs)
        view = view.sign().to(at::kChar);
    return signs;
}

struct Float32Pass {
    Tensors signs; ///< None if float32 does not fit the budget, which may be why another precision was chosen.
    int64_t plannedPeakBytes = 0;
};

/// It takes the leanest plan, so that it adds as little to the job's peak as it can.
Float32Pass float32Pass(const JobContext &context) {
    try {
        JobContext silent = context;
        silent.report = [](const Event &) {};
        Victim victim(silent, {.prefersLeanest = true});
        if (context.job.spec.task == Task::Plan)
            return {{}, victim.plannedPeakBytes()};
        victim.prepare();
        return {gradientSigns(victim), victim.plannedPeakBytes()};
    } catch (const OverBudget &) {
        context.report(Warning{"precision-unchecked",
                               "float32 does not fit the budget, so the inexact gradient is not compared with it."});
        return {};
    }
}

void compareSigns(const JobContext &context, Victim &victim, const Tensors &exact) {
    const Tensors signs = gradientSigns(victim);
    double agreeing = 0;
    double compared = 0;
    for (size_t view = 0; view < signs.size(); ++view) {
        agreeing += signs[view].mul(exact[view]).gt(0).sum().item<double>();
        compared += exact[view].count_nonzero().item<double>();
    }
    if (compared > 0)
        context.report(PrecisionCheck{agreeing / compared});
}

/// Of the selected pixels, or the weights. A data set's next frame counts as one.
int inputCopies(const Job &job) {
    constexpr int ForFiniteDifferences = 4;
    const JobSpec &spec = job.spec;
    if (spec.task == Task::Check)
        return ForFiniteDifferences;
    if (spec.task == Task::Gradient) // A mean is summed in double precision.
        return !spec.dataSet ? 1 : (spec.dataSet->vector.empty() ? 4 : 11);
    const bool isUniversal = spec.dataSet && spec.task != Task::Sweep;
    const int forWorstPoint = spec.attack.method == Method::Overlay || isUniversal ? 0 : 1;
    const int forDataSet = !spec.dataSet ? 0 : (spec.task == Task::Sweep ? 1 : 3);
    return 1 + spec.attack.memoryCopies() + forWorstPoint + forDataSet;
}

void runOnFrame(const JobContext &context, Victim &victim) {
    const JobSpec &spec = context.job.spec;
    if (spec.task == Task::Attack)
        attack(context, victim);
    else if (spec.task == Task::Gradient)
        repeatGradient(context, victim);
    else if (spec.task == Task::Check)
        check(context, victim);
    else
        context.report(CleanPass{victim.predict(victim.cleanPixels(), 0).prediction});
}

} // namespace

void runTask(const JobContext &context) {
    const JobSpec &spec = context.job.spec;
    const bool isInexact = spec.precision != Precision::Float32 && spec.task != Task::Predict;
    const bool isOnCpu = context.device.torchDevice().is_cpu();
    Float32Pass exact = isInexact && !context.job.start ? float32Pass(context) : Float32Pass();
    auto victim = std::make_unique<Victim>(context, Victim::Options{.precision = spec.precision,
                                                                    .inputCopies = inputCopies(context.job),
                                                                    .earlierPeakBytes = exact.plannedPeakBytes});
    if (isInexact && isOnCpu && spec.precision == Precision::Tf32)
        context.report(Warning{"tf32-unused", "Only GPUs have TF32, so the job runs in float32."});
    else if (isInexact && isOnCpu && !cpuConvolvesBfloat16())
        context.report(
            Warning{"bfloat16-slow", "This processor has no instructions for bfloat16, so float32 is much faster."});
    if (spec.task == Task::Plan || context.job.isOneOfMany)
        context.report(victim->breakdown());
    if (spec.task == Task::Plan)
        return;
    if (!spec.dataSet || !exact.signs.empty())
        victim->prepare();
    else
        victim->checkCalls();
    if (!exact.signs.empty())
        compareSigns(context, *victim, std::exchange(exact.signs, {}));
    if (!spec.dataSet) {
        runOnFrame(context, *victim);
        return;
    }
    victim.reset(); // Each frame has its own.
    runOnDataSet(context);
}

} // namespace blindspot
