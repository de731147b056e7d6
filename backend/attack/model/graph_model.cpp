#include "attack/model/boundaries.h"
#include "attack/model/diagnosis.h"
#include "attack/model/live_model.h"
#include "attack/model/loaded_model.h"
#include "attack/model/model.h"
#include "attack/model/module_outputs.h"
#include "attack/model/packing.h"
#include "attack/model/row_gradients.h"
#include "core/errors.h"
#include "core/model_name.h"
#include "core/text.h"
#include "engine/out_of_memory.h"
#include "graph/unsupported.h"

#include <c10/util/ScopeExit.h>

namespace blindspot {
namespace {

/// Lean plans, which hold many small tensors among large gaps, were measured to lose about 3%.
constexpr double SlackShare = 0.04;

std::string someOf(const CallNames &calls) {
    constexpr size_t MostNamed = 3;
    std::vector<std::string> names(calls.begin(), calls.end());
    names.resize(std::min(names.size(), MostNamed));
    return joined(names) +
           (calls.size() > MostNamed ? " and " + std::to_string(calls.size() - MostNamed) + " more" : "");
}

/// A budget below what the worker holds already cannot be kept. It is refused once the model has been loaded within
/// what is free, so that the refusal can name the smallest budget that would do.
Engine &loadWithinBudget(const JobContext &context, int64_t budgetBytes) {
    context.device.trim();
    const int64_t freeBytes = context.device.defaultBudgetBytes();
    const bool isKept = context.job.spec.budgetBytes && budgetBytes > context.device.use().totalBytes;
    context.device.enforceBudget(isKept ? budgetBytes : std::max(budgetBytes, freeBytes));
    try {
        Engine &engine = context.model.engine(context.job);
        context.device.enforceBudget(std::max(budgetBytes, freeBytes)); // From here the plan gives the refusal.
        return engine;
    } catch (const c10::OutOfMemoryError &) {
        if (!isKept || budgetBytes >= freeBytes)
            throw;
        throw OverBudget("Loading the model takes more than the budget of " + formatBytes(budgetBytes) +
                         "; raise it, or give --budget 1MiB, which loads the model regardless and names the smallest "
                         "budget that would do.");
    }
}

class ForwardWatcher : public Probe {
public:
    using See = std::function<void(size_t, const at::Tensor &)>;

    ForwardWatcher(const Graph &graph, const See &see) : graph_(graph), see_(see) {}

    void afterForward(size_t node, const Tensors &outputs) override {
        for (size_t place = 0; const ValueId value : graph_.nodes[node].outputs)
            see_(value, outputs.at(place++));
    }
    void beforeBackward(size_t /*node*/, const Tensors & /*gradients*/) override {}
    void afterBackward(size_t /*node*/, const Tensors & /*gradients*/) override {}

private:
    const Graph &graph_;
    const See &see_;
};

/// A model file, run by the engine.
class GraphModel : public Model {
public:
    GraphModel(JobContext context, const Options &options)
        : context_(std::move(context)), spec_(context_.job.spec), frame_(context_.job.frame), options_(options),
          budgetBytes_(context_.budgetBytes()), engine_(load()), packing_(graph()) {}

    Info info() const override {
        Info info{.outputs = packing_.shapes(),
                  .heads = graph().heads,
                  .pixelType = engine_.pixelType(),
                  .viewBytes = graph()[graph().inputs.front()].bytes(),
                  .outputBytes = output().bytes(),
                  .valueBytes = static_cast<int64_t>(at::elementSize(output().dtype)),
                  .hasIndependentRows = engine_.program().hasIndependentRows() && spec_.card.input.frames == 1,
                  .isRandomised = std::ranges::any_of(graph().nodes, &Node::isRandom)};
        for (const ValueId input : engine_.program().selectedInputs())
            info.inputBytes += graph()[input].bytes();
        return info;
    }

    std::vector<Weight> weights() const override { return graph().weights; }

