#include "attack/model/loaded_model.h"

#include "attack/model/soundness.h"
#include "attack/view.h"

namespace blindspot {
namespace {

/// A spare copy of the weights may take this part of a budget.
constexpr int64_t BudgetsPerSpare = 16;

int64_t weightBytes(const Graph &graph) {
    int64_t bytes = 0;
    for (const Value &value : graph.values)
        bytes += value.constant.defined() ? value.bytes() : 0;
    return bytes;
}

} // namespace

LoadedModel::Source LoadedModel::sourceOf(const Job &job, const std::shared_ptr<const Past> &past) {
    const Card &card = job.spec.card;
    const auto isFromFrame = [](const ArgumentCard &given) {
        // Without a past, these are the same for every frame.
        const bool isOfPast = given.from != "can_bus" && std::ranges::count(HistorySources, given.source()) > 0;
        return given.from != "images" && given.from != "constant" && !isOfPast;
    };
    const bool readsFrame =
        std::ranges::any_of(card.arguments, isFromFrame) || std::ranges::any_of(card.heads(), &OutputCard::isPoints);
    // Calibration and points are copied, since they share their memory with the pixels.
    std::error_code reportedOnLoading;
    return {job.spec.model,
            std::filesystem::last_write_time(job.spec.model, reportedOnLoading),
            std::filesystem::file_size(job.spec.model, reportedOnLoading),
            card.input,
            card.arguments,
            card.heads(),
            job.frame.pixels.shape(),
            job.frame.viewSizes,
            readsFrame ? job.frame.calibration.copy() : Calibration(),
            readsFrame ? job.frame.points.copy() : Array<float>(),
            job.spec.isOfWeights(),
            readsFrame || past ? job.frame.ego : std::nullopt,
            past};
}

LoadedModel::PastKey LoadedModel::pastKeyOf(const Job &job, at::Device device) {
    const JobSpec &spec = job.spec;
    return {sourceOf(job, nullptr), spec.earlierFrames.value_or(DataSet()).contentSha256, device, spec.precision,
            spec.attack.seed};
}

std::shared_ptr<const Past> LoadedModel::knownPast(const Job &job, at::Device device) const {
    return pastKey_ == pastKeyOf(job, device) ? knownPast_ : nullptr;
}

void LoadedModel::rememberPast(const Job &job, at::Device device, std::shared_ptr<const Past> past) {
    pastKey_ = pastKeyOf(job, device);
    knownPast_ = std::move(past);
}

void LoadedModel::makeRoomFor(const Job &job, const std::shared_ptr<const Past> &past, at::Device device,
                              Precision precision, int64_t budgetBytes) {
    const Source source = sourceOf(job, past);
    if (source.model() != source_.model() || device != options_.device)
        checks_.clear();
    if (source != source_) {
        engine_.reset();
        spare_.reset();
        plain_.reset();
        source_ = source;
    }
    // Our own kernels give neither the weights' gradients nor second derivatives.
    const auto *mean = job.spec.as<task::MeanGradient>();
    const bool needsAutograd = mean != nullptr && (mean->isOfWeights || !mean->vector.empty());
    EngineOptions options{.device = device,
                          .kernels = needsAutograd ? KernelSet::Autograd : KernelSet::Fastest,
                          .usesBfloat16 = precision == Precision::Bfloat16,
                          .usesTf32 = precision == Precision::Tf32};
    options.plainCalls = checks_[keyOf(options)].findings.wrong;
    if (options.device != options_.device) {
        speeds_.clear();
        firstOverheadBytes_.reset();
    }
    std::vector<bool> isViewSelected;
    isViewSelected.reserve(job.frame.cameras.size());
    for (const std::string &camera : job.frame.cameras)
        isViewSelected.push_back(job.spec.selection.touches(camera));
    if (past)
        isViewSelected.resize(isViewSelected.size() * static_cast<size_t>(past->inputFrames(job.spec.card.input)));
    if (options != options_ || isViewSelected != isViewSelected_)
        engine_.reset();
    options_ = options;
    isViewSelected_ = isViewSelected;

    if (!engine_ || preparedFor_ != job.frame.pixels)
        preparedFor_ = {};
    if (engine_ && preparedFor_.empty())
        engine_->unprepare();
    mostSpareBytes_ = job.isOneOfMany ? budgetBytes / BudgetsPerSpare : -1;
    if (spare_ && weightBytes(*spare_) > mostSpareBytes_)
        spare_.reset();
}

Graph LoadedModel::graph(const Job &job) {
    if (spare_)
        return *spare_;
    Graph graph =
        loadModel(source_.path, job.spec.card, job.frame, source_.past ? *source_.past : Past(), source_.namesWeights);
    warnings_ = inspectGraph(graph);
    if (!plain_ && !source_.namesWeights && (job.isOneOfMany || job.spec.is<task::Plan>()))
        plain_.emplace(graph);
    if (weightBytes(graph) <= mostSpareBytes_)
        spare_ = graph;
    return graph;
}

Engine &LoadedModel::engine(const Job &job) {
    if (!engine_)
        engine_.emplace(graph(job), isViewSelected_, options_, checkStop_);
    return *engine_;
}

bool LoadedModel::isCheckDue() const { return !checks_.at(keyOf(options_)).selections.contains(isViewSelected_); }

bool LoadedModel::checkCalls(const Job &job) {
    Check &check = checks_.at(keyOf(options_));
    const size_t knownWrong = check.findings.wrong.size();
    // A call on the plain route gives its neighbours other layouts, so the new engine is checked in its turn.
    while (isCheckDue()) {
        CallCheck::Findings found = check.trials.run(engine(job).program(), options_.usesTf32, checkStop_);
        check.findings.unchecked.merge(found.unchecked);
        if (found.wrong.empty()) {
            check.selections.insert(isViewSelected_);
        } else {
            check.findings.wrong.merge(found.wrong);
            options_.plainCalls = check.findings.wrong;
            preparedFor_ = {};
            engine_.reset();
        }
    }
    return check.findings.wrong.size() > knownWrong;
}

void LoadedModel::prepare(const Frame &frame) {
    if (!engine_)
        throw std::logic_error("No engine has been made to prepare.");
    if (preparedFor_.empty())
        engine_->prepare([&, type = engine_->pixelType()](size_t view) {
            const size_t views = frame.cameras.size();
            if (view < views)
                return toPixels(viewBytes(frame, view, options_.device), type);
            const Past::Earlier &earlier = source_.past->frameBack(view / views);
            const at::Tensor &changed = earlier.pixels.at(view % views);
            return changed.defined() ? changed.to(options_.device)
                                     : toPixels(viewBytes(earlier.frame, view % views, options_.device), type);
        });
    preparedFor_ = frame.pixels;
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
