#include "attack/model/live_model.h"

#include "attack/live/live_call.h"
#include "attack/model/loaded_model.h"
#include "attack/model/packing.h"
#include "attack/view.h"
#include "core/text.h"

#include <ATen/ops/cat.h>

namespace blindspot {
namespace {

LiveModule &moduleFor(const JobContext &context, const Model::Options &options) {
    const JobSpec &spec = context.job.spec;
    const auto *mean = spec.as<task::MeanGradient>();
    if (mean != nullptr && (mean->isOfWeights || !mean->vector.empty()))
        throw BadInput("A live model gives only the pixels' gradient; export it for the weights' or for a Hessian.");
    if (spec.precision == Precision::Bfloat16)
        throw BadInput(
            "A live model computes as its own code does; give another --precision than bfloat16, or export it.");
    context.device.allowTf32(options.precision == Precision::Tf32);
    context.device.enforceBudget(INT64_MAX); // Most of the memory is in another process, where only the plan bounds it.
    return context.model.live(context.job, context.device);
}

/// A module in the user's own interpreter. That plans its own memory, within the room that the worker leaves it.
class LiveModel : public Model {
public:
    LiveModel(JobContext context, const Options &options)
        : context_(std::move(context)), spec_(context_.job.spec), frame_(context_.job.frame), options_(options),
          module_(moduleFor(context_, options)), past_(context_.past ? context_.past : std::make_shared<const Past>()),
          call_(module_, context_.job, *past_, context_.device.torchDevice(), options.precision),
          packing_(call_.outline()),
          // What is free no longer has what Python has taken.
          budgetBytes_(context_.budgetBytes() + (spec_.budgetBytes ? 0 : LiveMemory::totalBytes())),
          selected_(spec_.selection.touchedViews(frame_)) {
        if (std::optional<bool> &known = call_.findings().hasIndependentRows; !known)
            known = hasRowForEachView() && keepsViewsApart();
        reportFindings();
    }

    Info info() const override {
        const auto valueBytes = static_cast<int64_t>(at::elementSize(pixelType()));
        const int64_t viewBytes = int64_t{3} * frame_.height() * frame_.width() * valueBytes;
        return {.outputs = packing_.shapes(),
                .heads = call_.outline().heads,
                .pixelType = pixelType(),
                .viewBytes = viewBytes,
                .inputBytes = viewBytes * std::ssize(selected_),
                .outputBytes = output().bytes(),
                .valueBytes = valueBytes,
                .hasIndependentRows = call_.findings().hasIndependentRows.value_or(false),
                .isRandomised = call_.description().at("is_randomised")};
    }

    std::vector<Weight> weights() const override { return {}; }

    void plan(const CallerMemory &caller) override {
        // While Python works, the worker has the images before and after the card's steps. Those steps take more.
        constexpr int64_t WaitingImages = 2;
        constexpr int64_t WorkingImages = 3;
        constexpr int64_t CopiesOfOutput = 4;
        constexpr int64_t CodeBytes = 48 * MiB;
        const Binding &binding = call_.binding();
        const Info own = info();
        const int64_t imageBytes =
            std::max(elementCount(binding.pixelSizes), elementCount(binding.imageSizes)) * own.valueBytes;
        context_.device.trim();
        workingBytes_ = std::max(WorkingImages * imageBytes, caller.betweenStepsBytes);
        fixed_.pixelBytes =
            caller.heldBytes + WaitingImages * imageBytes + CopiesOfOutput * own.outputBytes + caller.lossBytes;
        fixed_.overheadBytes = context_.model.overheadBytes(context_.device.use().totalBytes, CodeBytes) +
                               LiveMemory::totalBytes() - module_.bytes();
        ask(/*proves=*/false);
    }

    int64_t plannedPeakBytes() const override {
        return fixed_.pixelBytes + fixed_.overheadBytes +
               std::max(plan_.at("planned_bytes").get<int64_t>(),
                        plan_.at("resting_bytes").get<int64_t>() + workingBytes_);
    }

