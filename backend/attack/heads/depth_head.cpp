#include "attack/heads/class_scores.h"
#include "attack/heads/depth_truth.h"
#include "core/errors.h"
#include "graph/tensor_array.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/where.h>
#include <torch/csrc/autograd/autograd.h>

namespace blindspot {
namespace {

/// A depth is right within this factor.
constexpr double RightWithin = 1.25;

/// For a map of depth in each view. Its loss is AbsRel or, if it is pushed, the mean logarithm of its ratio.
class DepthHead : public Head {
public:
    explicit DepthHead(const Setup &setup)
        : Head(setup), card_(setup.spec.card), push_(setup.spec.loss.push), aim_(setup.spec.aim),
          lidar_(lidarDepths(setup.frame, card_)) {
        const LossSettings &loss = setup.spec.loss;
        requireLossOfValues(loss, "depth");
        if (push_ == Push::Left || push_ == Push::Right)
            throw BadInput("A depth can be pushed farther or nearer, but not to a side.");
        if (push_ != Push::None && !hasScale() && !aim_)
            throw BadInput(
                "The card says that the depth has no scale, so only a part of it can be pushed; aim the loss.");
        if (loss.against == Reference::Truth && lidar_.empty())
            throw BadInput("The loss is against the true depth, but the frame has no lidar points in its views.");
        isAgainstLidar_ = !lidar_.empty() && (loss.against == Reference::Truth ||
                                              (loss.against == Reference::Auto && push_ == Push::None));
        for (size_t view = 0; view < setup.frame.ownViewCount(); ++view)
            images_.push_back(setup.frame.sizeOf(view));
    }

    Score evaluate(const Outputs &outputs, Outputs *gradients, double /*progress*/) override {
        const at::Tensor &values = outputs.at(Logits);
        if (clean_.empty())
            takeAsClean(values);
        Score score;
        countErrors(score.tally, values, clean_, total::ToCleanDepth);
        if (!lidar_.empty()) {
            countErrors(score.tally, values, lidar_, total::ToLidar);
            score.tally.totals[total::LabelledFrames] = 1;
        }
        score.tally.totals[total::FramesAgainstLabels] = isAgainstLidar_ ? 1 : 0;
        const at::Tensor drawn =
            inMetres(thinned(values.squeeze(1), score.prediction).to(at::kDouble)).mul(drawnScales_);
        score.prediction.values = toArray<float>(inRange(drawn));

        // A view at a time, so that autograd keeps little.
        const at::Tensor gradient = gradients != nullptr ? values.new_zeros(values.sizes()) : at::Tensor();
        const at::Tensor figures = values.new_zeros({2, values.size(0)}, at::kDouble);
        for (int64_t view = 0; view < std::ssize(aimed_); ++view) {
            if (!aimed_[static_cast<size_t>(view)].defined())
                continue;
            const at::AutoGradMode recording(gradients != nullptr);
            const at::Tensor map = mapOf(values, view).detach().requires_grad_(gradients != nullptr);
            const at::Tensor ratios = aimedRatios(map, view);
            const at::Tensor loss = lossOfRatios(ratios);
            figures.select(1, view).copy_(at::stack({loss.detach(), holdsOut(ratios.detach()).sum().to(at::kDouble)}));
            if (gradients != nullptr)
                gradient.narrow(0, view, 1).copy_(torch::autograd::grad({loss}, {map}).front());
        }
        const Array<double> found = toArray<double>(figures);
        score.setLosses({found.data(), found.data() + values.size(0)}, counted_);
        for (int64_t view = 0; view < values.size(0); ++view)
            score.isRowFooled.push_back(found.slice(1).data()[view] == 0);
        if (gradients != nullptr)
            (*gradients)[Logits] = gradient;
        return score;
    }

    at::Tensor recordedLoss(const Outputs &outputs) const override {
        at::Tensor sum = outputs.at(Logits).new_zeros({}, at::kDouble);
        for (int64_t view = 0; view < std::ssize(aimed_); ++view) {
            if (aimed_[static_cast<size_t>(view)].defined())
                sum = sum.add(lossOfRatios(aimedRatios(mapOf(outputs.at(Logits), view), view)));
        }
        return sum;
    }

    Memory memory() const override { return {3 * cellBytes_, 16 * cellBytes_ / std::ssize(images_)}; }

private:
    bool hasScale() const { return card_.output.align.empty(); }
    static at::Tensor mapOf(const at::Tensor &values, int64_t view) {
        return values.narrow(0, view, 1).to(at::kDouble);
    }
    at::Tensor inRange(const at::Tensor &depths) const {
        return depths.clamp(card_.output.depthRange[0], card_.output.depthRange[1]);
    }

    at::Tensor inMetres(const at::Tensor &values) const {
        if (card_.output.encoding == "log")
            return values.clamp(-50, 50).exp();
        return card_.output.encoding == "inverse" ? values.clamp_min(1e-12).reciprocal() : values;
    }