    void plan(const CallerMemory &caller) override {
        caller_ = caller;
        if (spec_.budgetBytes > budgetBytes_)
            context_.report(Warning{"budget-lowered", "The GPU has less free than the budget of " +
                                                          formatBytes(spec_.budgetBytes.value_or(0)) +
                                                          ", so the plan keeps to what it has."});
        engine_.setTiled(context_.job.isTiled);
        try {
            planProgram();
        } catch (const OverBudget &untiled) {
            if (!engine_.setTiled(true))
                throw;
            planTiled(untiled);
        }
        if (engine_.isTiled())
            context_.report(Note{Note::Tiles, "To fit the budget, large values are computed in tiles. That rounds "
                                              "otherwise, so a larger budget gives other last bits."});
        reportPlan();
    }

    int64_t plannedPeakBytes() const override { return engine_.plan().peakBytes; }

    Breakdown breakdown() const override {
        const Plan &plan = engine_.plan();
        Breakdown breakdown = fixed_;
        if (const std::optional<PlainAutograd> &plain = context_.model.plainAutograd()) {
            breakdown.modules = memoryByModule(*plain, engine_);
            breakdown.plainStepBytes = plain->stepBytes;
        }
        breakdown.cachedBytes = plan.cachedBytes;
        breakdown.weightBytes += plan.backwardWeightBytes;
        breakdown.stepBytes =
            plan.peakBytes - plan.cachedBytes - breakdown.weightBytes - fixed_.pixelBytes - fixed_.overheadBytes;
        breakdown.boundaries = boundariesOf(engine_);
        breakdown.reach = reachOf(engine_, frame_);
        breakdown.isByView = plan.step.isByView;
        breakdown.isNested = plan.step.isNested;
        breakdown.isTiled = engine_.isTiled();
        breakdown.hasOneWeightLayout = !plan.keepsBackwardWeights;
        const at::ScalarType type = spec_.precision == Precision::Bfloat16 ? at::kBFloat16 : engine_.pixelType();
        if (spec_.is<task::Plan>()) {
            const int64_t roomBytes =
                (budgetBytes_ - fixed_.weightBytes - fixed_.overheadBytes - breakdown.cachedBytes) / 2;
            breakdown.stepSeconds =
                context_.model.speed(type, roomBytes).secondsFor(plan.step.forecast.work) * spec_.loss.passes;
        }
        return breakdown;
    }

    void verify() override {
        LoadedModel &model = context_.model;
        context_.device.enforceBudget(budgetBytes_);
        if (model.isCheckDue()) {
            if (model.checkCalls(context_.job))
                plan(caller_);
            context_.device.trim(); // The plan has no room for what the trials leave in the heap.
        }
        if (options_.followsOtherFrames)
            return;
        if (!model.wrongCalls().empty())
            context_.report(
                Note{"plain-route", "On this device, Blindspot's fast route for " + someOf(model.wrongCalls()) +
                                        " disagrees with PyTorch's plain one, so the plain one is used. The "
                                        "fault is not the model's, and the results are right."});
        if (!model.uncheckedCalls().empty())
            context_.report(
                Warning{"calls-unchecked", "Memory ran out while " + someOf(model.uncheckedCalls()) +
                                               " was compared with PyTorch's plain route; raise --budget."});
    }

    void prepare() override {
        verify();
        context_.model.prepare(frame_);
    }

    void predict(const Tensors &inputs, uint64_t seed, const std::function<void(const Outputs &)> &use) override {
        engine_.predict(inputs, seed, [&](const at::Tensor &packed) {
            if (engine_.plan().step.isByView)
                rows_.remember(packed);
            use(packing_.unpack(packed));
            return at::Tensor();
        });
    }

    void query(const Tensors &inputs, uint64_t seed, const std::function<void(const Outputs &)> &use) override {
        const auto onOutput = [&](const at::Tensor &packed) {
            use(packing_.unpack(packed));
            return at::Tensor();
        };
        engine_.predict(inputs, seed, onOutput, {knownRows_});
    }