    Breakdown breakdown() const override {
        Breakdown breakdown = fixed_;
        for (const nlohmann::json &row : plan_.at("modules"))
            breakdown.modules.push_back(
                {row.at("name"), row.at("plain"), row.at("kept"), row.at("recomputed") ? 1.0 : 0.0});
        breakdown.plainStepBytes = plan_.at("plain_step_bytes");
        breakdown.stepBytes = plan_.at("step_bytes");
        breakdown.cachedBytes = plan_.at("cached_bytes");
        breakdown.weightBytes = module_.identity().weightBytes;
        breakdown.overheadBytes = plannedPeakBytes() - breakdown.stepBytes - breakdown.cachedBytes -
                                  breakdown.weightBytes - fixed_.pixelBytes;
        if (spec_.is<task::Plan>())
            breakdown.stepSeconds = plan_.at("step_seconds").get<double>() * spec_.loss.passes;
        return breakdown;
    }

    void verify() override {
        if (!std::exchange(isProven_, true))
            ask(/*proves=*/true);
    }

    void prepare() override { verify(); }

    void predict(const Tensors &inputs, uint64_t seed, const std::function<void(const Outputs &)> &use) override {
        use(packing_.unpack(call_.forward(allViews(inputs), seed)));
    }

    void query(const Tensors &inputs, uint64_t seed, const std::function<void(const Outputs &)> &use) override {
        use(packing_.unpack(withKnownRows(call_.forward(allViews(inputs), seed))));
    }

    Tensors pullBack(const Tensors &inputs, uint64_t seed,
                     const std::function<Outputs(const Outputs &)> &lossGradients) override {
        module_.takePeakBytes();
        const at::Tensor all = call_.pullBack(allViews(inputs), seed, [&](const at::Tensor &packed) {
            return packing_.pack(lossGradients(packing_.unpack(withKnownRows(packed))));
        });
        Tensors gradients;
        for (const size_t view : selected_) {
            gradients.push_back(inputs.at(gradients.size()).clone().zero_());
            if (!knownRows_.contains(view))
                gradients.back().copy_(all.narrow(0, static_cast<int64_t>(view), 1));
        }
        keepToBudget(module_.takePeakBytes() + LiveMemory::totalBytes() - module_.bytes());
        return gradients;
    }

    Outputs recordedOutputs(const Tensors & /*inputs*/, uint64_t /*seed*/) const override {
        throw std::logic_error("A live model has no derivatives of a higher order.");
    }

    /// The module still gets its whole batch, since it may count on the size.
    void skipViews(const Tensors &pixels, uint64_t seed, const std::vector<bool> &isSkipped) override {
        at::Tensor packed;
        for (size_t view = 0; view < isSkipped.size(); ++view) {
            if (!isSkipped[view]) {
                knownRows_.erase(view);
            } else if (!knownRows_.contains(view)) {
                packed = packed.defined() ? packed : call_.forward(allViews(pixels), seed);
                knownRows_[view] = packed[static_cast<int64_t>(view)].clone();
            }
        }
    }

    std::vector<ModuleOutputs> moduleOutputs() const override {
        std::vector<ModuleOutputs> modules;
        size_t id = 0;
        const auto activationOf = [&](const Shape &sizes) {
            return Activation{id++, sizes, elementCount(sizes) * info().valueBytes};
        };
        for (const nlohmann::json &own : call_.description().at("modules")) {
            ModuleOutputs &module = modules.emplace_back(ModuleOutputs{own.at("name")});
            std::ranges::transform(own.at("shapes").get<std::vector<Shape>>(), std::back_inserter(module.activations),
                                   activationOf);
        }
        modules.push_back({"(output)", {activationOf(output().sizes)}});
        return modules;
    }

