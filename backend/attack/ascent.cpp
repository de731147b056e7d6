#include "attack/ascent.h"

#include "attack/pgd.h"
#include "core/errors.h"
#include "graph/tensor_array.h"

namespace blindspot {
namespace {

/// A checkpoint is sent, packed and stored at about 120 MB/s, so one at this rate costs under 2% of the time.
/// Steps since the last are stored all the same, and are computed again when the run resumes.
constexpr double CheckpointBytesPerSecond = 2e6;
constexpr double LeastSecondsBetweenCheckpoints = 0.1;

/// As they lie in memory: [1, height, width, 3].
at::Tensor inMemoryOrder(const at::Tensor &pixels) { return pixels.permute({0, 2, 3, 1}); }

class Ascent {
public:
    Ascent(const JobContext &context, Victim &victim)
        : context_(context), job_(context.job), settings_(job_.spec.attack), victim_(victim), views_(victim.views()),
          pixels_(victim.cleanPixels()) {}

    void run() {
        context_.report(CleanPass{victim_.predict(pixels_, 0)});
        if (job_.start)
            restore(*job_.start);
        checkpointedAt_ = context_.seconds();
        try {
            while (state_.steps < job_.spec.stepCount())
                takeStep();
            finish();
        } catch (const Cancelled &) {
            if (job_.purpose == Purpose::Keep) {
                reportCheckpoint();
                chooseBest();
                reportResult();
            }
            throw;
        }
        reportResult();
        for (size_t view = 0; view < views_.size(); ++view)
            roundToLevels(pixels_[view], views_[view], settings_.eps);
        context_.report(RoundedPass{victim_.predict(pixels_, 0)});
        if (job_.audited) {
            restore(*job_.audited);
            context_.report(AuditPass{victim_.predict(pixels_, 0)});
        }
    }

private:
    at::Tensor fetched(size_t part, at::ScalarType type, at::IntArrayRef shape) const {
        const Array<uint8_t> bytes = context_.fetch(static_cast<int>(part));
        if (bytes.elements().size() != static_cast<size_t>(elementCount(shape)) * at::elementSize(type))
            throw BadInput("The run's checkpoint does not fit its frame and its model.");
        return toTensor(bytes).view(type).view(shape);
    }

    void restore(const Checkpoint &start) {
        state_ = start;
        if (!start.hasPixels)
            return;
        const auto copyPart = [&](size_t part, const at::Tensor &pixels) {
            const at::Tensor target = inMemoryOrder(pixels);
            target.copy_(fetched(part, target.scalar_type(), target.sizes()));
        };
        for (size_t view = 0; view < views_.size(); ++view) {
            if (start.isPerturbation)
                startFrom(pixels_[view], views_[view], fetched(view, at::kFloat, pixels_[view].sizes()), settings_.eps);
            else
                copyPart(view, pixels_[view]);
        }
        state_.isPerturbation = false;
        bestPixels_ = start.best ? victim_.cleanPixels() : Tensors();
        for (size_t view = 0; view < bestPixels_.size(); ++view)
            copyPart(views_.size() + view, bestPixels_[view]);
    }

    /// Its parts share the pixels' memory, which is sent before the next step changes it.
    void reportCheckpoint() {
        Checkpoint checkpoint = state_;
        for (const Tensors *views : {&pixels_, &bestPixels_}) {
            for (const at::Tensor &pixels : *views)
                checkpoint.parts.push_back(toArray<uint8_t>(inMemoryOrder(pixels).contiguous().view(at::kByte)));
        }
        context_.report(checkpoint);
        checkpointedAt_ = context_.seconds();
    }

    bool isCheckpointDue() const {
        const auto bytes = static_cast<double>((pixels_.size() + bestPixels_.size()) * pixels_.front().nbytes());
        return context_.seconds() - checkpointedAt_ >=
               std::max(bytes / CheckpointBytesPerSecond, LeastSecondsBetweenCheckpoints);
    }

