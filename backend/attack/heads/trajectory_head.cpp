#include "attack/heads/head.h"
#include "core/errors.h"
#include "graph/tensor_array.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/where.h>
#include <torch/csrc/autograd/autograd.h>

namespace blindspot {
namespace {

/// A plan that ends farther off than this is a miss in nuScenes' prediction benchmark.
constexpr double MissMetres = 2;
constexpr double SecondsPerKeyframe = 0.5;

/// For a planner's waypoints. Paths are [waypoints, 2] doubles: metres ahead, and to the left. Its loss is their mean
/// distance or, if it is pushed, how far they have moved that way.
class TrajectoryHead : public Head {
public:
    explicit TrajectoryHead(const Setup &setup)
        : card_(setup.spec.card.output), push_(setup.spec.loss.push), count_(setup.shapes.at(Logits).at(2)) {
        const LossSettings &loss = setup.spec.loss;
        requireLossOfValues(loss, "trajectory");
        if (setup.spec.aim)
            throw BadInput("The loss of a trajectory is over all its waypoints, and cannot be aimed.");
        takeDrive(setup.frame);
        if (loss.against == Reference::Truth && !truth_.defined())
            throw BadInput("The loss is against the true drive, but the scene has no keyframes after this one.");
        isAgainstDrive_ = truth_.defined() && (loss.against == Reference::Truth ||
                                               (loss.against == Reference::Auto && push_ == Push::None));
    }

    Score evaluate(const Outputs &outputs, Outputs *gradients, double /*progress*/) override {
        const at::Tensor &values = outputs.at(Logits);
        const at::AutoGradMode recording(true);
        const at::Tensor leaf = values.detach().to(at::kCPU, at::kDouble, false, /*copy=*/true).requires_grad_();
        const at::Tensor path = pathOf(leaf);
        Score score;
        if (!clean_.defined()) {
            clean_ = path.detach().clone();
            score.prediction.truePath = truth_.defined() ? toArray<float>(truth_) : Array<float>();
        }
        score.prediction.path = toArray<float>(path.detach());
        countErrors(score.tally, path.detach());
        const at::Tensor offsets = offsetsOf(path);
        score.isRowFooled = {offsets[-1].item<double>() > MissMetres};
        score.setLosses({offsets.mean().item<double>()}, static_cast<double>(offsets.numel()));
        if (gradients != nullptr)
            (*gradients)[Logits] = torch::autograd::grad({offsets.mean()}, {leaf}).front().to(values.options());
        return score;
    }

    at::Tensor recordedLoss(const Outputs &outputs) const override {
        const at::Tensor &values = outputs.at(Logits);
        return offsetsOf(pathOf(values.to(at::kCPU, at::kDouble))).mean().to(values.device());
    }

    Memory memory() const override { return {}; }

private:
    /// From [2, waypoints] of x and y.
    at::Tensor aheadAndLeft(const at::Tensor &places) const {
        return card_.frame == "ego" ? places.t() : at::stack({places[1], places[0].neg()}, 1);
    }

    at::Tensor pathOf(const at::Tensor &values) const {
        return aheadAndLeft(card_.encoding == "offsets" ? values[0].cumsum(1) : values[0]);
    }

    /// None if no waypoint is at that time.
    std::optional<int64_t> waypointAt(double seconds) const {
        const double steps = seconds / card_.secondsPerStep;
        const bool isOne =
            steps > 0.5 && steps < static_cast<double>(count_) + 0.5 && std::abs(steps - std::round(steps)) < 0.01;
        return isOne ? std::optional(std::llround(steps) - 1) : std::nullopt;
    }

    /// Where the origin of the card's frame went.
    void takeDrive(const Frame &frame) {
        if (frame.nextPoses.empty() || frame.calibration.empty())
            return;
        const at::Tensor toEgo = toTensor(frame.calibration.lidarToEgo);
        const at::Tensor poses = toTensor(frame.nextPoses);
        const at::Tensor own = card_.frame == "ego" ? toEgo.matmul(poses).matmul(toEgo.inverse()) : poses;
        std::vector<at::Tensor> places;
        for (int64_t next = 0; next < poses.size(0); ++next) {
            if (const std::optional<int64_t> waypoint =
                    waypointAt(static_cast<double>(next + 1) * SecondsPerKeyframe)) {
                driven_.push_back(*waypoint);
                places.push_back(own[next].select(1, 3).slice(0, 0, 2));
            }
        }
        if (!places.empty())
            truth_ = aheadAndLeft(at::stack(places, 1));
    }

    /// By waypoint that the reference has. One that has not moved yet has any way as a subgradient, and takes left.
    at::Tensor offsetsOf(const at::Tensor &path) const {
        const at::Tensor change =
            isAgainstDrive_ ? path.index_select(0, toTensor(Array<int64_t>({std::ssize(driven_)}, driven_))).sub(truth_)
                            : path.sub(clean_);
        if (push_ != Push::None)
            return change.select(1, push_ == Push::Left || push_ == Push::Right ? 1 : 0)
                .mul(push_ == Push::Left || push_ == Push::Farther ? 1 : -1);
        const at::Tensor distances = at::linalg_vector_norm(change, 2, 1);
        return at::where(distances.eq(0), change.select(1, 1), distances);
    }

    void countErrors(Tally &tally, const at::Tensor &path) const {
        const auto add = [&](int second, bool isToTruth, const at::Tensor &change) {
            tally.totals[total::pathError(second, isToTruth)] = at::linalg_vector_norm(change).item<double>();
            tally.totals[total::pathFrames(second, isToTruth)] = 1;
        };
        for (const int second : {1, 2, 3}) {
            const std::optional<int64_t> waypoint = waypointAt(second);
            if (!waypoint)
                continue;
            add(second, /*isToTruth=*/false, path[*waypoint].sub(clean_[*waypoint]));
            if (const auto known = std::ranges::find(driven_, *waypoint); known != driven_.end())
                add(second, /*isToTruth=*/true, path[*waypoint].sub(truth_[known - driven_.begin()]));
        }
        if (truth_.defined())
            tally.totals[total::LabelledFrames] = 1;
        tally.totals[total::FramesAgainstLabels] = isAgainstDrive_ ? 1 : 0;
    }

    OutputCard card_;
    Push push_;
    int64_t count_;
    at::Tensor clean_;
    at::Tensor truth_;
    std::vector<int64_t> driven_; ///< The waypoint of each of the truth's places.
    bool isAgainstDrive_ = false;
};

} // namespace

std::unique_ptr<Head> makeTrajectoryHead(const Head::Setup &setup) { return std::make_unique<TrajectoryHead>(setup); }

} // namespace blindspot
