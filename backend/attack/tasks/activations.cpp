// How far a stored perturbation, and noise of its size, move each module's outputs.

#include "attack/loop/checkpoints.h"
#include "attack/perturbations/perturbation.h"
#include "attack/tasks/activation_maps.h"
#include "attack/tasks/tasks.h"
#include "core/text.h"

#include <ATen/ATen.h>

#include <cmath>
#include <set>

namespace blindspot {
namespace {

/// For slices, heatmaps, and what the allocator loses.
constexpr int64_t TracingScratchBytes = 24 * MiB;

Job onAllViews(const Job &job) {
    Job whole{.spec = job.spec, .frame = job.frame};
    whole.spec.selection = {job.frame.cameras};
    return whole;
}

/// Over the values that are finite in both. A mask's minus infinity would leave nothing else to see.
double squaredDistance(const at::Tensor &one, const at::Tensor &other) {
    const at::Tensor sum = one.new_zeros({}, at::kDouble);
    const at::Tensor shaped = at::atleast_1d(one);
    const Shape sizes = shaped.sizes().vec();
    inSlices(shaped, other.expand_as(shaped), std::ranges::max_element(sizes) - sizes.begin(),
             [&](const at::Tensor &part, const at::Tensor &from) {
                 sum.add_(part.sub(from).nan_to_num_(0, 0, 0).to(at::kDouble).square_().sum());
             });
    return sum.item<double>();
}

/// The clean activations must be held to be compared, so it takes as many at a time as the budget has room for.
class ActivationTracer {
public:
    explicit ActivationTracer(const JobContext &context)
        : context_(context), job_(onAllViews(context.job)), budgetBytes_(context.budgetBytes()),
          model_(makeModel({.job = job_,
                            .device = context.device,
                            .model = context.model,
                            .report = [](const Event &) {},
                            .seconds = context.seconds,
                            .past = context.past},
                           {.followsOtherFrames = true, .isWatched = true})),
          info_(model_->info()), maps_(job_, info_),
          attacked_(selectedViews(job_.frame, context.job.spec.selection, context.device.torchDevice())),
          perturbation_(makePerturbation(context.job, attacked_)) {}

    Activations run() {
        // The pixels, and a view of the perturbation as it is fetched and applied.
        model_->plan({.heldBytes = info_.inputBytes + 3 * info_.viewBytes + TracingScratchBytes});
        model_->prepare();
        const int64_t room = (budgetBytes_ - model_->plannedPeakBytes()) / 10 * 9;
        std::vector<Model::ModuleOutputs> modules = model_->moduleOutputs();
        Activations found{.cameras = job_.frame.cameras};
        found.leftOut = static_cast<int>(std::erase_if(modules, [&](const Model::ModuleOutputs &module) {
            return std::ranges::max(module.activations, {}, &Model::Activation::bytes).bytes > room;
        }));
        for (const Model::ModuleOutputs &module : modules) {
            for (const Model::Activation &activation : module.activations)
                sums_[activation.id].of = activation;
        }
        pixels_ = blindspot::cleanPixels(selectedViews(job_.frame, job_.spec.selection, context_.device.torchDevice()),
                                         info_.pixelType);
        std::set<size_t> group;
        for (int64_t bytes = 0; const auto &[id, sums] : sums_) {
            if (bytes + sums.of.bytes > room) {
                compare(std::exchange(group, {}));
                bytes = 0;
            }
            group.insert(id);
            bytes += sums.of.bytes;
        }
        compare(group);
        found.modules.push_back(ofPixels_);
        for (const Model::ModuleOutputs &module : modules)
            found.modules.push_back(changeOf(module));
        return found;
    }

private:
    /// Of squares.
    struct Sums {
        Model::Activation of;
        double clean = 0;
        double attack = 0;
        double noise = 0;
        ActivationMaps::Cells map;
    };

    void compare(const std::set<size_t> &group) {
        Tensors point;
        for (const SelectedView &view : attacked_)
            point.push_back(pixels_[view.index].copy_(toPixels(view.bytes, info_.pixelType)));
        std::map<size_t, at::Tensor> clean;
        const auto pass = [&](const std::function<void(Sums &, const at::Tensor &)> &use) {
            model_->watch(pixels_, Objective::seedOf(job_.spec, 0), [&](size_t id, const at::Tensor &values) {
                if (group.contains(id))
                    use(sums_.at(id), values);
            });
        };
        double pixelSquares = 0;
        for (const at::Tensor &view : pixels_)
            pixelSquares += squaredDistance(view, view.new_zeros({}));
        pass([&](Sums &sums, const at::Tensor &values) {
            clean[sums.of.id] = values.clone();
            sums.clean = squaredDistance(values, values.new_zeros({}));
        });

        perturbation_->setDifference(point, [this](size_t view) {
            return Checkpoints(context_).fetch({StateTensor::Difference, attacked_[view].camera}, at::kFloat,
                                               attacked_[view].bytes.sizes());
        });
        const PerturbationSize size = perturbation_->sizeOf(point);
        pass([&](Sums &sums, const at::Tensor &values) {
            sums.attack = squaredDistance(values, clean.at(sums.of.id));
            sums.map = maps_.changeOf(values, clean.at(sums.of.id), sums.of);
        });

        perturbation_->becomeNoise(point, size);
        pass([&](Sums &sums, const at::Tensor &values) { sums.noise = squaredDistance(values, clean.at(sums.of.id)); });
        ofPixels_ = {"(pixels)", size.l2 / std::sqrt(pixelSquares),
                     perturbation_->sizeOf(point).l2 / std::sqrt(pixelSquares)};
    }

    ModuleChange changeOf(const Model::ModuleOutputs &module) const {
        Sums all;
        double values = 0;
        std::vector<ActivationMaps::Cells> maps;
        for (const Model::Activation &activation : module.activations) {
            const Sums &sums = sums_.at(activation.id);
            all = {{}, all.clean + sums.clean, all.attack + sums.attack, all.noise + sums.noise};
            values += static_cast<double>(elementCount(activation.sizes));
            maps.push_back(sums.map);
        }
        ModuleChange change{module.name, std::sqrt(all.attack / all.clean), std::sqrt(all.noise / all.clean)};
        if (!module.name.starts_with('(')) // The card has turned the output already.
            maps_.draw(maps, all.clean / values, change);
        return change;
    }

    const JobContext &context_;
    Job job_;
    int64_t budgetBytes_;
    std::unique_ptr<Model> model_;
    Model::Info info_;
    ActivationMaps maps_;
    std::vector<SelectedView> attacked_;
    std::unique_ptr<Perturbation> perturbation_;
    Tensors pixels_; ///< Of all views.
    std::map<size_t, Sums> sums_;
    ModuleChange ofPixels_;
};

} // namespace

void traceActivations(const JobContext &context) { context.report(ActivationTracer(context).run()); }

} // namespace blindspot
