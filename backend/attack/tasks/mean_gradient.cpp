#include "attack/model/loaded_model.h"
#include "attack/model/soundness.h"
#include "attack/pixels.h"
#include "attack/tasks/curvature.h"
#include "attack/tasks/frame_loop.h"
#include "attack/tasks/tasks.h"
#include "core/errors.h"
#include "core/text.h"
#include "graph/tensor_array.h"

#include <ATen/ops/empty.h>

namespace blindspot {
namespace {

/// Each frame counts by the cells that its loss is a mean over, so the result is that of all frames as one batch.
class GradientSum {
public:
    GradientSum(const task::MeanGradient &task, const JobContext &context)
        : context_(context), job_(context.job), task_(task), frames_(context) {
        const at::TensorOptions doubles = at::device(context.device.torchDevice()).dtype(at::kDouble);
        if (task.isOfWeights) {
            for (const Weight &weight : context.model.engine(job_).program().graph().weights) {
                wholes_.push_back({weight.name, {}, weight.tensor.sizes().vec()});
                // In the order that checkpoints store, so that sending one copies nothing.
                const auto order =
                    weight.tensor.dim() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
                sums_.push_back(at::empty(weight.tensor.sizes(), doubles, order).zero_());
            }
        } else {
            views_ = selectedViews(job_.frame, job_.spec.selection, context.device.torchDevice());
            wholes_ = {{PixelsName, {}, job_.frame.planarShape()}};
            for (const SelectedView &view : views_)
                sums_.push_back(view.bytes.to(at::kDouble).zero_());
        }
        if (!task.vector.empty())
            readVector();
        frames_.state.curve.resize(1);
    }

    void run() {
        frames_.run(
            NamedTensors().add("sum", sums_, camerasOf(views_)).add("product_sum", productSums_, camerasOf(views_)),
            [this](Step &step) { addFrame(step); }, [this](bool /*isWhole*/) { finish(); });
    }

private:
    Tally &tally() { return frames_.state.curve.front().clean; }

    /// Arrays that the vector's file lacks count as zero.
    void readVector() {
        Tensors wholes(wholes_.size());
        for (const NamedArray &given : job_.given) {
            const auto found = std::ranges::find(wholes_, given.name, &NamedArray::name);
            const std::string subject = "The vector " + inQuotes(task_.vector) + " has " + inQuotes(given.name);
            if (found == wholes_.end())
                throw BadInput(subject + ", where the gradient has such names as " + inQuotes(wholes_[0].name) + ".");
            if (found->shape != given.shape)
                throw BadInput(subject + " as " + formatShape(given.shape) + ", not " + formatShape(found->shape) +
                               ".");
            wholes[static_cast<size_t>(found - wholes_.begin())] =
                toTensor(given.values).view(given.shape).to(context_.device.torchDevice());
        }
        for (size_t index = 0; index < sums_.size(); ++index) {
            productSums_.push_back(sums_[index].clone());
            if (task_.isOfWeights)
                vector_.push_back(wholes[index].defined() ? wholes[index] : sums_[index].new_zeros({}));
            else
                vector_.push_back(wholes[0][static_cast<int64_t>(views_[index].index)].mul(views_[index].mask));
        }
    }

    Tensors inputsOf(const Objective &objective) const {
        Tensors inputs = task_.isOfWeights ? Tensors() : objective.cleanPixels();
        for (const Weight &weight : objective.model().weights())
            inputs.push_back(weight.tensor);
        if (inputs.front().sizes() != sums_.front().sizes())
            throw BadInput("Its images have another size than the first frame's.");
        return inputs;
    }

