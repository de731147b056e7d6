#pragma once

#include "attack/loop/attack_loop.h"

namespace blindspot {

/// Scores an attack's result on the models of JobSpec::transfers, within the job's one budget.
///
///     others.attack(context, objective, {});
///     // once that objective is gone:
///     std::vector<CurvePoint> scores = others.score(frame, eps);
class OtherModels {
public:
    explicit OtherModels(const JobContext &context);
    ~OtherModels();

    /// Runs each on the job's own frame. Throws BadInput or OverBudget, which name the model.
    void check();

    /// As runAttack(), together with those that are attacked. It keeps the result for score().
    AttackScores attack(const JobContext &one, Objective &objective, AttackWatchers watchers);

    /// A model that cannot use the frame has counted nothing.
    std::vector<CurvePoint> score(int frame, double eps);

private:
    struct Other;

    void withPartners(int frame, size_t next, std::vector<Objective *> partners,
                      const std::function<void(std::vector<Objective *>)> &work);
    void withEach(const std::function<void(Other &)> &work);

    const JobContext &context_;
    std::vector<std::unique_ptr<Other>> others_;
    bool keepsAllLoaded_ = false;
    at::Tensor change_; ///< [views, 3, height, width], in the order of the job's cameras.
};

} // namespace blindspot
