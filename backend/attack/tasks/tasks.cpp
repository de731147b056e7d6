#include "attack/tasks/tasks.h"

#include "attack/loop/attack_loop.h"
#include "attack/model/live_model.h"
#include "attack/tasks/history.h"
#include "attack/tasks/other_models.h"
#include "core/errors.h"
#include "core/model_name.h"
#include "engine/kernels/filter.h"
#include "graph/model.h"
#include "graph/tensor_array.h"

namespace blindspot {
namespace {

/// The signs of the gradient at the clean frame, one tensor of bytes for each selected view.
Tensors gradientSigns(Objective &objective) {
    Step ignored;
    Tensors signs = objective.gradient(objective.cleanPixels(), {}, ignored).views;
    for (at::Tensor &view : signs)
        view = view.sign().to(at::kChar);
    return signs;
}

struct Float32Pass {
    Tensors signs; ///< None if float32 does not fit the budget, which may be why another precision was chosen.
    int64_t plannedPeakBytes = 0;
};

/// Takes the leanest plan, to add as little as possible to the job's peak.
Float32Pass float32Pass(const JobContext &context) {
    try {
        JobContext silent = context;
        silent.report = [](const Event &) {};
        Objective objective(silent, {.prefersLeanest = true});
        if (context.job.spec.is<task::Plan>())
            return {{}, objective.model().plannedPeakBytes()};
        objective.model().prepare();
        return {gradientSigns(objective), objective.model().plannedPeakBytes()};
    } catch (const OverBudget &) {
        context.report(Warning{"precision-unchecked",
                               "float32 does not fit the budget, so the inexact gradient is not compared with it."});
        return {};
    }
}

void compareSigns(const JobContext &context, Objective &objective, const Tensors &exact) {
    const Tensors signs = gradientSigns(objective);
    double agreeing = 0;
    double compared = 0;
    for (size_t view = 0; view < signs.size(); ++view) {
        agreeing += signs[view].mul(exact[view]).gt(0).sum().item<double>();
        compared += exact[view].count_nonzero().item<double>();
    }
    if (compared > 0)
        context.report(PrecisionCheck{agreeing / compared});
}

/// How many copies of the selected pixels, or of the weights, the task holds. A data set's next frame counts as one.
int inputCopies(const JobSpec &spec) {
    constexpr int ForFiniteDifferences = 4;
    if (spec.is<task::Check>())
        return ForFiniteDifferences;
    if (const auto *mean = spec.as<task::MeanGradient>()) // It is summed in double precision.
        return mean->vector.empty() ? 4 : 11;
    if (spec.is<task::Universal>())
        return 4 + infoOf(spec.attack.method).stateImages;
    return spec.is<task::Gradient>() ? 1 : attackCopies(spec.attack) + (spec.is<task::Sweep>() ? 1 : 0);
}

void attackAndTransfer(const JobContext &context, std::unique_ptr<Objective> objective) {
    OtherModels others(context);
    others.attack(context, *objective, {});
    objective.reset();
    if (const JobSpec &spec = context.job.spec; !spec.transfers.empty() && context.job.purpose != Purpose::Rebuild)
        context.report(Transferred{others.score(spec.frame, spec.attack.eps)});
}

FoundOutputs outputsOf(const JobContext &context) {
    const JobSpec &spec = context.job.spec;
    return {isLiveModel(spec.model) ? listLiveOutputs(context) : listOutputs(spec.model, spec.card, context.job.frame)};
}

void warnOfPrecisionOnCpu(const JobContext &context) {
    if (!context.device.torchDevice().is_cpu())
        return;
    if (context.job.spec.precision == Precision::Tf32)
        context.report(Warning{"tf32-unused", "Only GPUs have TF32, so the job runs in float32."});
    else if (!cpuConvolvesBfloat16())
        context.report(
            Warning{"bfloat16-slow", "This processor has no instructions for bfloat16, so float32 is much faster."});
}

} // namespace

void runOnFrame(const task::Predict & /*task*/, const JobContext &context, Objective &objective) {
    context.report(CleanPass{objective.predict(objective.cleanPixels(), 0).prediction});
}

void runOnFrame(const task::Gradient &task, const JobContext &context, Objective &objective) {
    const Tensors pixels = objective.cleanPixels();
    Tensors gradients;
    for (int index = 0; index < task.repeat; ++index) {
        const double start = context.seconds();
        Step step{.index = index};
        gradients.clear();
        gradients = objective.gradient(pixels, {}, step).views;
        step.endedAt = context.seconds();
        step.seconds = step.endedAt - start;
        if (index == 0)
            context.report(CleanPass{step.prediction});
        context.report(step);
    }
    const Frame &frame = context.job.frame;
    const at::Tensor all = overAllViews(frame, objective.views(), [&](size_t index) { return gradients[index]; });
    context.report(Result{.values = toArray<float>(all), .cameras = frame.cameras});
}

void runTask(JobContext context) {
    const JobSpec &spec = context.job.spec;
    if (spec.is<task::ListOutputs>()) {
        context.report(outputsOf(context));
        return;
    }
    OtherModels(context).check();
    const bool isInexact = spec.precision != Precision::Float32 && !spec.is<task::Predict>();
    const bool checksPrecision = isInexact && !context.job.start;
    context.past = pastOfOwnFrame(context, spec.is<task::Plan>() || (spec.isOnDataSet() && !checksPrecision));
    if (context.job.purpose == Purpose::Trace) {
        traceActivations(context);
        return;
    }
    if (spec.search && !context.job.repeatedTrials.empty())
        repeatTrials(context, *spec.search);
    Float32Pass exact = checksPrecision ? float32Pass(context) : Float32Pass();
    auto objective = std::make_unique<Objective>(
        context, Model::Options{.precision = spec.precision, .earlierPeakBytes = exact.plannedPeakBytes},
        inputCopies(spec));
    if (isInexact)
        warnOfPrecisionOnCpu(context);
    if (spec.is<task::Plan>() || context.job.isOneOfMany)
        context.report(objective->breakdown());
    if (spec.is<task::Plan>())
        return;
    if (!spec.isOnDataSet() || !exact.signs.empty())
        objective->model().prepare();
    else
        objective->model().verify();
    if (!exact.signs.empty())
        compareSigns(context, *objective, std::exchange(exact.signs, {}));
    if (spec.search && context.job.purpose == Purpose::Keep) {
        const bool isTiled = objective->model().breakdown().isTiled; // So that all trials round alike.
        objective.reset();
        runSearch(context, *spec.search, isTiled);
        return;
    }
    std::visit(
        [&]<class Kind>(const Kind &task) {
            if constexpr (requires { task.frames; }) {
                objective.reset(); // Each frame has its own.
                context.past.reset();
                runOnDataSet(task, context);
            } else if constexpr (std::is_same_v<Kind, task::Attack>) {
                attackAndTransfer(context, std::move(objective));
            } else if constexpr (!std::is_same_v<Kind, task::Plan> && !std::is_same_v<Kind, task::ListOutputs>) {
                runOnFrame(task, context, *objective);
            }
        },
        spec.task);
    objective.reset();
    if (context.job.tracesActivations)
        traceActivations(context);
}

} // namespace blindspot