    /// Returns how many values were not finite, and were left out.
    static int64_t addTo(const Tensors &sums, const Tensors &terms, double weight) {
        if (sums.empty())
            return 0;
        const at::Tensor all = sums.front().new_zeros({});
        for (const at::Tensor &term : terms)
            all.add_(term.sum());
        const bool isFinite = std::isfinite(all.item<double>());
        int64_t nonFinite = 0;
        for (size_t index = 0; index < sums.size(); ++index) {
            const at::Tensor &term = terms[index];
            nonFinite += isFinite ? 0 : term.numel() - term.isfinite().count_nonzero().item<int64_t>();
            sums[index].add_(isFinite ? term : term.nan_to_num(0, 0, 0), weight);
        }
        return nonFinite;
    }

    void addFrame(Step &step) {
        const auto add = [&](const JobContext &one, Objective &objective) {
            const Tensors inputs = inputsOf(objective);
            Step ofFrame;
            const auto [gradient, score] =
                task_.isOfWeights ? objective.rawGradient(inputs, {}) : objective.gradient(inputs, {}, ofFrame);
            const Tensors product =
                vector_.empty() ? Tensors() : hessianProduct(objective, inputs, vector_, job_.spec.loss.passes);
            const int64_t nonFinite = addTo(sums_, gradient, score.tally[total::LossCells]) +
                                      addTo(productSums_, product, score.tally[total::LossCells]);
            if (nonFinite > 0)
                one.report(nonFiniteGradientWarning(nonFinite, {}));
            tally() += score.tally;
            step.prediction = score.prediction.withoutArrays();
        };
        step.scored = frames_.visit(task_.frames.frameAt(step.index), job_.spec.attack, task_.isOfWeights ? 0 : 1, add);
        if (task_.isOfWeights)
            return;
        const HeatmapBuilder heatmap(job_.frame, context_.device.torchDevice());
        step.cameras = job_.frame.cameras;
        step.gradientByView.resize(job_.frame.cameras.size());
        for (size_t view = 0; view < views_.size(); ++view) {
            at::Tensor mean = meanOf(sums_[view]);
            step.gradientByView[views_[view].index] =
                screenGradients({&mean, 1}, {&views_[view], 1}, heatmap).front().magnitudeSum;
        }
        step.gradient = heatmap.finishWideRange();
    }

    at::Tensor meanOf(const at::Tensor &sum) {
        return sum.to(at::kFloat).div_(std::max(tally()[total::LossCells], 1.0));
    }

    at::Tensor meanOverAllViews(const Tensors &sums) {
        return overAllViews(job_.frame, views_,
                            [&](size_t view) { return meanOf(sums[view]).mul_(views_[view].mask); });
    }

    void finish() {
        Result result{.curve = frames_.state.curve, .cameras = job_.frame.cameras};
        const auto add = [&](const std::string &prefix, size_t index, const at::Tensor &mean) {
            result.arrays.push_back(
                {prefix + wholes_[index].name, toArray<float>(mean.flatten()), wholes_[index].shape});
        };
        for (size_t index = 0; index < sums_.size() && task_.isOfWeights; ++index) {
            const at::Tensor mean = meanOf(sums_[index]);
            add("", index, mean);
            result.weights.push_back({wholes_[index].name, mean.numel(), normOf(mean, 2)});
        }
        for (size_t index = 0; index < wholes_.size() && !vector_.empty(); ++index)
            add(ProductPrefix, index, task_.isOfWeights ? meanOf(productSums_[index]) : meanOverAllViews(productSums_));
        if (!task_.isOfWeights)
            result.values = toArray<float>(meanOverAllViews(sums_));
        context_.report(result);
    }

    const JobContext &context_;
    const Job &job_;
    const task::MeanGradient &task_;
    FrameLoop frames_;
    std::vector<NamedArray> wholes_; ///< The names and shapes of the result.
    std::vector<SelectedView> views_;
    Tensors sums_; ///< These three have a tensor for each weight, or each selected view.
    Tensors vector_;
    Tensors productSums_;
};

} // namespace

void runOnDataSet(const task::MeanGradient &task, const JobContext &context) { GradientSum(task, context).run(); }

} // namespace blindspot
