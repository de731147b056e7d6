#include "attack/victim.h"

#include "attack/diagnosis.h"
#include "attack/pixels.h"
#include "attack/soundness.h"
#include "core/errors.h"
#include "core/text.h"
#include "engine/out_of_memory.h"
#include "engine/seed.h"

namespace blindspot {
namespace {

/// Lean plans, which hold many small tensors among large gaps, were measured to lose about 3%.
constexpr double SlackShare = 0.04;

/// The loss becomes the mean of the passes so far. The other figures stay those of the first.
void average(Score &mean, const Score &next, int earlierPasses) {
    if (earlierPasses == 0) {
        mean = next;
        return;
    }
    std::vector<double> byRow = mean.rowLosses;
    for (size_t row = 0; row < byRow.size(); ++row)
        byRow[row] += (next.rowLosses[row] - byRow[row]) / (earlierPasses + 1);
    mean.setLosses(byRow, mean.tally.lossCells);
}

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

} // namespace

Victim::Victim(JobContext context, const Options &options) try
    : context_(std::move(context)), spec_(context_.job.spec), frame_(context_.job.frame), options_(options),
      budgetBytes_(context_.budgetBytes()), engine_(load(options.precision)),
      objective_(spec_, logits().sizes, truthFor(frame_, spec_.card.output, logits().sizes, context_.report)),
      views_(selectedViews(frame_, spec_.selection, context_.device.torchDevice())) {
    for (SelectedView &view : views_) {
        if (isFiller(view.index)) // It would take its share of an L2 ball.
            view.mask = view.mask.new_zeros(view.mask.sizes());
    }
    plan(options);
} catch (const c10::OutOfMemoryError &) {
    throw OverBudget("The model's weights do not fit in the memory that is free, so no budget would do.");
}

Engine &Victim::load(Precision precision) {
    context_.device.allowTf32(precision == Precision::Tf32);
    context_.model.makeRoomFor(context_.job, context_.device.torchDevice(), precision, budgetBytes_);
    Engine &engine = loadWithinBudget(context_, budgetBytes_);
    for (const Warning &warning : context_.model.warnings())
        context_.report(warning);
    if (const std::string &reading = engine.program().graph().reading; !reading.empty())
        context_.report(Note{"output", reading});
    return engine;
}

const Value &Victim::logits() const { return engine_.program().graph()[engine_.program().graph().output]; }

void Victim::plan(const Options &options) {
    Device &device = context_.device;
    const Graph &graph = engine_.program().graph();
    const int64_t viewBytes = graph[graph.inputs.front()].bytes();
    int64_t selectedBytes = 0;
    for (const ValueId input : engine_.program().selectedInputs())
        selectedBytes += graph[input].bytes();
    const int64_t classBytes = logits().elements() / logits().size(1) * int64_t{sizeof(int64_t)};
    const int64_t frameBytes = device.torchDevice().is_cpu() ? std::ssize(frame_.pixels.elements()) : 0;

    if (spec_.budgetBytes > budgetBytes_)
        context_.report(Warning{"budget-lowered", "The GPU has less free than the budget of " +
                                                      formatBytes(spec_.budgetBytes.value_or(0)) +
                                                      ", so the plan keeps to what it has."});
    device.trim();
    const MemoryUse now = device.use();
    fixed_.weightBytes = now.tensorBytes - context_.model.preparedBytes();
    const LossSettings &loss = objective_.settings();
    const auto [logitCopies, cellCopies] = workingCopies(loss.kind);
    const bool holdsLogits = loss.kind == LossKind::Feature ||
                             (hasIndependentViews() && (spec_.attack.restarts > 1 || spec_.attack.stopsEarly));
    fixed_.pixelBytes = frameBytes + (options.inputCopies + (loss.passes > 1 ? 1 : 0)) * selectedBytes +
                        (loss.against == Reference::Clean ? 1 : 2) * classBytes + (holdsLogits ? logits().bytes() : 0);
    fixed_.overheadBytes = context_.model.overheadBytes(now.totalBytes - now.tensorBytes - frameBytes,
                                                        device.runtimeBytes(engine_.program()));
    // Between steps come the gradients, or the result for all views, and a little to work them out in.
    const int64_t resultBytes =
        viewBytes * (std::ssize(frame_.cameras) + 1) +
        (spec_.task == Task::Gradient || spec_.attack.method == Method::Apgd ? selectedBytes + viewBytes : viewBytes);
    // The calls are checked before any pixels are held.
    const int64_t checkBytes = context_.model.isCheckDue() ? fixed_.weightBytes + fixed_.overheadBytes + frameBytes +
                                                                 CallCheck::peakBytes(engine_.program())
                                                           : 0;
    const int64_t earlierBytes =
        options.followsOtherFrames ? 0 : std::max(device.peakBytes(), options.earlierPeakBytes);
    engine_.makePlan({.budgetBytes = budgetBytes_,
                      .fixedBytes = fixed_.weightBytes + fixed_.pixelBytes + fixed_.overheadBytes,
                      .lossBytes = logitCopies * logits().bytes() + cellCopies * classBytes,
                      .betweenStepsBytes = spec_.task == Task::Predict ? 0 : resultBytes,
                      .peakSoFarBytes = std::max(earlierBytes, checkBytes),
                      .slackShare = SlackShare,
                      .prefersLeanest = options.prefersLeanest});
    reportPlan();
}

void Victim::reportPlan() const {
    context_.report(Planned{context_.device.torchDevice().str(), budgetBytes_, engine_.plan().peakBytes,
                            engine_.plan().recomputedShare});
}

Breakdown Victim::breakdown() const {
    const Plan &plan = engine_.plan();
    Breakdown breakdown = fixed_;
    if (const std::optional<PlainAutograd> &plain = context_.model.plainAutograd()) {
        breakdown.modules = memoryByModule(*plain, engine_);
        breakdown.plainStepBytes = plain->stepBytes;
    }
    breakdown.cachedBytes = plan.cachedBytes;
    breakdown.stepBytes =
        plan.peakBytes - plan.cachedBytes - fixed_.weightBytes - fixed_.pixelBytes - fixed_.overheadBytes;
    const at::ScalarType type = spec_.precision == Precision::Bfloat16 ? at::kBFloat16 : engine_.pixelType();
    if (spec_.task == Task::Plan) {
        const int64_t roomBytes =
            (budgetBytes_ - fixed_.weightBytes - fixed_.overheadBytes - breakdown.cachedBytes) / 2;
        breakdown.stepSeconds =
            context_.model.speed(type, roomBytes).secondsFor(plan.step.forecast.work) * spec_.loss.passes;
    }
    return breakdown;
}

bool Victim::hasIndependentViews() const {
    return engine_.program().hasIndependentRows() && objective_.settings().isSumOverRows();
}

bool Victim::isRandomised() const { return std::ranges::any_of(engine_.program().graph().nodes, &Node::isRandom); }

Tensors Victim::cleanPixels() const {
    Tensors pixels;
    for (const SelectedView &view : views_)
        pixels.push_back(toPixels(view.bytes, engine_.pixelType()));
    return pixels;
}

void Victim::checkCalls() {
    LoadedModel &model = context_.model;
    context_.device.enforceBudget(budgetBytes_);
    if (model.isCheckDue()) {
        if (model.checkCalls(context_.job))
            plan(options_);
        context_.device.trim(); // The plan has no room for what the trials leave in the heap.
    }
    if (options_.followsOtherFrames)
        return;
    if (!model.wrongCalls().empty())
        context_.report(Note{"plain-route", "On this device, Blindspot's fast route for " + someOf(model.wrongCalls()) +
                                                " disagrees with PyTorch's plain one, so the plain one is used. The "
                                                "fault is not the model's, and the results are right."});
    if (!model.uncheckedCalls().empty())
        context_.report(Warning{"calls-unchecked", "Memory ran out while " + someOf(model.uncheckedCalls()) +
                                                       " was compared with PyTorch's plain route; raise --budget."});
}

void Victim::prepare() {
    checkCalls();
    context_.model.prepare(frame_);
}

uint64_t Victim::seedOf(int pass, int repeat) const {
    const uint64_t seed = deriveSeed(~static_cast<uint64_t>(spec_.attack.seed), static_cast<uint64_t>(pass));
    return repeat == 0 ? seed : deriveSeed(seed, static_cast<uint64_t>(repeat));
}

Score Victim::evaluate(const at::Tensor &logits, at::Tensor *gradient, double progress) {
    Score score = objective_.evaluate(logits, gradient, progress);
    if (!std::exchange(hasSeenOutput_, true))
        std::ranges::for_each(objective_.notes(), context_.report);
    return score;
}

Score Victim::predict(const Tensors &pixels, int pass) {
    Score score;
    for (int repeat = 0; repeat < spec_.loss.passes; ++repeat)
        engine_.predict(pixels, seedOf(pass, repeat), [&](const at::Tensor &logits) {
            average(score, evaluate(logits, nullptr, 0), repeat);
            return at::Tensor();
        });
    return score;
}

void Victim::rest(const Tensors &pixels, const std::vector<bool> &isResting) {
    if (std::ranges::count(isResting, true) == 0) {
        restingRows_.clear();
        return;
    }
    restingRows_.resize(frame_.cameras.size());
    Shape row = logits().sizes;
    row[0] = 1;
    PassOptions onlyNewcomers{Tensors(restingRows_.size(), pixels.front().new_zeros({}, logits().dtype).expand(row))};
    std::vector<size_t> newcomers;
    for (size_t view = 0; view < views_.size(); ++view) {
        if (const size_t index = views_[view].index; isResting[view] && !restingRows_[index].defined())
            onlyNewcomers.knownRows[newcomers.emplace_back(index)].reset();
        else if (!isResting[view])
            restingRows_[index].reset();
    }
    const auto keepRows = [&](const at::Tensor &logits) {
        for (const size_t index : newcomers)
            restingRows_[index] = logits.narrow(0, static_cast<int64_t>(index), 1).clone();
        return at::Tensor();
    };
    if (!newcomers.empty())
        engine_.predict(pixels, seedOf(0), keepRows, onlyNewcomers);
}

Victim::Gradient Victim::rawGradient(const Tensors &inputs, const Pass &pass, Probe *probe) {
    Gradient mean;
    for (int repeat = 0; repeat < spec_.loss.passes; ++repeat) {
        Score score;
        const auto lossGradient = [&](const at::Tensor &logits) {
            at::Tensor gradient;
            score = evaluate(logits, &gradient, pass.progress);
            return spec_.loss.passes > 1 ? gradient.div_(spec_.loss.passes) : gradient;
        };
        Tensors gradients = gradientWithinMemory(inputs, seedOf(pass.number, repeat), lossGradient, probe);
        average(mean.score, score, repeat);
        for (size_t index = 0; index < mean.views.size(); ++index)
            gradients[index] = gradients[index].add(std::exchange(mean.views[index], {}));
        mean.views = std::move(gradients);
    }
    return mean;
}

Victim::Gradient Victim::gradient(const Tensors &pixels, const Pass &pass, Step &step) {
    Gradient found = rawGradient(pixels, pass);
    const HeatmapBuilder heatmap(frame_, context_.device.torchDevice());
    step.prediction = found.score.prediction;
    step.gradientByView.assign(frame_.cameras.size(), 0);
    int64_t nonFinite = 0;
    std::vector<size_t> blindViews;
    const std::vector<Screening> screenings = screenGradients(found.views, views_, heatmap);
    for (size_t view = 0; view < views_.size(); ++view) {
        const size_t index = views_[view].index;
        const Screening &screening = screenings[view];
        nonFinite += hasWarnedOfNonFinite_ ? 0 : screening.nonFinite;
        step.gradientByView[index] = screening.magnitudeSum;
        // A fooled view needs no gradient. One outside the aim counts as fooled too, but its user should hear of it.
        const bool isResting = !restingRows_.empty() && restingRows_[index].defined();
        const bool isFooled = hasIndependentViews() && found.score.isRowFooled[index] && !spec_.aim;
        const bool isDone = isFiller(index) || isResting || isFooled;
        if (!hasTakenGradient_ && screening.magnitudeSum == 0 && screening.nonFinite == 0 && !isDone)
            blindViews.push_back(index);
    }
    hasTakenGradient_ = true;
    step.gradient = heatmap.finishWideRange();
    if (nonFinite == 0 && blindViews.empty())
        return found;
    found = {}; // The plan has no room for two.
    explain(pixels, pass, nonFinite, blindViews);
    return gradient(pixels, pass, step);
}

void Victim::explain(const Tensors &pixels, const Pass &pass, int64_t nonFinite,
                     const std::vector<size_t> &blindViews) {
    Diagnosis diagnosis(engine_.program());
    rawGradient(pixels, pass, &diagnosis);
    if (nonFinite > 0) {
        hasWarnedOfNonFinite_ = true;
        context_.report(nonFiniteGradientWarning(nonFinite, diagnosis.originOfNonFinite()));
    }
    std::map<std::string, std::vector<std::string>> camerasByCause;
    for (const size_t view : blindViews)
        camerasByCause[diagnosis.causeOfZero(view)].push_back(frame_.cameras[view]);
    for (const auto &[cause, cameras] : camerasByCause)
        context_.report(zeroGradientWarning(cameras, cause));
}

Tensors Victim::gradientWithinMemory(const Tensors &inputs, uint64_t seed, const OutputHandler &lossGradient,
                                     Probe *probe) {
    while (true) {
        try {
            return engine_.gradient(inputs, seed, lossGradient, {restingRows_, probe});
        } catch (const c10::Error &error) {
            if (!isOutOfMemory(error) || !engine_.tightenPlan())
                throw;
            context_.device.trim();
            context_.report(Warning{"replanned", "Memory ran out (" + firstLine(error.msg()) +
                                                     "), so the job goes on with a plan of " +
                                                     formatBytes(engine_.plan().peakBytes) + " that recomputes more."});
            reportPlan();
        }
    }
}

} // namespace blindspot