    /// Scores the start that has just ended, and holds on to it if it is the best.
    void endStart() {
        if (const Prediction reached = victim_.predict(pixels_, 0); !state_.best || reached.loss > state_.best->loss) {
            state_.best = reached;
            state_.bestStart = state_.start;
            bestPixels_ = pixels_;
        }
    }

    /// Until a start has ended, that is the one under way.
    void chooseBest() {
        if (!state_.best)
            return;
        pixels_ = std::exchange(bestPixels_, {});
        state_.start = state_.bestStart;
    }

    void beginStart() {
        if (std::exchange(state_.hasPixels, true)) {
            endStart();
            pixels_.clear();
            pixels_ = victim_.cleanPixels();
        }
        state_.start = state_.steps / settings_.steps;
        for (size_t view = 0; view < views_.size() && settings_.randomStart; ++view)
            startRandomly(pixels_[view], views_[view], settings_, state_.start);
    }

    /// Does to the pixels what the first time was done by way of a result.
    void beginContinuation(const Continuation &more) {
        if (state_.steps == job_.spec.ownStepCount() && more.start != state_.start) {
            if (more.start < 0 && state_.steps > 0 && state_.steps % settings_.steps == 0)
                endStart();
            chooseBest();
        }
        state_.best.reset();
        bestPixels_.clear();
        for (size_t view = 0; view < views_.size() && more.steps > 0; ++view)
            startFrom(pixels_[view], views_[view],
                      perturbationOf(pixels_[view], views_[view], settings_.eps).to(at::kFloat), settings_.eps);
    }

    /// Sets up whatever begins after the steps that have been taken.
    void begin() {
        if (state_.hasBegun)
            return;
        const std::vector<Continuation> &more = job_.spec.continuations;
        if (state_.steps == 0 || (state_.steps < job_.spec.ownStepCount() && state_.steps % settings_.steps == 0))
            beginStart();
        if (const auto next = std::ranges::find(more, state_.steps, &Continuation::firstStep); next != more.end())
            beginContinuation(*next);
        state_.hasBegun = true;
    }

    void takeStep() {
        begin();
        const double start = context_.seconds();
        Step step{.index = state_.steps};
        Tensors gradients = victim_.gradient(pixels_, step.index + 1, step);
        const HeatmapBuilder heatmap(job_.frame.cameras.size(), job_.frame.height(), job_.frame.width());
        for (size_t view = 0; view < views_.size(); ++view)
            stepUp(pixels_[view], gradients[view], views_[view], settings_, heatmap);
        step.perturbation = heatmap.finish(settings_.eps);
        step.endedAt = context_.seconds();
        step.seconds = step.endedAt - start;
        ++state_.steps;
        state_.hasBegun = false;
        context_.report(step);

        const bool isRebuilt = job_.purpose == Purpose::Rebuild && state_.steps == job_.spec.stepCount();
        for (size_t view = 0; view < views_.size() && isRebuilt; ++view)
            context_.report(ViewGradient{static_cast<int>(views_[view].index), toArray<float>(gradients[view][0])});
        gradients.clear();
        if (isRebuilt || (job_.purpose == Purpose::Keep && isCheckpointDue()))
            reportCheckpoint();
    }

    void finish() {
        if (!job_.spec.continuations.empty())
            begin(); // One of no steps says which start a run that was cut short took its result from.
        endStart();
        chooseBest();
    }

    void reportResult() const {
        const auto perturbation = [&](size_t view) {
            return perturbationOf(pixels_[view], views_[view], settings_.eps);
        };
        context_.report(Result{victim_.overAllViews(perturbation), state_.best, state_.start});
    }

    const JobContext &context_;
    const Job &job_;
    const AttackSettings &settings_;
    Victim &victim_;
    const std::vector<SelectedView> &views_;
    Checkpoint state_; ///< Without its parts, which are these two.
    Tensors pixels_;
    Tensors bestPixels_;
    double checkpointedAt_ = 0;
};

} // namespace

void attack(const JobContext &context, Victim &victim) { Ascent(context, victim).run(); }

} // namespace blindspot
