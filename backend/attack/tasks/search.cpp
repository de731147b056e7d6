// Looks for the least eps, or the fewest pixels, that fool the model. Each trial is a whole attack.

#include "attack/loop/attack_loop.h"
#include "attack/tasks/tasks.h"
#include "core/errors.h"
#include "core/strongest_pixels.h"
#include "graph/tensor_array.h"

#include <cmath>
#include <ranges>

namespace blindspot {
namespace {

/// Until a trial fails, each has this many times less than the one before.
constexpr double DescentFactor = 4;
/// The search ends when the least that fools is within this of the most that does not.
constexpr double EndRatio = 1.02;
/// Below this, float32 keeps too little of a change. In 255ths for L-infinity.
constexpr double LeastAmount = 0.001;
/// A ladder rises to its limit in steps of the root of two.
constexpr int Rungs = 11;
/// A trial's steps wait in the worker, where only so many keep their pictures.
constexpr int HeldPictures = 16;

/// With three digits, so that what is printed is what was tried.
double threeDigits(double amount) {
    const double scale = std::pow(10.0, std::max(2 - std::floor(std::log10(amount)), 0.0));
    return std::round(amount * scale) / scale;
}

class Searcher {
public:
    Searcher(const JobContext &context, const Search &search, bool isTiled)
        : context_(context), search_(search), limit_(context.job),
          unit_(limit_.spec.attack.norm == Norm::L2 ? 1 : 255) {
        limit_.spec = context.job.spec.atSearchLimit();
        limit_.spec.task = task::Attack{};
        limit_.isTiled = isTiled;
        limit_.purpose = Purpose::Verify; // With no checkpoints.
        limit_.audited.reset();
    }

    void run() {
        try {
            begin();
            if (search_.axis == Search::Axis::Ladder)
                climb();
            else
                bisect();
        } catch (const Cancelled &) {
            if (found_.isFooled)
                reportHeld();
            throw;
        }
        reportHeld();
    }

    void repeat(std::span<const double> amounts) {
        begin();
        for (const double amount : amounts)
            attempt(amount);
    }

private:
    bool isOfPixels() const { return search_.axis == Search::Axis::Pixels; }

    void withObjective(const Job &job, const EventSink &report,
                       const std::function<void(const JobContext &, Objective &)> &work) const {
        const JobContext inner{.job = job,
                               .device = context_.device,
                               .model = context_.model,
                               .report = report,
                               .seconds = context_.seconds,
                               .past = context_.past};
        Objective objective(inner, {.precision = job.spec.precision, .followsOtherFrames = true},
                            attackCopies(job.spec.attack));
        objective.model().prepare();
        work(inner, objective);
    }

    void begin() {
        withObjective(
            limit_, [](const Event &) {},
            [&](const JobContext & /*inner*/, Objective &objective) {
                const Score clean = objective.predict(objective.cleanPixels(), 0);
                context_.report(CleanPass{clean.prediction});
                isFooledClean_ = objective.isFooled(clean);
                if (!isOfPixels())
                    return;
                Step ignored;
                const Tensors gradients = objective.gradient(objective.cleanPixels(), {}, ignored).views;
                strengths_ = pixelStrengths(toArray<float>(
                    overAllViews(limit_.frame, objective.views(), [&](size_t view) { return gradients[view]; })));
            });
        for (size_t view = 0; view < limit_.frame.ownViewCount(); ++view) {
            const Array<uint8_t> mask = selectionMask(limit_.spec.selection, limit_.frame, limit_.frame.cameras[view]);
            selectedPixels_ += static_cast<double>(std::ranges::count(mask.elements(), 1));
            allPixels_ += static_cast<double>(limit_.frame.sizeOf(view).area());
        }
    }

    double most() const { return isOfPixels() ? selectedPixels_ : search_.eps; }
    double tidy(double amount) const { return isOfPixels() ? std::round(amount) : threeDigits(amount * unit_) / unit_; }