    void watch(const Tensors &inputs, uint64_t seed,
               const std::function<void(size_t, const at::Tensor &)> &see) override {
        const std::vector<ModuleOutputs> modules = moduleOutputs();
        std::set<size_t> unseen;
        for (size_t place = 0; place + 1 < modules.size(); ++place)
            unseen.insert(place);
        const at::Tensor packed = call_.forward(allViews(inputs), seed, [&](const LiveModule::Message &message) {
            const size_t place = message.fields.at("module");
            const std::vector<Activation> &expected = modules.at(place).activations;
            const auto fits = [](const Activation &own, const at::Tensor &values) {
                return values.sizes() == own.sizes;
            };
            if (!std::ranges::equal(expected, message.tensors, fits))
                return;
            unseen.erase(place);
            for (size_t index = 0; index < expected.size(); ++index)
                see(expected[index].id, message.tensors[index].to(context_.device.torchDevice(), pixelType()));
        });
        if (!unseen.empty())
            throw BadInput("The module " + inQuotes(modules[*unseen.begin()].name) +
                           " runs otherwise on other pixels, so its outputs cannot be compared.");
        see(modules.back().activations.front().id, packed);
    }

    Causes diagnose(const std::function<void()> & /*repeatPass*/, const std::vector<size_t> &zeroViews) override {
        return {"torch.autograd.detect_anomaly() finds where they start.",
                std::vector<std::string>(zeroViews.size(),
                                         "Look for no_grad, detach(), rounding or a step through NumPy.")};
    }

    std::string causeOfMismatch() const override {
        return "Look for a custom backward(), or a branch that is detached, rounded or goes through NumPy.";
    }

    std::string placeOfRandomness() const override { return info().isRandomised ? "in its Python code" : ""; }

private:
    at::ScalarType pixelType() const { return call_.binding().pixelType; }
    const Value &output() const { return call_.outline()[call_.outline().output]; }

    /// With no `inputs`, the clean ones.
    at::Tensor allViews(const Tensors &inputs = {}) const {
        Tensors views(static_cast<size_t>(call_.binding().pixelSizes[0]));
        for (size_t place = 0; place < inputs.size(); ++place)
            views[selected_.at(place)] = inputs[place];
        for (size_t view = 0; view < views.size(); ++view) {
            if (!views[view].defined())
                views[view] = givenView(frame_, past_.get(), view, context_.device.torchDevice(), pixelType());
        }
        return at::cat(views).contiguous();
    }

    at::Tensor withKnownRows(const at::Tensor &packed) const {
        const at::Tensor rows = knownRows_.empty() ? packed : packed.clone();
        for (const auto &[view, row] : knownRows_)
            rows[static_cast<int64_t>(view)].copy_(row);
        return rows;
    }

    bool hasRowForEachView() const {
        return output().size(0) == std::ssize(frame_.cameras) && spec_.card.input.frames == 1;
    }

    /// Its code cannot be read, so it is tried: the first view becomes its negative, and then all others become black.
    bool keepsViewsApart() {
        if (frame_.cameras.size() == 1)
            return true;
        const at::Tensor clean = call_.forward(allViews(), 0).nan_to_num(0, 0, 0);
        const auto stays = [&](const at::Tensor &pixels, int64_t first, int64_t end) {
            const at::Tensor rows = clean.slice(0, first, end);
            const at::Tensor change = call_.forward(pixels, 0).nan_to_num(0, 0, 0).slice(0, first, end).sub(rows);
            return change.norm().item<double>() <= 1e-5 * rows.norm().item<double>(); // A GPU's sums vary a little.
        };
        at::Tensor pixels = allViews();
        pixels[0].neg_().add_(1);
        if (!stays(pixels, 1, INT64_MAX))
            return false;
        pixels = allViews();
        pixels.slice(0, 1).zero_();
        return stays(pixels, 0, 1);
    }

