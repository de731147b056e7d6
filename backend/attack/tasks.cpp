#include "attack/tasks.h"

#include "attack/heatmap.h"
#include "attack/objective.h"
#include "attack/pgd.h"
#include "attack/soundness.h"
#include "attack/tensor_array.h"
#include "core/errors.h"
#include "core/text.h"
#include "engine/engine.h"
#include "engine/seed.h"
#include "graph/model.h"

#include <ATen/ops/zeros.h>

#include <chrono>

namespace blindspot {
namespace {

using Clock = std::chrono::steady_clock;

double secondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

Engine makeEngine(const Job &job, const Device &device, const EventSink &report, const StopCheck &checkStop) {
    const Frame &frame = job.frame;
    Graph graph =
        loadModel(job.spec.model, job.spec.card.input, {std::ssize(frame.cameras), frame.height(), frame.width()});
    for (const Warning &warning : inspectGraph(graph))
        report(warning);
    std::vector<bool> isViewSelected;
    for (const std::string &camera : frame.cameras)
        isViewSelected.push_back(job.spec.selection.touches(camera));
    return {std::move(graph), isViewSelected, {.device = device.torchDevice()}, checkStop};
}

class TaskRunner {
public:
    TaskRunner(const Job &job, Device &device, const EventSink &report, const StopCheck &checkStop)
        : spec_(job.spec), frame_(job.frame), device_(device), report_(report),
          engine_(makeEngine(job, device, report, checkStop)), objective_(scorableLabels(frame_, logits(), report)),
          views_(selectedViews(frame_, spec_.selection, device.torchDevice())), gradientCheck_(frame_.cameras, report) {
    }

    void run() {
        plan();
        if (spec_.task == Task::Plan)
            return;
        for (const SelectedView &view : views_)
            pixels_.push_back(toPixels(view.bytes, engine_.pixelType()));
        engine_.prepare(
            [&](size_t view) { return toPixels(viewBytes(frame_, view, device_.torchDevice()), engine_.pixelType()); });
        if (spec_.task == Task::Gradient) {
            repeatGradient();
            return;
        }
        report_(CleanPass{predict()});
        if (spec_.task == Task::Attack)
            attack();
    }

private:
    const Value &logits() const { return engine_.program().graph()[engine_.program().graph().output]; }

    void plan() {
        device_.trim();
        const Graph &graph = engine_.program().graph();
        const int64_t viewBytes = graph[graph.inputs.front()].bytes();
        const int64_t selectedBytes = viewBytes * std::ssize(views_);
        const int64_t classBytes = logits().elements() / logits().size(1) * int64_t{sizeof(int64_t)};
        budgetBytes_ = spec_.budgetBytes.value_or(device_.defaultBudgetBytes());
        engine_.makePlan({
            .budgetBytes = budgetBytes_,
            .fixedBytes = device_.use().totalBytes + device_.runtimeBytes() + selectedBytes + classBytes,
            .lossBytes = logits().bytes() + 2 * classBytes,
            .betweenStepsBytes =
                viewBytes * (std::ssize(frame_.cameras) + 3) + (spec_.task == Task::Gradient ? selectedBytes : 0),
        });
        device_.enforceBudget(budgetBytes_);
        reportPlan();
    }

    void reportPlan() const {
        report_(Planned{spec_.device, budgetBytes_, engine_.plan().peakBytes, engine_.plan().recomputedShare});
    }

    uint64_t seedOfPass(int pass) const {
        return deriveSeed(~static_cast<uint64_t>(spec_.attack.seed), static_cast<uint64_t>(pass));
    }

    Prediction predict() {
        Prediction prediction;
        engine_.predict(pixels_, seedOfPass(0), [&](const at::Tensor &logits) {
            prediction = objective_.evaluate(logits, nullptr);
            return at::Tensor();
        });
        return prediction;
    }

