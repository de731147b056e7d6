#include "attack/loop/attack_result.h"
#include "attack/loop/checkpoints.h"
#include "attack/loop/stage_runner.h"
#include "attack/loop/worst_points.h"
#include "core/errors.h"

namespace blindspot {
namespace {

/// Each stage is one step. Between two it remembers only the worst points, so those are its whole checkpoint.
class WorstCaseLoop {
public:
    WorstCaseLoop(const JobContext &context, Objective &objective)
        : context_(context), job_(context.job), objective_(objective), views_(objective.views()),
          ball_(makePerturbation(job_, views_)),
          samples_{views_, objective.hasIndependentViews() && ball_->isByView() && !job_.spec.leadHead().isDetector()},
          worst_(samples_, damage_), runner_(context, objective), checkpoints_(context) {
        worst_.adopt(objective.cleanPixels());
    }

    AttackScores run(const AttackWatchers &watchers) {
        AttackScores scores{objective_.predict(worst_.point(), 0, watchers.cleanOutputs)};
        context_.report(CleanPass{scores.clean.prediction});
        if (job_.start && !job_.start->tensors.empty()) {
            steps_ = job_.start->steps;
            checkpoints_.restore(tensors());
        }
        adopt(worst_.point(), steps_ > 0 ? objective_.predict(worst_.point(), 0) : scores.clean);
        const AttackResult result{context_, objective_, *ball_, worst_.point(), BestOfAllStarts};
        try {
            runStages(scores.stages);
        } catch (const Cancelled &) {
            if (job_.purpose == Purpose::Keep) {
                sendCheckpoint();
                result.report(score_.prediction, ball_->roundsUpFrom(worst_.point()));
            }
            throw;
        }
        scores.attacked = std::move(score_);
        result.score(scores, watchers);
        if (job_.audited)
            audit();
        return scores;
    }

private:
    NamedTensors tensors() const {
        return NamedTensors().add(StateTensor::Parameters, worst_.point(), ball_->cameras());
    }

    void sendCheckpoint() { checkpoints_.send({.steps = steps_, .best = score_.prediction}, tensors()); }

    Score rankingOf(const Tensors &point, const Score &reported) {
        return runner_.ranked(objective_.info().isRandomised ? objective_.predict(point, StageRunner::RankingPass)
                                                             : reported);
    }

    /// Makes it the worst, once the passes that rank it are through.
    void adopt(Tensors point, Score score) {
        const Score ranking = rankingOf(point, score);
        worst_.adopt(std::move(point));
        worst_.rescore(ranking);
        score_ = std::move(score);
        for (size_t view = 0; view < views_.size(); ++view)
            samples_.isFinished[samples_.of(view)] = worst_.isFooled(view);
    }

    void runStages(std::vector<StageScore> &rows) {
        const std::vector<Stage> &stages = objective_.stages();
        for (int stage = steps_; stage < std::min<int64_t>(std::ssize(stages), job_.stepCount()); ++stage) {
            const std::string &name = stages[static_cast<size_t>(stage)].name;
            const int64_t standing = std::ranges::count(samples_.isFinished, false);
            if (rows.empty() || rows.back().name != name)
                rows.push_back({name, standing});
            if (standing > 0)
                takeStep(name);
            rows.back().worst = score_.tally;
        }
    }

    /// It changes nothing until its last pass, so that a cancelled one leaves no trace.
    void takeStep(const std::string &name) {
        const double start = context_.seconds();
        Step step{.index = steps_, .cameras = job_.frame.cameras, .stage = name};
        for (size_t view = 0; view < views_.size(); ++view)
            step.finishedViews += samples_.isFinished[samples_.of(view)] ? 1 : 0;
        const Tensors reached = runner_.run(static_cast<size_t>(steps_), worst_.point(), samples_, step);
        Score score = objective_.predict(reached, 0);
        const Tensors chosen = worst_.choose(reached, rankingOf(reached, score));
        if (!std::ranges::equal(chosen, reached, &at::Tensor::is_same))
            score = std::ranges::equal(chosen, worst_.point(), &at::Tensor::is_same) ? score_
                                                                                     : objective_.predict(chosen, 0);
        adopt(chosen, std::move(score));
        ++steps_;
        reportStep(step, start);
        if (checkpoints_.isDue({}, tensors()))
            sendCheckpoint();
    }

    void reportStep(Step &step, double start) const {
        const HeatmapBuilder heatmap(job_.frame, context_.device.torchDevice());
        if (!step.hasPictures()) // Square takes no gradient.
            step.gradient = HeatmapBuilder(job_.frame, context_.device.torchDevice()).finish(1);
        ball_->draw(worst_.point(), heatmap);
        step.perturbation = ball_->finish(heatmap);
        step.prediction = score_.prediction;
        step.endedAt = context_.seconds();
        step.seconds = step.endedAt - start;
        context_.report(step);
    }

    void audit() {
        ball_->setDifference(worst_.point(), [this](size_t view) {
            return checkpoints_.fetch({StateTensor::Difference, views_[view].camera}, at::kFloat,
                                      views_[view].bytes.sizes());
        });
        context_.report(AuditPass{objective_.predict(worst_.point(), 0).prediction});
    }

    const JobContext &context_;
    const Job &job_;
    Objective &objective_;
    const std::vector<SelectedView> &views_;
    std::unique_ptr<Perturbation> ball_;
    Samples samples_;
    std::vector<Damage> damage_;
    WorstPoints worst_;
    StageRunner runner_;
    Checkpoints checkpoints_;
    Score score_; ///< Of the worst points.
    int steps_ = 0;
};

} // namespace

AttackScores runWorstCase(const JobContext &context, Objective &objective, const AttackWatchers &watchers) {
    return WorstCaseLoop(context, objective).run(watchers);
}

} // namespace blindspot
