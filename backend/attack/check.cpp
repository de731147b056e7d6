#include "attack/check.h"

#include "attack/pixels.h"
#include "graph/unsupported.h"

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

/// Of a fixed random sum of the logits, which unlike a loss never saturates.
class Differences {
public:
    explicit Differences(const Victim &victim) : victim_(victim), base_(victim.cleanPixels()) {
        // Flat parts of an image make ties, and black and white meet clamps. Neither has a derivative.
        for (size_t view = 0; view < base_.size(); ++view)
            base_[view].add_(uniformLike(base_[view], view), 0.5 / 255).mul_(0.97).add_(0.015);
        gradient_ = victim.engine().gradient(base_, victim.seedOf(0), [this](const at::Tensor &output) {
            weights_ = at::zeros_like(output);
            const at::Tensor logits = victim_.objective().logitsIn(output);
            victim_.objective().logitsIn(weights_).copy_(uniformLike(logits, 0).sign_().mul_(logits.isfinite()));
            rounding_ = normOf(logits.nan_to_num(0, 0, 0), 2) * (output.scalar_type() == at::kDouble ? 1e-15 : 5e-7);
            return weights_.clone();
        });
        for (size_t view = 0; view < base_.size(); ++view)
            gradient_[view] = gradient_[view].mul(victim.views()[view].mask);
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
                    .mul_(victim_.views()[view].mask);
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
        victim_.engine().predict(moved, victim_.seedOf(0), [&](const at::Tensor &output) {
            residual += innerProduct(output.nan_to_num(0, 0, 0), weights_);
            return at::Tensor();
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

    const Victim &victim_;
    Tensors base_;
    Tensors gradient_;
    at::Tensor weights_;
    double rounding_ = 0; ///< What the logits' last bits can do to the sum.
};

/// Whether the call's outputs change with its inputs in a way that no gradient shows.
bool hidesGradient(const Graph &graph, const Node &node) {
    return stopsGradient(node) || at::isIntegralType(graph[node.output()].dtype, /*includeBool=*/true) ||
           node.name().find("fake_quantize") != std::string_view::npos || node.literal("rounding_mode").isString() ||
           node.is({"round", "round_", "floor", "floor_", "ceil", "ceil_", "trunc", "trunc_", "sign", "sign_", "sgn",
                    "floor_divide", "run_plainly"});
}

/// The model is blamed only for a call that it makes.
std::string causeOfMismatch(const Program &program) {
    const Graph &graph = program.graph();
    for (const size_t index : program.stepNodes()) {
        const Node &node = graph.nodes[index];
        const auto hasGradient = [&](ValueId input) {
            return program.varies(input) && at::isFloatingType(graph[input].dtype);
        };
        if (node.module != "(card)" && hidesGradient(graph, node) &&
            std::ranges::any_of(program.inputs(index), hasGradient))
            return "Look for a branch that is detached, rounded or under no_grad" +
                   (node.is({"run_plainly"}) ? "." : ", such as at " + callName(node) + ".");
    }
    return "Nothing in the model is detached or rounded, so unless its output jumps between close images, the fault "
           "is Blindspot's or PyTorch's; please report it.";
}

} // namespace

void check(const JobContext &context, Victim &victim) {
    Step step;
    victim.gradient(victim.cleanPixels(), {}, step);
    context.report(CleanPass{step.prediction});

    const std::vector<Node> &nodes = victim.engine().program().graph().nodes;
    const auto random =
        std::ranges::find_if(nodes, [](const Node &node) { return node.isRandom() && !node.is({"run_plainly"}); });
    if (random != nodes.end() && context.job.spec.loss.passes == 1 &&
        std::ranges::count(context.model.warnings(), "training-mode", &Warning::code) == 0)
        context.report(Warning{"randomised", "The model draws random numbers " + placeOf(random->module) +
                                                 ", so one pass can mislead an attack; average over several passes."});

    const std::optional<double> error = Differences(victim).largestError();
    if (error && *error > MostError)
        context.report(Warning{"gradient-mismatch", "Finite differences are " +
                                                        std::to_string(std::lround(std::min(*error, 1e6) * 100)) +
                                                        "% from the gradient, so an attack is misled. " +
                                                        causeOfMismatch(victim.engine().program())});
    context.report(Checked{error});
}

} // namespace blindspot
