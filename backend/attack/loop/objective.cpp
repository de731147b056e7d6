#include "attack/loop/objective.h"

#include "attack/model/soundness.h"
#include "attack/pixels.h"
#include "core/errors.h"
#include "engine/seed.h"

namespace blindspot {
namespace {

/// The loss becomes the mean of the passes so far. The other figures stay those of the first.
void average(Score &mean, const Score &next, int earlierPasses) {
    if (earlierPasses == 0) {
        mean = next;
        return;
    }
    if (earlierPasses == 1)
        mean.rowFooledShares.assign(mean.isRowFooled.begin(), mean.isRowFooled.end());
    for (size_t row = 0; double &share : mean.rowFooledShares)
        share += ((next.isRowFooled[row++] ? 1 : 0) - share) / (earlierPasses + 1);
    std::vector<double> byRow = mean.rowLosses;
    for (size_t row = 0; row < byRow.size(); ++row)
        byRow[row] += (next.rowLosses[row] - byRow[row]) / (earlierPasses + 1);
    mean.setLosses(byRow, mean.tally[total::LossCells]);
}

} // namespace

Objective::Objective(JobContext context, const Model::Options &options, int inputCopies) try
    : context_(std::move(context)), spec_(context_.job.spec), frame_(context_.job.frame),
      model_(makeModel(context_, options)), info_(model_->info()),
      head_(makeHeads({spec_, frame_, info_.outputs, context_.report, info_.valueBytes}, info_.heads)),
      stages_(stagesFor(spec_, info_)), passes_(passesFor(spec_, info_)), inputCopies_(inputCopies),
      views_(selectedViews(frame_, spec_.selection, context_.device.torchDevice())), isSkipped_(frame_.cameras.size()) {
    for (SelectedView &view : views_) {
        if (view.index >= frame_.ownViewCount()) // A filler would take its share of an L2 ball.
            view.mask = view.mask.new_zeros(view.mask.sizes());
    }
    if (passes_ != spec_.loss.passes)
        context_.report(Note{"averaged", "The model draws random numbers, so each loss and gradient is the mean of " +
                                             std::to_string(passes_) +
                                             " passes. The figures are of a draw that the attacks never saw."});
    model_->plan(memoryFor(inputCopies));
} catch (const c10::OutOfMemoryError &) {
    throw OverBudget("The model's weights do not fit in the memory that is free, so no budget would do.");
}

Model::CallerMemory Objective::memoryFor(int inputCopies) const {
    Head::Memory head = head_->memory();
    int64_t stageBytes = 0;
    for (const Stage &stage : stages_) {
        const std::unique_ptr<Head> own = stage.loss.targetRank <= 1 ? headOf(stage) : nullptr;
        const Head::Memory ofStage = own ? own->memory() : Head::Memory();
        stageBytes = std::max(stageBytes, ofStage.heldBytes + 2 * info_.outputBytes);
        head.workingBytes = std::max(head.workingBytes, ofStage.workingBytes);
    }
    head.heldBytes += stageBytes;
    const bool maySkipViews =
        hasIndependentViews() && (spec_.attack.restarts > 1 || spec_.attack.stopsEarly || !stages_.empty());
    // Between steps come the gradients, or the result for all views, and a little to work them out in.
    const int64_t resultBytes = info_.viewBytes * (std::ssize(frame_.cameras) + 2) +
                                (spec_.isGradient() || infoOf(spec_.attack.method).needsCopy ? info_.inputBytes : 0);
    // On a data set, the outputs of one pass are copied, and the states are taken from that copy.
    const bool passesOn = spec_.card.hasHistory() && (spec_.isOnDataSet() || context_.job.purpose == Purpose::Score);
    const int64_t historyBytes = passesOn ? 2 * info_.outputBytes : 0;
    // A search holds the result of its best trial and that of the present one, and a third of one to rank the pixels.
    const int64_t searchBytes = spec_.search ? info_.viewBytes * std::ssize(frame_.cameras) * 7 / 3 : 0;
    return {.heldBytes = (inputCopies + (passes_ > 1 ? 1 : 0)) * info_.inputBytes + head.heldBytes + searchBytes +
                         (maySkipViews ? info_.outputBytes : 0) + historyBytes,
            .lossBytes = head.workingBytes,
            .betweenStepsBytes = spec_.is<task::Predict>() ? 0 : resultBytes,
            .isSumOverRows = head_->isSumOverRows()};
}

uint64_t Objective::seedOf(const JobSpec &spec, int pass, int repeat) {
    const uint64_t seed = deriveSeed(~static_cast<uint64_t>(spec.attack.seed), static_cast<uint64_t>(pass));
    return repeat == 0 ? seed : deriveSeed(seed, static_cast<uint64_t>(repeat));
}

Breakdown Objective::breakdown() const {
    Breakdown breakdown = model_->breakdown();
    breakdown.stepSeconds *= static_cast<double>(passes_) / spec_.loss.passes;
    std::ranges::transform(stages_, std::back_inserter(breakdown.stages), &Stage::cost);
    return breakdown;
}

/// Null if the head has no such loss.
std::unique_ptr<Head> Objective::headOf(const Stage &stage) const try {
    JobSpec spec = spec_;
    spec.loss = stage.loss;
    return makeHeads({spec, frame_, info_.outputs, [](const Event &) {}, info_.valueBytes}, info_.heads);
} catch (const BadInput &) {
    return nullptr;
}

bool Objective::follow(const Stage *stage) try {
    stageHead_.reset();
    stageHead_ = stage != nullptr ? headOf(*stage) : nullptr;
    if (stageHead_)
        stageHead_->evaluate(cleanOutputs_, nullptr, 0);
    return stageHead_ != nullptr;
} catch (const BadInput &) {
    stageHead_.reset();
    return false;
}

void Objective::join(std::vector<Objective *> partners) {
    partners_ = partners;
    partners.push_back(this);
    for (Objective *each : partners_.empty() ? partners_ : partners) {
        each->model_->plan(each->memoryFor(inputCopies_ + 1));
        each->model_->prepare();
    }
}

/// Of the partner's selected views, among its own.
std::vector<size_t> Objective::placesOf(const Objective &partner) const {
    std::vector<size_t> places;
    places.reserve(partner.views_.size());
    for (const SelectedView &view : partner.views_)
        places.push_back(
            static_cast<size_t>(std::ranges::find(views_, view.camera, &SelectedView::camera) - views_.begin()));
    return places;
}

void Objective::addPartners(const Tensors &pixels, const Pass &pass, Score &score, Tensors *gradients) {
    if (partners_.empty())
        return;
    const auto count = static_cast<double>(partners_.size() + 1);
    double sum = score.prediction.loss;
    bool isFooled = score.isFooled();
    for (Objective *partner : partners_) {
        const std::vector<size_t> places = placesOf(*partner);
        Tensors own;
        for (const size_t place : places)
            own.push_back(pixels.at(place).to(partner->info_.pixelType));
        const Gradient found =
            gradients != nullptr ? partner->rawGradient(own, pass) : Gradient{{}, partner->predict(own, pass.number)};
        for (size_t view = 0; view < found.views.size(); ++view)
            (*gradients)[places[view]] = (*gradients)[places[view]].add(found.views[view].to(info_.pixelType));
        sum += found.score.prediction.loss;
        isFooled = isFooled && partner->isFooled(found.score);
    }
    for (at::Tensor &gradient : gradients != nullptr ? std::span(*gradients) : std::span<at::Tensor>())
        gradient = gradient.div(count);
    score.setLosses({sum / count}, score.tally[total::LossCells]);
    score.isRowFooled = {isFooled};
    score.tally.totals[total::FooledFrames] = isFooled ? 1 : 0;
    score.rowRightCells.clear(); // Only the loss speaks for them all.
}

void Objective::rememberClean(const Outputs &outputs) {
    if (stages_.empty() || !cleanOutputs_.empty())
        return;
    for (const auto &[name, output] : outputs)
        cleanOutputs_[name] = output.clone();
}

void Objective::takeClean(const Outputs &outputs) {
    rememberClean(outputs);
    head_->evaluate(outputs, nullptr, 0);
}

Score Objective::evaluate(const Outputs &outputs, Outputs *gradients, double progress) {
    rememberClean(outputs);
    Score score = (stageHead_ ? stageHead_ : head_)->evaluate(outputs, gradients, progress);
    if (spec_.object)
        judgeObject(*spec_.object, score);
    score.tally.totals[total::FooledFrames] = score.isFooled() ? 1 : 0;
    score.prediction.setFigures(score.tally);
    return score;
}

/// By the rules of the table of objects, so that an attack is never called a success that the table does not show.
void Objective::judgeObject(const ChosenObject &object, Score &score) {
    score.prediction.setFigures(score.tally);
    if (!clean_)
        clean_ = score.prediction;
    const ObjectTracker tracker(*clean_, score.prediction, spec_.leadHead());
    if (tracker.outcomeOf(object.key).fate == ObjectFate::Unseen)
        throw BadInput("The model does not see " + object.key.name + " in the clean frame; choose another object.");
    std::vector<bool> &rows = score.isRowFooled;
    rows.assign(rows.size(), true);
    score.rowRightCells.clear();
    if (tracker.meets(object, spec_.loss.target))
        return;
    rows[std::min(static_cast<size_t>(object.key.view), rows.size() - 1)] = !object.key.cells.empty();
    for (const int64_t cell : object.key.cellList())
        rows[static_cast<size_t>(cell / (object.key.maps[1] * object.key.maps[2])) % rows.size()] = false;
}

bool Objective::isFooled(const Score &score) const {
    if (!hasIndependentViews() || spec_.object)
        return score.isFooled();
    return std::ranges::all_of(views_, [&](const SelectedView &view) { return score.isRowFooled.at(view.index); });
}

Score Objective::predict(const Tensors &pixels, int pass, Outputs *kept) {
    Score score;
    for (int repeat = 0; repeat < passes_; ++repeat)
        model_->predict(pixels, seedOf(pass, repeat), [&](const Outputs &outputs) {
            average(score, evaluate(outputs, nullptr, 0), repeat);
            for (const auto &[name, output] : kept != nullptr && repeat == 0 ? outputs : Outputs())
                (*kept)[name] = output.clone();
        });
    addPartners(pixels, {pass}, score, nullptr);
    return score;
}

Score Objective::query(const Tensors &pixels, int pass) {
    Score score;
    for (int repeat = 0; repeat < passes_; ++repeat)
        model_->query(pixels, seedOf(pass, repeat),
                      [&](const Outputs &outputs) { average(score, evaluate(outputs, nullptr, 0), repeat); });
    return score;
}

void Objective::skipViews(const Tensors &pixels, const std::vector<bool> &isSkipped) {
    for (size_t view = 0; view < views_.size(); ++view)
        isSkipped_[views_[view].index] = isSkipped[view];
    model_->skipViews(pixels, seedOf(0), isSkipped_);
}

Objective::Gradient Objective::rawGradient(const Tensors &inputs, const Pass &pass) {
    Gradient mean;
    for (int repeat = 0; repeat < passes_; ++repeat) {
        Score score;
        Tensors gradients = model_->pullBack(inputs, seedOf(pass.number, repeat), [&](const Outputs &outputs) {
            Outputs ofOutputs;
            score = evaluate(outputs, &ofOutputs, pass.progress);
            for (const auto &[name, gradient] : passes_ > 1 ? ofOutputs : Outputs())
                gradient.div_(passes_);
            return ofOutputs;
        });
        average(mean.score, score, repeat);
        for (size_t index = 0; index < mean.views.size(); ++index)
            gradients[index] = gradients[index].add(std::exchange(mean.views[index], {}));
        mean.views = std::move(gradients);
    }
    addPartners(inputs, pass, mean.score, &mean.views);
    return mean;
}

Objective::Gradient Objective::gradient(const Tensors &pixels, const Pass &pass, Step &step) {
    Gradient found = rawGradient(pixels, pass);
    step.prediction = found.score.prediction;
    int64_t nonFinite = 0;
    std::vector<size_t> zeroViews;
    const std::vector<Screening> screenings =
        recordGradients(found.views, views_, frame_, context_.device.torchDevice(), step);
    for (size_t view = 0; view < views_.size(); ++view) {
        const size_t index = views_[view].index;
        const Screening &screening = screenings[view];
        nonFinite += hasWarnedOfNonFinite_ ? 0 : screening.nonFinite;
        // A fooled view needs no gradient. One outside the aim counts as fooled too, but its user should hear of it.
        const bool isFooled =
            (hasIndependentViews() ? found.score.isRowFooled[index] : found.score.isFooled()) && !spec_.aim;
        const bool isDone = index >= frame_.ownViewCount() || isSkipped_[index] || isFooled;
        if (!hasTakenGradient_ && screening.magnitudeSum == 0 && screening.nonFinite == 0 && !isDone)
            zeroViews.push_back(index);
    }
    if (spec_.object && zeroViews.size() < views_.size() && std::ranges::any_of(screenings, &Screening::magnitudeSum))
        zeroViews.clear(); // Most views have no bearing on one object.
    hasTakenGradient_ = true;
    if (nonFinite == 0 && zeroViews.empty())
        return found;
    found = {}; // The plan has no room for two.
    explain(pixels, pass, nonFinite, zeroViews);
    return gradient(pixels, pass, step);
}

void Objective::explain(const Tensors &pixels, const Pass &pass, int64_t nonFinite,
                        const std::vector<size_t> &zeroViews) {
    const Model::Causes causes = model_->diagnose([&] { rawGradient(pixels, pass); }, zeroViews);
    if (nonFinite > 0) {
        hasWarnedOfNonFinite_ = true;
        context_.report(nonFiniteGradientWarning(nonFinite, causes.ofNonFinite));
    }
    std::map<std::string, std::vector<std::string>> camerasByCause;
    for (size_t place = 0; place < zeroViews.size(); ++place)
        camerasByCause[causes.ofZero[place]].push_back(frame_.cameras[zeroViews[place]]);
    for (const auto &[cause, cameras] : camerasByCause)
        context_.report(zeroGradientWarning(cameras, cause));
}

} // namespace blindspot