    void reportFindings() const {
        const nlohmann::json &found = call_.description();
        std::vector<Warning> warnings;
        if (found.at("was_widened") || found.at("has_half_precision"))
            warnings.push_back(
                {"half-precision",
                 found.at("has_half_precision")
                     ? "The model computes in half precision, where small gradients vanish; turn its autocast off."
                     : "The model's weights are in half precision, where small gradients vanish, so it runs in float32 "
                       "here."});
        if (const std::string why = found.at("why_unexamined"); !why.empty())
            warnings.push_back({"runs-plainly", "The model's modules cannot be examined (" + why +
                                                    "), so it runs untouched, and the budget does not bound it."});
        for (const Warning &warning : warnings)
            context_.report(warning);
        context_.model.noteWarnings(std::move(warnings));
        if (!call_.outline().reading.empty())
            context_.report(Note{"output", call_.outline().reading});
        if (const std::vector<std::string> calls = found.at("bridged"); !calls.empty())
            context_.report(Note{"bpda", "The gradient is passed straight through " + joined(calls, "; ") +
                                             ", which would hide it. The outputs are the model's own."});
    }

    /// Python's allocations cannot be refused, and a model may keep what autograd does not know of.
    void keepToBudget(int64_t peakBytes) {
        constexpr int64_t MarginsPerStep = 16;
        const int64_t forecast = fixed_.pixelBytes + fixed_.overheadBytes + plan_.at("resting_bytes").get<int64_t>() +
                                 plan_.at("step_bytes").get<int64_t>();
        int64_t &unforeseen = call_.findings().unforeseenBytes;
        if (peakBytes <= budgetBytes_ || isLeanest_)
            return;
        const int64_t before = plan_.at("step_bytes");
        unforeseen = std::max(unforeseen, peakBytes - forecast) + before / MarginsPerStep;
        ask(/*proves=*/true);
        isLeanest_ = plan_.at("step_bytes") >= before;
        const std::string passed = "A step of the live model took " + formatBytes(peakBytes) + ", over the budget of " +
                                   formatBytes(budgetBytes_);
        context_.report(isLeanest_
                            ? Warning{"budget-passed", passed + ", and no plan is leaner."}
                            : Warning{"replanned", passed + ", so the job goes on with a plan that recomputes more."});
    }

    void ask(bool proves) {
        const nlohmann::json before = std::move(plan_);
        plan_ = call_.plan(allViews(), {{"room_bytes", budgetBytes_ - fixed_.pixelBytes - fixed_.overheadBytes},
                                        {"unforeseen_bytes", call_.findings().unforeseenBytes},
                                        {"takes_gradient", !options_.isWatched},
                                        {"proves", proves}});
        const std::string sentences = joined(plan_.at("sentences"), " ");
        if (plannedPeakBytes() > budgetBytes_) {
            const int64_t enough =
                (plannedPeakBytes() / (32 * MiB) + 2) * 32; // Python's own part varies more than ours.
            throw OverBudget("No plan for the live model fits a budget of " + formatBytes(budgetBytes_) +
                                 "; the smallest that would is about --budget " + std::to_string(enough) + "MiB.",
                             enough * MiB);
        }
        if (proves || spec_.is<task::Plan>())
            context_.report(
                Note{"live", "The model runs live, in PyTorch " + module_.identity().versions + ". " + sentences});
        if (!proves || before.at("planned_bytes") != plan_.at("planned_bytes"))
            context_.report(Planned{context_.device.torchDevice().str(), budgetBytes_, plannedPeakBytes(),
                                    plan_.at("recomputed_share")});
    }

    JobContext context_;
    const JobSpec &spec_;
    const Frame &frame_;
    Options options_;
    LiveModule &module_;
    std::shared_ptr<const Past> past_;
    LiveCall call_;
    OutputPacking packing_;
    int64_t budgetBytes_;
    std::vector<size_t> selected_;
    Breakdown fixed_;
    int64_t workingBytes_ = 0;
    nlohmann::json plan_;
    bool isProven_ = false;
    bool isLeanest_ = false;
    std::map<size_t, at::Tensor> knownRows_; ///< Of the views that are skipped.
};

} // namespace

std::unique_ptr<Model> makeLiveModel(const JobContext &context, const Model::Options &options) {
    return std::make_unique<LiveModel>(context, options);
}

std::vector<OutputInfo> listLiveOutputs(const JobContext &context) {
    return LiveCall::listOutputs(moduleFor(context, {}), context.job, context.device.torchDevice());
}

} // namespace blindspot
