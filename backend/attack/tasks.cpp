#include "attack/tasks.h"

#include "attack/pgd.h"
#include "attack/tensor_array.h"
#include "core/errors.h"
#include "engine/kernels/filter.h"

#include <ATen/ops/zeros.h>

#include <chrono>

namespace blindspot {
namespace {

using Clock = std::chrono::steady_clock;

double secondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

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
        const Clock::time_point start = Clock::now();
        Step step{.index = index};
        gradients.clear();
        gradients = victim.gradient(pixels, 0, step);
        step.seconds = secondsSince(start);
        if (index == 0)
            context.report(CleanPass{step.prediction});
        context.report(step);
    }
    context.report(Result{overAllViews(context.job.frame, victim, [&](size_t index) { return gradients[index]; }), {}});
}

/// One start of PGD.
void climb(const JobContext &context, Victim &victim, Tensors &pixels, int restart) {
    const AttackSettings &settings = context.job.spec.attack;
    const Frame &frame = context.job.frame;
    for (size_t view = 0; view < pixels.size() && settings.randomStart; ++view)
        startRandomly(pixels[view], victim.views()[view], settings, restart);
    for (int index = restart * settings.steps; index < (restart + 1) * settings.steps; ++index) {
        const Clock::time_point start = Clock::now();
        Step step{.index = index};
        const Tensors gradients = victim.gradient(pixels, index + 1, step);
        const HeatmapBuilder heatmap(frame.cameras.size(), frame.height(), frame.width());
        for (size_t view = 0; view < pixels.size(); ++view)
            stepUp(pixels[view], gradients[view], victim.views()[view], settings, heatmap);
        step.perturbation = heatmap.finish(settings.eps);
        step.seconds = secondsSince(start);
        context.report(step);
    }
}

void attack(const JobContext &context, Victim &victim) {
    const AttackSettings &settings = context.job.spec.attack;
    Tensors pixels = victim.cleanPixels();
    context.report(CleanPass{victim.predict(pixels, 0)});

    Tensors kept = pixels; // Until a start has ended, the one under way.
    std::optional<Prediction> best;
    const auto reportKept = [&] {
        pixels.clear();
        const auto perturbation = [&](size_t view) {
            return perturbationOf(kept[view], victim.views()[view], settings.eps);
        };
        context.report(Result{overAllViews(context.job.frame, victim, perturbation), best});
    };
    try {
        for (int restart = 0; restart < settings.restarts; ++restart) {
            if (restart > 0) {
                pixels.clear();
                pixels = victim.cleanPixels();
            }
            climb(context, victim, pixels, restart);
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
        Victim victim({context.job, context.device, [](const Event &) {}, context.checkStop}, {.prefersLeanest = true});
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

/// Restarts keep the best pixels so far beside the current ones.
int64_t bytesForRestarts(const Job &job) {
    const auto selected = std::ranges::count_if(job.frame.cameras,
                                                [&](const auto &camera) { return job.spec.selection.touches(camera); });
    return job.spec.attack.restarts > 1 ? selected * 3 * job.frame.height() * job.frame.width() * int64_t{sizeof(float)}
                                        : 0;
}

} // namespace

void runTask(const JobContext &context) {
    const JobSpec &spec = context.job.spec;
    // Loading comes before there is a plan. Better that it fails than that the system kills the worker.
    context.device.enforceBudget(std::max(spec.budgetBytes.value_or(0), context.device.defaultBudgetBytes()));
    const bool differentiatesInBfloat16 = spec.precision == Precision::Bfloat16 && spec.task != Task::Predict;
    Float32Pass exact = differentiatesInBfloat16 ? float32Pass(context) : Float32Pass();
    Victim victim(context, {spec.precision, bytesForRestarts(context.job), exact.plannedPeakBytes});
    if (differentiatesInBfloat16 && context.device.torchDevice().is_cpu() && !cpuConvolvesBfloat16())
        context.report(
            Warning{"bfloat16-slow", "This processor has no instructions for bfloat16, so float32 is much faster."});
    if (spec.task == Task::Plan) {
        context.report(victim.breakdown());
        return;
    }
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
