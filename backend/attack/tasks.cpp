#include "attack/tasks.h"

#include "attack/ascent.h"
#include "core/errors.h"
#include "engine/kernels/filter.h"

namespace blindspot {
namespace {

void repeatGradient(const JobContext &context, Victim &victim) {
    const Tensors pixels = victim.cleanPixels();
    Tensors gradients;
    for (int index = 0; index < context.job.spec.repeat; ++index) {
        const double start = context.seconds();
        Step step{.index = index};
        gradients.clear();
        gradients = victim.gradient(pixels, 0, step);
        step.endedAt = context.seconds();
        step.seconds = step.endedAt - start;
        if (index == 0)
            context.report(CleanPass{step.prediction});
        context.report(step);
    }
    context.report(Result{victim.overAllViews([&](size_t index) { return gradients[index]; }), {}});
}

/// The signs of the gradient at the clean frame, one tensor of bytes for each selected view.
Tensors gradientSigns(Victim &victim) {
    Step ignored;
    Tensors signs = victim.gradient(victim.cleanPixels(), 0, ignored);
    for (at::Tensor &view : signs)
        view = view.sign().to(at::kChar);
    return signs;
}

struct Float32Pass {
    Tensors signs; ///< None if float32 does not fit the budget, which may be why bfloat16 was chosen.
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
                               "float32 does not fit the budget, so bfloat16's gradient is not compared with it."});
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

} // namespace

void runTask(const JobContext &context) {
    const JobSpec &spec = context.job.spec;
    // Loading comes before there is a plan. Better that it fails than that the system kills the worker.
    context.device.enforceBudget(std::max(spec.budgetBytes.value_or(0), context.device.defaultBudgetBytes()));
    const std::optional<Checkpoint> &start = context.job.start;
    const bool isPastRestarts = start && (start->isPerturbation || start->steps > spec.ownStepCount());
    const bool differentiatesInBfloat16 = spec.precision == Precision::Bfloat16 && spec.task != Task::Predict;
    Float32Pass exact = differentiatesInBfloat16 && !start ? float32Pass(context) : Float32Pass();
    // Restarts keep the best pixels so far beside the current ones.
    Victim victim(context, {.precision = spec.precision,
                            .pixelCopies = spec.attack.restarts > 1 && !isPastRestarts ? 2 : 1,
                            .earlierPeakBytes = exact.plannedPeakBytes});
    if (differentiatesInBfloat16 && context.device.torchDevice().is_cpu() && !cpuConvolvesBfloat16())
        context.report(
            Warning{"bfloat16-slow", "This processor has no instructions for bfloat16, so float32 is much faster."});
    if (spec.task == Task::Plan || context.job.isOneOfMany)
        context.report(victim.breakdown());
    if (spec.task == Task::Plan)
        return;
    victim.prepare();
    if (!exact.signs.empty())
        compareSigns(context, victim, std::exchange(exact.signs, {}));
    if (spec.task == Task::Attack)
        attack(context, victim);
    else if (spec.task == Task::Gradient)
        repeatGradient(context, victim);
    else
        context.report(CleanPass{victim.predict(victim.cleanPixels(), 0)});
}

} // namespace blindspot
