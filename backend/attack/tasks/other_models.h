#pragma once

#include "attack/loop/objective.h"

namespace blindspot {

/// Scores an attack's result on the models of JobSpec::transfers, within the job's one budget.
///
///     runAttack(context, objective, {.onResult = others.watcher(context, objective)});
///     // once that objective is gone:
///     std::vector<CurvePoint> scores = others.score(frame, eps);
class OtherModels {
public:
    explicit OtherModels(const JobContext &context);
    ~OtherModels();

    /// Runs each on the job's own frame. Throws BadInput or OverBudget, which name the model.
    void check();

    /// Takes the result. Null if there are no other models.
    std::function<void(const Tensors &)> watcher(const JobContext &one, const Objective &objective);

    /// A model that cannot use the frame has counted nothing.
    std::vector<CurvePoint> score(int frame, double eps);

private:
    struct Other;

    void withEach(const std::function<void(Other &)> &work);

    const JobContext &context_;
    std::vector<std::unique_ptr<Other>> others_;
    bool keepsAllLoaded_ = false;
    at::Tensor change_; ///< [views, 3, height, width], in the order of the job's cameras.
};

} // namespace blindspot
