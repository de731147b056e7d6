#include "attack/model/loaded_model.h"

#include "attack/live/live_module.h"
#include "attack/model/soundness.h"
#include "attack/view.h"
#include "core/model_name.h"
#include "core/sha256.h"
#include "graph/passes.h"
#include "graph/tensor_array.h"

namespace blindspot {
namespace {

/// An open model file may take this part of a budget.
constexpr int64_t BudgetsPerOpenFile = 16;

PixelChoice choiceOf(const Job &job, int64_t inputFrames) {
    const Selection &selection = job.spec.selection;
    PixelChoice choice;
    for (const std::string &camera : job.frame.cameras) {
        if (selection.touches(camera) && !selection.hasWholeView(camera))
            choice.rects[choice.isViewSelected.size()] =
                rectsOver(toTensor(selectionMask(selection, job.frame, camera)).to(at::kBool));
        choice.isViewSelected.push_back(selection.touches(camera));
    }
    choice.isViewSelected.resize(choice.isViewSelected.size() * static_cast<size_t>(inputFrames));
    return choice;
}

} // namespace

LoadedModel::Source LoadedModel::sourceOf(const Job &job, const std::shared_ptr<const Past> &past) {
    const Card &card = job.spec.card;
    const bool countsPoints = std::ranges::any_of(card.heads(), &OutputCard::isPoints) && !job.frame.points.empty();
    std::error_code reportedOnLoading;
    return {job.spec.model,
            std::filesystem::last_write_time(modelFileOf(job.spec.model), reportedOnLoading),
            std::filesystem::file_size(modelFileOf(job.spec.model), reportedOnLoading),
            card.input,
            card.arguments,
            card.heads(),
            job.spec.isOfWeights(),
            job.spec.isStraightThrough(),
            job.frame.pixels.shape(),
            job.frame.viewSizes,
            countsPoints ? job.frame.points.shape()[0] : 0,
            past ? past->inputFrames(card.input) : 1};
}

LoadedModel::PastKey LoadedModel::pastKeyOf(const Job &job, at::Device device) {
    const JobSpec &spec = job.spec;
    // The calibration is copied, since it shares its memory with the pixels.
    return {sourceOf(job, nullptr),
            job.frame.calibration.copy(),
            job.frame.ego,
            spec.earlierFrames.value_or(DataSet()).contentSha256,
            device,
            spec.precision,
            spec.attack.seed};
}

std::shared_ptr<const Past> LoadedModel::knownPast(const Job &job, at::Device device) const {
    return pastKey_ == pastKeyOf(job, device) ? knownPast_ : nullptr;
}

void LoadedModel::rememberPast(const Job &job, at::Device device, std::shared_ptr<const Past> past) {
    pastKey_ = pastKeyOf(job, device);
    knownPast_ = std::move(past);
}

void LoadedModel::makeRoomFor(const Job &job, const std::shared_ptr<const Past> &past, const Use &use) {
    const Source source = sourceOf(job, past);
    if (!isLiveModel(source.path))
        live_.reset();
    if (source.model() != source_.model() || use.device != options_.device)
        checks_.clear();
    if (source.model() != source_.model() || std::cmp_greater(source.size, use.budgetBytes / BudgetsPerOpenFile))
        file_.reset();
    mayKeepFile_ = std::cmp_less_equal(source.size, use.budgetBytes / BudgetsPerOpenFile) &&
                   (job.isOneOfMany || job.spec.isOnDataSet() || use.followsOtherFrames);
    if (source != source_)
        dropGraph();
    source_ = source;
    // Our own kernels give neither the weights' gradients nor second derivatives.
    const auto *mean = job.spec.as<task::MeanGradient>();
    const bool needsAutograd = mean != nullptr && (mean->isOfWeights || !mean->vector.empty());
    EngineOptions options{.device = use.device,
                          .kernels = needsAutograd ? KernelSet::Autograd : KernelSet::Fastest,
                          .usesBfloat16 = use.precision == Precision::Bfloat16,
                          .usesTf32 = use.precision == Precision::Tf32,
                          .keepsModules = use.keepsModules};
    options.plainCalls = checks_[keyOf(options)].findings.wrong;
    if (options.device != options_.device) {
        speeds_.clear();
        firstOverheadBytes_.reset();
    }
    if (options != options_)
        engine_.reset();
    options_ = options;
    choice_ = choiceOf(job, source.inputFrames);
    takeFrame(job, past);
}

LiveModule &LoadedModel::begin(const Job &job, Device &device) {
    if (live_ && !live_->serves(job.spec.model, job.spec.python, device))
        live_.reset();
    release();
    LiveModule &module = live(job, device);
    module.ask("begin", {});
    return module;
}

LiveModule &LoadedModel::live(const Job &job, Device &device) {
    const JobSpec &spec = job.spec;
    if (!live_) {
        live_ = std::make_shared<LiveModule>(spec.model, spec.python, device, checkStop_);
        pastKey_.reset(); // Its file may be the same, and its weights others.
    }
    if (const std::string &sha256 = live_->identity().sha256; !job.modelSha256.empty() && job.modelSha256 != sha256)
        throw BadInput(changedModelText(spec.model, sha256, job.modelSha256));
    return *live_;
}

void LoadedModel::release() {
    dropGraph();
    file_.reset();
    pixels_ = {};
    past_.reset();
}

void LoadedModel::dropGraph() {
    engine_.reset();
    plain_.reset();
}

void LoadedModel::takeFrame(const Job &job, const std::shared_ptr<const Past> &past) {
    bool isNew = pixels_ != job.frame.pixels || past_ != past;
    pixels_ = job.frame.pixels;
    past_ = past;
    if (!engine_)
        return;
    const std::optional<Tensors> inputs =
        frameInputsFor(engine_->wholeGraph(), job.spec.card, job.frame, past ? *past : Past());
    if (!inputs) {
        dropGraph();
        return;
    }
    isNew = engine_->takeFrameInputs(*inputs) || isNew;
    isChoiceDue_ = isChoiceDue_ || engine_->choice() != choice_ || (isNew && engine_->isConeForOneFrame());
    if (isNew || isChoiceDue_)
        engine_->unprepare();
}

bool LoadedModel::wantsPlain(const Job &job) const {
    return !source_.namesWeights && (job.isOneOfMany || job.spec.is<task::Plan>());
}

Graph LoadedModel::graph(const Job &job) {
    std::shared_ptr<SavedModel> file = std::move(file_);
    Graph graph =
        loadModel(source_.path, job.spec.card, job.frame, past_ ? *past_ : Past(), source_.namesWeights, &file);
    warnings_ = inspectGraph(graph);
    straightThrough_ = source_.isStraightThrough ? passGradientsThrough(graph) : CallNames();
    if (wantsPlain(job))
        plain_.emplace(graph);
    if (mayKeepFile_ && (job.isOneOfMany || std::ranges::any_of(graph.frameInputs, &FrameInput::decidesGraph)))
        file_ = std::move(file);
    return graph;
}

Engine &LoadedModel::engine(const Job &job) {
    if (!engine_) {
        Graph loaded = graph(job);
        const at::ScalarType type = loaded[loaded.inputs.front()].dtype;
        engine_.emplace(std::move(loaded), choice_, options_, checkStop_, pixelsOf(job.frame, type));
    } else if (isChoiceDue_) {
        engine_->choose(choice_, pixelsOf(job.frame, engine_->pixelType()));
    }
    isChoiceDue_ = false;
    return *engine_;
}

bool LoadedModel::isCheckDue() const {
    return !checks_.at(keyOf(options_)).programs.contains({choice_, engine_ && engine_->isTiled()});
}

bool LoadedModel::checkCalls(const Job &job) {
    Check &check = checks_.at(keyOf(options_));
    const size_t knownWrong = check.findings.wrong.size();
    const bool isTiled = engine(job).isTiled();
    // A call on the plain route gives its neighbours other layouts, so the new engine is checked in its turn.
    while (isCheckDue()) {
        CallCheck::Findings found = check.trials.run(engine(job).program(), options_.usesTf32, checkStop_);
        check.findings.unchecked.merge(found.unchecked);
        if (found.wrong.empty()) {
            check.programs.emplace(choice_, engine(job).isTiled());
        } else {
            check.findings.wrong.merge(found.wrong);
            options_.plainCalls = check.findings.wrong;
            engine_.reset();
            engine(job).setTiled(isTiled);
        }
    }
    return check.findings.wrong.size() > knownWrong;
}

PixelSource LoadedModel::pixelsOf(const Frame &frame, at::ScalarType type) const {
    return [this, &frame, type](size_t view) { return givenView(frame, past_.get(), view, options_.device, type); };
}

void LoadedModel::prepare(const Frame &frame) {
    if (!engine_)
        throw std::logic_error("No engine has been made to prepare.");
    if (!engine_->isPrepared())
        engine_->prepare(pixelsOf(frame, engine_->pixelType()));
}

int64_t LoadedModel::overheadBytes(int64_t bytesNow, int64_t runtimeBytes) {
    if (!firstOverheadBytes_)
        firstOverheadBytes_ = bytesNow;
    return std::max(bytesNow, *firstOverheadBytes_ + runtimeBytes);
}

Speed LoadedModel::speed(at::ScalarType type, int64_t roomBytes) {
    if (!speeds_.contains(type))
        speeds_[type] = measureSpeed(options_.device, type, roomBytes);
    return speeds_[type];
}

} // namespace blindspot