    Tensors pullBack(const Tensors &inputs, uint64_t seed,
                     const std::function<Outputs(const Outputs &)> &lossGradients) override {
        const auto onOutput = [&](const at::Tensor &packed) {
            return packing_.pack(lossGradients(packing_.unpack(packed)));
        };
        while (true) {
            try {
                if (!engine_.plan().step.isByView)
                    return engine_.gradient(inputs, seed, onOutput, {knownRows_, probe_});
                Tensors gradients = rows_.take(engine_, inputs, seed, onOutput, {knownRows_, probe_});
                if (rows_.doRowsMix() && memory_.byView != ByView::Never)
                    planForAllViews();
                return gradients;
            } catch (const c10::Error &error) {
                if (!isOutOfMemory(error) || !engine_.tightenPlan())
                    throw;
                context_.device.trim();
                context_.report(Warning{"replanned", "Memory ran out (" + firstLine(error.msg()) +
                                                         "), so the job goes on with a plan of " +
                                                         formatBytes(plannedPeakBytes()) + " that recomputes more."});
                reportPlan();
            }
        }
    }

    Outputs recordedOutputs(const Tensors &inputs, uint64_t seed) const override {
        return packing_.unpack(engine_.recordedLogits(inputs, seed));
    }

    void skipViews(const Tensors &pixels, uint64_t seed, const std::vector<bool> &isSkipped) override {
        knownRows_.resize(std::ranges::count(isSkipped, true) > 0 ? isSkipped.size() : 0);
        if (knownRows_.empty())
            return;
        Shape row = output().sizes;
        row[0] = 1;
        PassOptions onlyNew{Tensors(knownRows_.size(), pixels.front().new_zeros({}, output().dtype).expand(row))};
        std::vector<size_t> newViews;
        for (size_t view = 0; view < isSkipped.size(); ++view) {
            if (isSkipped[view] && !knownRows_[view].defined())
                onlyNew.knownRows[newViews.emplace_back(view)].reset();
            else if (!isSkipped[view])
                knownRows_[view].reset();
        }
        const auto keepRows = [&](const at::Tensor &packed) {
            for (const size_t view : newViews)
                knownRows_[view] = packed.narrow(0, static_cast<int64_t>(view), 1).clone();
            return at::Tensor();
        };
        if (!newViews.empty())
            engine_.predict(pixels, seed, keepRows, onlyNew);
    }

    std::vector<ModuleOutputs> moduleOutputs() const override { return moduleOutputsOf(engine_); }

    void watch(const Tensors &inputs, uint64_t seed, const ForwardWatcher::See &see) override {
        ForwardWatcher watcher(graph(), see);
        engine_.predict(inputs, seed, [](const at::Tensor &) { return at::Tensor(); }, {.probe = &watcher});
    }

    Causes diagnose(const std::function<void()> &repeatPass, const std::vector<size_t> &zeroViews) override {
        Diagnosis diagnosis(engine_.program());
        probe_ = &diagnosis;
        const auto detach = c10::make_scope_exit([this] { probe_ = nullptr; });
        repeatPass();
        Causes causes{diagnosis.originOfNonFinite()};
        for (const size_t view : zeroViews)
            causes.ofZero.push_back(diagnosis.causeOfZero(view));
        return causes;
    }

    std::string causeOfMismatch() const override { return blindspot::causeOfMismatch(engine_.program()); }

    std::string placeOfRandomness() const override {
        const auto random = std::ranges::find_if(
            graph().nodes, [](const Node &node) { return node.isRandom() && !node.is({"run_plainly"}); });
        const bool isTraining = std::ranges::count(context_.model.warnings(), "training-mode", &Warning::code) > 0;
        return random == graph().nodes.end() || isTraining ? "" : placeOf(random->module);
    }

private:
    const Graph &graph() const { return engine_.program().graph(); }
    const Value &output() const { return graph()[graph().output]; }