    Job jobAt(double amount) const {
        Job job = limit_;
        if (!isOfPixels() || amount == 0)
            job.spec.attack = limit_.spec.attack.withEps(amount);
        else if (amount < selectedPixels_)
            job.spec.selection = selectionOfMasks(strongestPixels(strengths_, std::llround(amount)), job.frame);
        if (job.spec.selection.empty()) // No pixel has a gradient.
            throw BadInput("The gradient is zero in every selected pixel, so they cannot be ranked.");
        return job;
    }

    void take(Event event, int stepCount, std::vector<Event> &events) const {
        if (std::holds_alternative<Preview>(event)) {
            context_.report(event);
            return;
        }
        auto *step = std::get_if<Step>(&event);
        if (step != nullptr && step->index > 0) { // The newest keeps its pictures.
            const auto last = std::ranges::find_if(events | std::views::reverse,
                                                   [](const Event &of) { return std::holds_alternative<Step>(of); });
            if (Step &before = std::get<Step>(*last); before.index % (stepCount / HeldPictures + 1) != 0)
                before.dropPictures();
        }
        if (!std::holds_alternative<CleanPass>(event))
            events.push_back(std::move(event));
    }

    /// Keeps the trial's events if it is the least that fools, or the greatest while none does.
    bool attempt(double amount) {
        const Job job = jobAt(amount);
        const double start = context_.seconds();
        std::vector<Event> events;
        Trial trial{.index = trialCount_++, .amount = amount, .share = isOfPixels() ? amount / allPixels_ : 0};
        bool foolsRounded = false;
        withObjective(
            job, [&](const Event &event) { take(event, job.stepCount(), events); },
            [&](const JobContext &inner, Objective &objective) {
                const AttackScores scores = runAttack(inner, objective);
                trial.isFooled = objective.isFooled(scores.attacked);
                trial.prediction = scores.attacked.prediction;
                foolsRounded = objective.isFooled(scores.rounded);
            });
        trial.seconds = context_.seconds() - start;
        context_.report(trial);
        if ((trial.isFooled || !found_.isFooled) && context_.job.purpose == Purpose::Keep) {
            held_ = std::move(events);
            found_ = {.trial = trial.index,
                      .eps = job.spec.attack.eps,
                      .stepSize = job.spec.attack.stepSize,
                      .selection = job.spec.selection,
                      .isFooled = trial.isFooled,
                      .foolsRounded = foolsRounded};
        }
        return trial.isFooled;
    }

    void bisect() {
        double fooling = isFooledClean_ ? 0 : most();
        if (!attempt(fooling))
            return;
        const double least = isOfPixels() ? 1 : LeastAmount / unit_;
        double failing = 0;
        while (fooling > EndRatio * failing) {
            const double next =
                tidy(std::max(failing > 0 ? std::sqrt(failing * fooling) : fooling / DescentFactor, least));
            if (next <= failing || next >= fooling)
                return;
            (attempt(next) ? fooling : failing) = next;
        }
    }

    void climb() {
        for (int below = Rungs - 1; below >= 0 && !found_.isFooled; --below)
            attempt(below == 0 || most() == 0 ? most() : tidy(most() * std::exp2(-below / 2.0)));
    }

    void reportHeld() {
        context_.report(found_);
        std::ranges::for_each(std::exchange(held_, {}), context_.report);
    }

    const JobContext &context_;
    const Search &search_;
    Job limit_;
    double unit_;
    Array<float> strengths_;
    double selectedPixels_ = 0;
    double allPixels_ = 0;
    bool isFooledClean_ = false;
    int trialCount_ = 0;
    Found found_;
    std::vector<Event> held_;
};

} // namespace

void runSearch(const JobContext &context, const Search &search, bool isTiled) {
    Searcher(context, search, isTiled).run();
}

void repeatTrials(const JobContext &context, const Search &search) {
    Searcher(context, search, context.job.isTiled).repeat(context.job.repeatedTrials);
}

} // namespace blindspot
