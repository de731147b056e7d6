#pragma once

#include "attack/heads/head.h"
#include "attack/methods/stages.h"
#include "attack/model/model.h"
#include "attack/view.h"

namespace blindspot {

/// A model and its head on one frame: selected pixels go in; loss and gradient come out, within the budget.
///
///     Objective objective(context, {});
///     objective.model().prepare();
///     auto [gradient, score] = objective.gradient(objective.cleanPixels(), {}, step);
class Objective {
public:
    struct Pass {
        int number = 0;      ///< The same number gives a randomised model the same draws.
        double progress = 0; ///< The share of its start's steps that an attack has taken.
    };

    struct Gradient {
        Tensors views;
        Score score;
    };

    /// Loads the model, unless it is loaded, and plans for a caller that holds `inputCopies` of the selected views, or
    /// of the weights. Throws OverBudget if either does not fit.
    Objective(JobContext context, const Model::Options &options, int inputCopies = 1);

    Model &model() const { return *model_; }
    const Model::Info &info() const { return info_; }
    const Head &head() const { return *head_; }
    const std::vector<SelectedView> &views() const { return views_; }
    /// The worst case's attacks. Empty for any other method.
    const std::vector<Stage> &stages() const { return stages_; }

    Breakdown breakdown() const;

    /// From now on, the loss is the mean of its own and theirs, and it is fooled only if all are. The other figures
    /// stay its own. All are planned again, since each must leave room for the others' weights.
    void join(std::vector<Objective *> partners);

    /// From now on, scores and gradients are of that stage's loss, or with null, of the job's again. Only once the
    /// clean outputs are known. Returns false if the loss has nothing to be taken over in this frame.
    bool follow(const Stage *stage);

    /// Whether each view has a row of the output, and a part of the loss, to itself.
    bool hasIndependentViews() const { return partners_.empty() && info_.hasIndependentRows && head_->isSumOverRows(); }
    /// Views that are independent, and not selected, do not count: no attack could fool them.
    bool isFooled(const Score &score) const;
    Tensors cleanPixels() const { return blindspot::cleanPixels(views_, info_.pixelType); }
    static uint64_t seedOf(const JobSpec &spec, int pass, int repeat = 0);
    uint64_t seedOf(int pass, int repeat = 0) const { return seedOf(spec_, pass, repeat); }

    /// Takes the clean prediction from another Objective on this frame, whose model had another past.
    void takeClean(const Outputs &outputs);
    /// Otherwise the first pixels given to any of these three are taken for the clean ones.
    /// Copies the outputs of the first of its passes to `kept`, unless that is null.
    Score predict(const Tensors &pixels, int pass, Outputs *kept = nullptr);
    /// As predict(), but only the rows of views that are not skipped are new.
    Score query(const Tensors &pixels, int pass);

    /// Finite, and zero outside the selection. Fills in the step's prediction and gradient heatmap.
    Gradient gradient(const Tensors &pixels, const Pass &pass, Step &step);
    /// As the model gives it, also for a job whose inputs are the weights.
    Gradient rawGradient(const Tensors &inputs, const Pass &pass);
    /// From now on gradients skip these of the independent views, whose pixels will stay as they are.
    void skipViews(const Tensors &pixels, const std::vector<bool> &isSkipped);

private:
    Model::CallerMemory memoryFor(int inputCopies) const;
    std::unique_ptr<Head> headOf(const Stage &stage) const;
    void rememberClean(const Outputs &outputs);
    std::vector<size_t> placesOf(const Objective &partner) const;
    void addPartners(const Tensors &pixels, const Pass &pass, Score &score, Tensors *gradients);
    Score evaluate(const Outputs &outputs, Outputs *gradients, double progress);
    void judgeObject(const ChosenObject &object, Score &score);
    void explain(const Tensors &pixels, const Pass &pass, int64_t nonFinite, const std::vector<size_t> &zeroViews);

    JobContext context_;
    const JobSpec &spec_;
    const Frame &frame_;
    std::unique_ptr<Model> model_;
    Model::Info info_;
    std::unique_ptr<Head> head_;
    std::vector<Stage> stages_;
    std::unique_ptr<Head> stageHead_;
    Outputs cleanOutputs_; ///< Only if there are stages.
    int passes_;
    int inputCopies_;
    std::vector<Objective *> partners_;
    std::vector<SelectedView> views_;
    std::vector<bool> isSkipped_;     ///< By view of the frame.
    std::optional<Prediction> clean_; ///< Only with a chosen object.
    bool hasTakenGradient_ = false;
    bool hasWarnedOfNonFinite_ = false;
};

} // namespace blindspot
