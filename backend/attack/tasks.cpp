#include "attack/tasks.h"

#include "attack/pgd.h"
#include "attack/tensor_array.h"
#include "core/errors.h"
#include "engine/kernels/filter.h"

#include <ATen/ops/zeros.h>

namespace blindspot {
namespace {

/// [views, 3, height, width], with zeros for the views that are not selected.
Array<float> overAllViews(const Frame &frame, const Victim &victim,
                          const std::function<at::Tensor(size_t)> &ofSelectedView) {
    const at::Tensor all = at::zeros({std::ssize(frame.cameras), 3, frame.height(), frame.width()});
    for (size_t index = 0; index < victim.views().size(); ++index)
        all[static_cast<int64_t>(victim.views()[index].index)].copy_(ofSelectedView(index)[0]);
    return toArray<float>(all);
}

void repeatGradient(const JobContext &context, Victim &victim) {
    const Tensors pixels = victim.cleanPixels();
    Tensors gradients;
    for (int index = 0; index < context.job.spec.repeat; ++index) {
        const double start = context.seconds();
        Step step{.index = index};
        gradients.clear();
        gradients = victim.gradient(pixels, 0, step);
        step.seconds = context.seconds() - start;
        if (index == 0)
            context.report(CleanPass{step.prediction});
        context.report(step);
    }
    context.report(Result{overAllViews(context.job.frame, victim, [&](size_t index) { return gradients[index]; }), {}});
}

/// PGD from wherever the pixels are.
void climb(const JobContext &context, Victim &victim, Tensors &pixels, int firstStep, int steps) {
    const AttackSettings &settings = context.job.spec.attack;
    const Frame &frame = context.job.frame;
    for (int index = firstStep; index < firstStep + steps; ++index) {
        const double start = context.seconds();
        Step step{.index = index};
        const Tensors gradients = victim.gradient(pixels, index + 1, step);
        const HeatmapBuilder heatmap(frame.cameras.size(), frame.height(), frame.width());
        for (size_t view = 0; view < pixels.size(); ++view)
            stepUp(pixels[view], gradients[view], victim.views()[view], settings, heatmap);
        step.perturbation = heatmap.finish(settings.eps);
        step.seconds = context.seconds() - start;
        context.report(step);
    }
}

void reportResult(const JobContext &context, const Victim &victim, const Tensors &pixels,
                  const std::optional<Prediction> &prediction) {
    const auto perturbation = [&](size_t view) {
        return perturbationOf(pixels[view], victim.views()[view], context.job.spec.attack.eps);
    };
    context.report(Result{overAllViews(context.job.frame, victim, perturbation), prediction});
}

void attack(const JobContext &context, Victim &victim) {
    const AttackSettings &settings = context.job.spec.attack;
    Tensors pixels = victim.cleanPixels();
    context.report(CleanPass{victim.predict(pixels, 0)});

    Tensors kept = pixels; // Until a start has ended, the one under way.
    std::optional<Prediction> best;
    const auto reportKept = [&] {
        pixels.clear();
        reportResult(context, victim, kept, best);
    };
    try {
        for (int restart = 0; restart < settings.restarts; ++restart) {
            if (restart > 0) {
                pixels.clear();
                pixels = victim.cleanPixels();
            }
            for (size_t view = 0; view < pixels.size() && settings.randomStart; ++view)
                startRandomly(pixels[view], victim.views()[view], settings, restart);
            climb(context, victim, pixels, restart * settings.steps, settings.steps);
            if (const Prediction reached = victim.predict(pixels, 0); !best || reached.loss > best->loss) {
                best = reached;
                kept = pixels;
            }
        }
    } catch (const Cancelled &) {
        reportKept(); // The finished steps are worth keeping.
        throw;
    }
    reportKept();
}

void continueAttack(const JobContext &context, Victim &victim) {
    const Frame &frame = context.job.frame;
    const Array<float> &start = context.job.start;
    const Continuation &more = context.job.spec.continuations.back();
    if (start.shape() != Shape{std::ssize(frame.cameras), 3, frame.height(), frame.width()})
        throw BadInput("The run has no perturbation of its frame to continue from.");
    Tensors pixels = victim.cleanPixels();
    context.report(CleanPass{victim.predict(pixels, 0)});
    for (size_t index = 0; index < pixels.size(); ++index) {
        const SelectedView &view = victim.views()[index];
        startFrom(pixels[index], view, start.slice(view.index), context.job.spec.attack.eps);
    }
    try {
        climb(context, victim, pixels, more.firstStep, more.steps);
        reportResult(context, victim, pixels, victim.predict(pixels, 0));
    } catch (const Cancelled &) {
        reportResult(context, victim, pixels, {});
        throw;
    }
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
    const bool isContinued = !spec.continuations.empty();
    const bool differentiatesInBfloat16 = spec.precision == Precision::Bfloat16 && spec.task != Task::Predict;
    Float32Pass exact = differentiatesInBfloat16 && !isContinued ? float32Pass(context) : Float32Pass();
    // Restarts keep the best pixels so far beside the current ones.
    Victim victim(context, {.precision = spec.precision,
                            .pixelCopies = spec.attack.restarts > 1 && !isContinued ? 2 : 1,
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
    if (isContinued)
        continueAttack(context, victim);
    else if (spec.task == Task::Attack)
        attack(context, victim);
    else if (spec.task == Task::Gradient)
        repeatGradient(context, victim);
    else
        context.report(CleanPass{victim.predict(victim.cleanPixels(), 0)});
}

} // namespace blindspot