    Engine &load() {
        context_.device.allowTf32(options_.precision == Precision::Tf32);
        context_.model.makeRoomFor(context_.job, context_.past,
                                   {context_.device.torchDevice(), options_.precision, budgetBytes_,
                                    options_.followsOtherFrames, options_.isWatched});
        Engine &engine = loadWithinBudget(context_, budgetBytes_);
        for (const Warning &warning : context_.model.warnings())
            context_.report(warning);
        if (const std::string &reading = engine.program().graph().reading; !reading.empty())
            context_.report(Note{"output", reading});
        if (const CallNames &calls = context_.model.straightThroughCalls(); !calls.empty())
            context_.report(Note{"bpda", "The gradient is passed straight through " + someOf(calls) +
                                             ", which would hide it. The outputs are the model's own."});
        return engine;
    }

    void planProgram() {
        Device &device = context_.device;
        const int64_t frameBytes = device.torchDevice().is_cpu() ? std::ssize(frame_.pixels.elements()) : 0;
        const Placement &placement = engine_.program().placement();
        if (context_.model.isCheckDue()) // They are made again when they are read, and the check needs the room.
            placement.keepBackward(false);
        device.trim();
        const MemoryUse now = device.use();
        fixed_.weightBytes =
            now.tensorBytes - context_.model.preparedBytes() - placement.backwardBytes(/*onlyHeld=*/true);
        fixed_.pixelBytes = frameBytes + caller_.heldBytes;
        fixed_.overheadBytes = context_.model.overheadBytes(now.totalBytes - now.tensorBytes - frameBytes,
                                                            device.runtimeBytes(engine_.program()));
        // The calls are checked before any pixels are held.
        const int64_t checkBytes =
            context_.model.isCheckDue()
                ? fixed_.weightBytes + fixed_.overheadBytes + frameBytes + CallCheck::peakBytes(engine_.program())
                : 0;
        const int64_t earlierBytes =
            options_.followsOtherFrames ? 0 : std::max(device.peakBytes(), options_.earlierPeakBytes);
        const auto *gradient = spec_.as<task::Gradient>();
        const bool takesOne = spec_.is<task::MeanGradient>() || (gradient != nullptr && gradient->repeat == 1);
        memory_ = {.budgetBytes = budgetBytes_,
                   .fixedBytes = fixed_.weightBytes + fixed_.pixelBytes + fixed_.overheadBytes,
                   .lossBytes = caller_.lossBytes,
                   .betweenStepsBytes = caller_.betweenStepsBytes,
                   .peakSoFarBytes = std::max(earlierBytes, checkBytes),
                   .slackShare = SlackShare,
                   .prefersLeanest = options_.prefersLeanest,
                   .isForwardOnly = options_.isWatched};
        if (caller_.isSumOverRows)
            memory_.byView = takesOne ? ByView::ToSaveMemory : ByView::IfCheap;
        engine_.makePlan(memory_);
    }

    void planTiled(const OverBudget &untiled) try { planProgram(); } catch (const OverBudget &tiled) {
        throw OverBudget(tiled.enoughBytes < untiled.enoughBytes ? tiled : untiled);
    }

    /// If nothing else fits, each gradient goes on taking two passes.
    void planForAllViews() {
        MemoryBudget together = memory_;
        together.byView = ByView::Never;
        if (planMemory(engine_.program(), together).peakBytes <= budgetBytes_) {
            engine_.makePlan(together);
            reportPlan();
        }
        memory_ = together;
    }

    void reportPlan() const {
        context_.report(Planned{context_.device.torchDevice().str(), budgetBytes_, plannedPeakBytes(),
                                engine_.plan().recomputedShare});
    }

    JobContext context_;
    const JobSpec &spec_;
    const Frame &frame_;
    Options options_;
    int64_t budgetBytes_;
    Engine &engine_;
    OutputPacking packing_;
    CallerMemory caller_;
    MemoryBudget memory_;
    Breakdown fixed_;
    RowGradients rows_;
    Tensors knownRows_; ///< By view of the frame, those that are skipped. Empty if none is.
    Probe *probe_ = nullptr;
};

} // namespace

std::unique_ptr<Model> makeModel(const JobContext &context, const Model::Options &options) {
    return isLiveModel(context.job.spec.model) ? makeLiveModel(context, options)
                                               : std::make_unique<GraphModel>(context, options);
}

} // namespace blindspot