    /// Aligned as the card says, and kept within its range, as the benchmarks do.
    at::Tensor depthsAt(const DepthPoints &points, const at::Tensor &map) const {
        const at::Tensor values = points.valuesIn(map);
        const at::Tensor depths = inMetres(values);
        if (card_.output.align != "least-squares")
            return inRange(hasScale()
                               ? depths
                               : depths.mul(points.depths.quantile(0.5).div(depths.quantile(0.5).clamp_min(1e-12))));
        const at::Tensor own = card_.output.encoding == "inverse" ? values : depths.clamp_min(1e-12).reciprocal();
        const at::Tensor wanted = points.depths.reciprocal();
        const at::Tensor centred = own.sub(own.mean());
        const at::Tensor scale = centred.mul(wanted).sum().div(centred.square().sum().clamp_min(1e-300));
        return inRange(centred.mul(scale).add(wanted.mean()).clamp_min(1 / card_.output.depthRange[1]).reciprocal());
    }

    void takeAsClean(const at::Tensor &values) {
        const std::vector<double> &range = card_.output.depthRange;
        drawnScales_ = values.new_ones({values.size(0), 1, 1}, at::kDouble);
        for (int64_t view = 0; const Extent image : images_) {
            const at::Tensor depths = inMetres(mapOf(values, view))[0][0];
            if (!hasScale()) // The middle of the range leaves as much room each way.
                drawnScales_[view].copy_(depths.median().reciprocal().mul(std::sqrt(range[0] * range[1])));
            clean_.push_back(cellDepths(depths.mul(drawnScales_[view++]), card_, image));
        }
        for (DepthPoints &points : lidar_)
            points.moveTo(values.device());
        aim();
        if (counted_ == 0 && aim_)
            throw BadInput("The loss is aimed at an area that holds no depth to compare with; aim it elsewhere.");
        if (counted_ == 0)
            throw BadInput(
                R"(None of the model's depths lies within its card's "depth_range"; mend that or its "encoding", or give it "align": "median".)");
        for (DepthPoints &points : clean_)
            points.across = points.down = at::Tensor();
    }

    const std::vector<DepthPoints> &reference() const { return isAgainstLidar_ ? lidar_ : clean_; }

    void aim() {
        for (int view = 0; const DepthPoints &points : reference()) {
            const Aim area = aim_.value_or(Aim{view, -1, -1, 2, 2});
            at::Tensor &places = aimed_.emplace_back();
            if (area.map == view++ && points.count() > 0)
                places = points.across.ge(area.left)
                             .logical_and(points.across.lt(area.right))
                             .logical_and(points.down.ge(area.top))
                             .logical_and(points.down.lt(area.bottom))
                             .nonzero()
                             .flatten();
            counted_ += places.defined() ? static_cast<double>(places.numel()) : 0;
        }
    }

    at::Tensor aimedRatios(const at::Tensor &map, int64_t view) const {
        const DepthPoints &points = reference()[static_cast<size_t>(view)];
        return depthsAt(points, map).div(points.depths).index_select(0, aimed_[static_cast<size_t>(view)]);
    }

    /// Where a depth has not changed yet, either way is a subgradient, and farther is taken.
    at::Tensor lossOfRatios(const at::Tensor &ratios) const {
        if (push_ != Push::None)
            return ratios.log().sum().div(push_ == Push::Farther ? counted_ : -counted_);
        return at::where(ratios.ge(1), ratios.sub(1), ratios.neg().add(1)).sum().div(counted_);
    }

    at::Tensor holdsOut(const at::Tensor &ratios) const {
        return ratios.lt(push_ == Push::Nearer ? HUGE_VAL : RightWithin)
            .logical_and(ratios.gt(push_ == Push::Farther ? 0 : 1 / RightWithin));
    }

    void countErrors(Tally &tally, const at::Tensor &values, const std::vector<DepthPoints> &views,
                     const total::DepthErrors &keys) const {
        const at::Tensor sums = values.new_zeros({4}, at::kDouble);
        for (int64_t view = 0; view < std::ssize(views); ++view) {
            const DepthPoints &points = views[static_cast<size_t>(view)];
            if (points.count() == 0)
                continue;
            const at::Tensor depths = depthsAt(points, mapOf(values, view));
            const at::Tensor ratios = depths.div(points.depths);
            sums.add_(at::stack({ratios.sub(1).abs_().mean(), depths.sub(points.depths).square_().mean().sqrt_(),
                                 ratios.maximum(ratios.reciprocal()).lt(RightWithin).to(at::kDouble).mean(),
                                 ratios.log().mean().exp_()}));
            ++tally.totals[keys.images];
        }
        const Array<double> found = toArray<double>(sums);
        const bool isOfClean = &views == &clean_;
        tally.totals[keys.absRel] = found.data()[0];
        if (hasScale() || !isOfClean) // Or it would be in no unit.
            tally.totals[keys.rmse] = found.data()[1];
        tally.totals[keys.within] = found.data()[2];
        if (isOfClean)
            tally.totals[total::DepthRatio] = found.data()[3];
    }

    Card card_;
    Push push_;
    std::optional<Aim> aim_;
    std::vector<Extent> images_; ///< Of the views that are not fillers.
    std::vector<DepthPoints> lidar_;
    std::vector<DepthPoints> clean_;
    bool isAgainstLidar_ = false;
    std::vector<at::Tensor> aimed_; ///< By view, the places among its reference's points that count. May be undefined.
    double counted_ = 0;
    at::Tensor drawnScales_;
};

} // namespace

std::unique_ptr<Head> makeDepthHead(const Head::Setup &setup) { return std::make_unique<DepthHead>(setup); }

} // namespace blindspot
