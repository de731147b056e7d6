#include "attack/tasks/tasks.h"

#include "attack/pixels.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros_like.h>

namespace blindspot {
namespace {

constexpr double MostError = 0.2;
/// Long steps meet curvature and short ones rounding, so a direction passes if any of these does.
constexpr std::array StepSizes{1e-4, 1e-5, 1e-3, 1e-6, 1e-2};
constexpr int RandomDirections = 2;

at::Tensor uniformLike(const at::Tensor &tensor, uint64_t seed) {
    return at::empty(tensor.sizes(), tensor.options().device(at::kCPU))
        .uniform_(-1, 1, at::detail::createCPUGenerator(seed))
        .to(tensor.device());
}

double innerProduct(const at::Tensor &one, const at::Tensor &other) {
    return one.mul(other).sum(at::kDouble).item<double>();
}

/// Finite differences of a fixed random sum of the logits, which unlike a loss never saturates.
class Differences {
public:
    explicit Differences(const Objective &objective) : objective_(objective), base_(objective.cleanPixels()) {
        // Flat parts of an image make ties, and black and white meet clamps. Neither has a derivative.
        for (size_t view = 0; view < base_.size(); ++view)
            base_[view].add_(uniformLike(base_[view], view), 0.5 / 255).mul_(0.97).add_(0.015);
        gradient_ = objective.model().pullBack(base_, objective.seedOf(0), [this](const Outputs &outputs) {
            Outputs gradients;
            rounding_ = 0;
            for (const auto &[name, logits] : outputs) {
                if (!name.ends_with(Logits)) // A detector's boxes pass no gradient on.
                    continue;
                weights_[name] = at::zeros_like(logits).copy_(uniformLike(logits, 0).sign_().mul_(logits.isfinite()));
                gradients[name] = weights_[name].clone();
                rounding_ +=
                    normOf(logits.nan_to_num(0, 0, 0), 2) * (logits.scalar_type() == at::kDouble ? 1e-15 : 5e-7);
            }
            return gradients;
        });
        for (size_t view = 0; view < base_.size(); ++view)
            gradient_[view] = gradient_[view].mul(objective.views()[view].mask);
    }

    /// Along the gradient's signs, which an attack follows, and along random ones, which find what it lacks.
    std::optional<double> largestError() const {
        double sum = 0;
        double length = 0;
        for (const at::Tensor &view : gradient_) {
            sum += normOf(view, 1);
            length = std::hypot(length, normOf(view, 2));
        }
        if (sum == 0 || !std::isfinite(sum))
            return {};
        double largest = errorAlong([this](size_t view) { return gradient_[view].sign(); }, sum);
        for (size_t direction = 1; direction <= RandomDirections; ++direction) {
            const auto signs = [&](size_t view) {
                return uniformLike(base_[view], direction * base_.size() + view)
                    .sign_()
                    .mul_(objective_.views()[view].mask);
            };
            largest = std::max(largest, errorAlong(signs, length));
        }
        return largest;
    }

private:
    using Direction = std::function<at::Tensor(size_t view)>;

    /// The sum after a step, less what the gradient makes of the step as it was rounded.
    double residualAfter(const Direction &direction, double step) const {
        Tensors moved;
        double residual = 0;
        for (size_t view = 0; view < base_.size(); ++view) {
            moved.push_back(base_[view].clone().add_(direction(view), step));
            residual -= innerProduct(moved.back().sub(base_[view]), gradient_[view]);
        }
        objective_.model().predict(moved, objective_.seedOf(0), [&](const Outputs &outputs) {
            for (const auto &[name, weights] : weights_)
                residual += innerProduct(outputs.at(name).nan_to_num(0, 0, 0), weights);
        });
        return residual;
    }

    /// As a share of the slope that can be expected that way.
    double errorAlong(const Direction &direction, double usualSlope) const {
        constexpr double LeastSignal = 20;
        double least = INFINITY;
        for (const double step : StepSizes) {
            const double signal = 2 * step * usualSlope;
            if (signal < LeastSignal * rounding_)
                continue;
            least =
                std::min(least, std::abs(residualAfter(direction, step) - residualAfter(direction, -step)) / signal);
            if (least <= MostError)
                break;
        }
        return std::isinf(least) ? 0 : least;
    }

    const Objective &objective_;
    Tensors base_;
    Tensors gradient_;
    Outputs weights_;
    double rounding_ = 0; ///< What the logits' last bits can do to the sum.
};

} // namespace

void runOnFrame(const task::Check & /*task*/, const JobContext &context, Objective &objective) {
    Step step;
    objective.gradient(objective.cleanPixels(), {}, step);
    context.report(CleanPass{step.prediction});

    if (const std::string place = objective.model().placeOfRandomness();
        !place.empty() && context.job.spec.loss.passes == 1)
        context.report(Warning{"randomised", "The model draws random numbers " + place +
                                                 ", so one pass can mislead an attack; average over several passes."});

    const std::optional<double> error = Differences(objective).largestError();
    if (error && *error > MostError)
        context.report(Warning{"gradient-mismatch", "Finite differences are " +
                                                        std::to_string(std::lround(std::min(*error, 1e6) * 100)) +
                                                        "% from the gradient, so an attack is misled. " +
                                                        objective.model().causeOfMismatch()});
    context.report(Checked{error});
}

} // namespace blindspot