    /// Finite, and zero outside the selection. Fills in the step's prediction and gradient heatmap.
    Tensors gradient(Step &step, uint64_t seed) {
        Tensors gradients = gradientWithinMemory(seed, [&](const at::Tensor &logits) {
            at::Tensor lossGradient;
            step.prediction = objective_.evaluate(logits, &lossGradient);
            return lossGradient;
        });
        HeatmapBuilder heatmap(frame_.cameras.size(), frame_.height(), frame_.width());
        for (size_t index = 0; index < views_.size(); ++index) {
            gradients[index] = gradientCheck_.clean(gradients[index], views_[index]);
            heatmap.addLargest(views_[index].index, gradients[index]);
        }
        gradientCheck_.finishStep();
        step.gradient = heatmap.finishClipped();
        return gradients;
    }

    Tensors gradientWithinMemory(uint64_t seed, const OutputHandler &lossGradient) {
        while (true) {
            try {
                return engine_.gradient(pixels_, seed, lossGradient);
            } catch (const c10::OutOfMemoryError &error) {
                if (!engine_.tightenPlan())
                    throw;
                device_.trim();
                report_(Warning{"replanned", "Memory ran out (" + firstLine(error.msg()) +
                                                 "), so the job goes on with a plan of " +
                                                 formatBytes(engine_.plan().peakBytes) + " that recomputes more."});
                reportPlan();
            }
        }
    }

    void repeatGradient() {
        Tensors gradients;
        for (int index = 0; index < spec_.repeat; ++index) {
            const Clock::time_point start = Clock::now();
            Step step{.index = index};
            gradients.clear();
            gradients = gradient(step, seedOfPass(0));
            step.seconds = secondsSince(start);
            if (index == 0)
                report_(CleanPass{step.prediction});
            report_(step);
        }
        report_(Result{overAllViews([&](size_t index) { return gradients[index]; }), {}});
    }

    void attack() {
        const auto perturbation = [&](size_t index) {
            return perturbationOf(pixels_[index], views_[index], spec_.attack.eps);
        };
        if (spec_.attack.randomStart) {
            for (size_t index = 0; index < views_.size(); ++index)
                startRandomly(pixels_[index], views_[index], spec_.attack);
        }
        try {
            for (int index = 0; index < spec_.attack.steps; ++index) {
                const Clock::time_point start = Clock::now();
                Step step{.index = index};
                Tensors gradients = gradient(step, seedOfPass(index + 1));
                HeatmapBuilder heatmap(frame_.cameras.size(), frame_.height(), frame_.width());
                for (size_t view = 0; view < views_.size(); ++view) {
                    stepUp(pixels_[view], std::exchange(gradients[view], {}), views_[view], spec_.attack);
                    heatmap.addMean(views_[view].index, perturbation(view));
                }
                step.perturbation = heatmap.finish(spec_.attack.eps);
                step.seconds = secondsSince(start);
                report_(step);
            }
            const Prediction attacked = predict();
            report_(Result{overAllViews(perturbation), attacked});
        } catch (const Cancelled &) {
            report_(Result{overAllViews(perturbation), {}}); // The finished steps are worth keeping.
            throw;
        }
    }

    /// [views, 3, height, width], with zeros for the views that are not selected.
    Array<float> overAllViews(const std::function<at::Tensor(size_t)> &ofSelectedView) const {
        const at::Tensor all = at::zeros({std::ssize(frame_.cameras), 3, frame_.height(), frame_.width()});
        for (size_t index = 0; index < views_.size(); ++index)
            all[static_cast<int64_t>(views_[index].index)].copy_(ofSelectedView(index)[0]);
        return toArray<float>(all);
    }

    const JobSpec &spec_;
    const Frame &frame_;
    Device &device_;
    const EventSink &report_;
    Engine engine_;
    Objective objective_;
    std::vector<SelectedView> views_;
    GradientCheck gradientCheck_;
    Tensors pixels_;
    int64_t budgetBytes_ = 0;
};

} // namespace

void runTask(const Job &job, Device &device, const EventSink &report, const StopCheck &checkStop) {
    TaskRunner(job, device, report, checkStop).run();
}

} // namespace blindspot
