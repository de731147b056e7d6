#include "attack/tasks/other_models.h"

#include "attack/model/loaded_model.h"
#include "attack/pixels.h"
#include "attack/tasks/frame_loop.h"
#include "core/errors.h"
#include "core/model_name.h"
#include "core/text.h"
#include "graph/tensor_array.h"

namespace blindspot {
namespace {

/// All models stay loaded if their files take less than this part of the budget.
constexpr int64_t BudgetsPerAllFiles = 16;

Job jobOfTransfer(const JobContext &context, size_t index) {
    const JobSpec &spec = context.job.spec;
    FetchedFrame shown = context.fetchFrame({spec.frame, static_cast<int>(index)});
    if (!shown.problem.empty())
        throw std::runtime_error(shown.problem);
    return {.spec = spec.ofTransfer(index),
            .frame = std::move(shown.frame),
            .purpose = Purpose::Score,
            .modelSha256 = spec.transfers[index].sha256,
            .workerCount = context.job.workerCount};
}

} // namespace

struct OtherModels::Other {
    Other(const JobContext &source, size_t index)
        : job(jobOfTransfer(source, index)), name("The other model " + inQuotes(job.spec.model) + ": "),
          model(source.model.stopCheck()),
          context{.job = job,
                  .device = source.device,
                  .model = model,
                  .report =
                      [this, &source](const Event &event) {
                          if (const auto *warning = std::get_if<Warning>(&event))
                              source.report(Warning{"transfer-" + warning->code, name + warning->message});
                      },
                  .seconds = source.seconds,
                  .fetchFrame =
                      [&source, index](const FetchFrame &wanted) {
                          return source.fetchFrame({wanted.frame, static_cast<int>(index)});
                      }},
          frames(context) {}

    Job job;
    std::string name;
    LoadedModel model;
    JobContext context;
    FrameLoop frames;
};

OtherModels::OtherModels(const JobContext &context) : context_(context) {
    const JobSpec &spec = context.job.spec;
    std::error_code reportedOnLoading;
    auto bytes = static_cast<double>(std::filesystem::file_size(modelFileOf(spec.model), reportedOnLoading));
    for (size_t index = 0; index < spec.transfers.size(); ++index) {
        others_.push_back(std::make_unique<Other>(context, index));
        bytes += static_cast<double>(
            std::filesystem::file_size(modelFileOf(spec.transfers[index].model), reportedOnLoading));
    }
    keepsAllLoaded_ = !others_.empty() && bytes * BudgetsPerAllFiles < static_cast<double>(context.budgetBytes());
}

OtherModels::~OtherModels() = default;

void OtherModels::withEach(const std::function<void(Other &)> &work) {
    for (const std::unique_ptr<Other> &other : others_) {
        if (!keepsAllLoaded_)
            context_.model.release();
        try {
            work(*other);
        } catch (const BadInput &refusal) {
            throw BadInput(other->name + refusal.what());
        } catch (const OverBudget &refusal) {
            throw OverBudget(other->name + refusal.what(), refusal.enoughBytes);
        }
        other->job.given.clear();
        if (!keepsAllLoaded_)
            other->model.release();
    }
}

void OtherModels::check() {
    if (context_.job.spec.stepCount() == 0)
        return;
    withEach([](Other &other) {
        // First by itself, since a data set's loop takes a model that does not load for a passing fault.
        makeModel(other.context, {.precision = other.job.spec.precision, .followsOtherFrames = true});
        other.frames.visitShownFrame(
            [](const JobContext &, Objective &objective) { objective.predict(objective.cleanPixels(), 0); });
    });
}

void OtherModels::withPartners(int frame, size_t next, std::vector<Objective *> partners,
                               const std::function<void(std::vector<Objective *>)> &work) {
    if (next == others_.size()) {
        work(std::move(partners));
    } else if (!context_.job.spec.transfers[next].isAttacked) {
        withPartners(frame, next + 1, std::move(partners), work);
    } else {
        Other &other = *others_[next];
        const FrameScore visited =
            other.frames.visit(frame, other.job.spec.attack, 1, [&](const JobContext &, Objective &own) {
                partners.push_back(&own);
                withPartners(frame, next + 1, partners, work);
            });
        if (!visited.problem.empty())
            throw BadInput(visited.problem);
    }
}

AttackScores OtherModels::attack(const JobContext &one, Objective &objective, AttackWatchers watchers) {
    const std::vector<SelectedView> &views = objective.views();
    if (!others_.empty())
        watchers.onResult = [&](const Tensors &pixels) {
            change_ =
                overAllViews(one.job.frame, views, [&](size_t view) { return changeOf(pixels[view], views[view]); });
        };
    AttackScores scores;
    withPartners(one.job.spec.frame, 0, {}, [&](std::vector<Objective *> partners) {
        objective.join(std::move(partners));
        scores = runAttack(one, objective, watchers);
        objective.join({});
    });
    return scores;
}

std::vector<CurvePoint> OtherModels::score(int frame, double eps) {
    const std::vector<std::string> &own = context_.job.frame.cameras;
    std::vector<CurvePoint> points;
    withEach([&](Other &other) {
        const std::vector<std::string> &cameras = other.job.spec.card.cameras;
        Shape shape = change_.sizes().vec();
        shape[0] = std::ssize(cameras);
        const at::Tensor overlay = cameras == own ? change_ : at::zeros(shape);
        for (int64_t view = 0; view < shape[0] && cameras != own; ++view) {
            if (const auto same = std::ranges::find(own, cameras[static_cast<size_t>(view)]); same != own.end())
                overlay[view].copy_(change_[same - own.begin()]);
        }
        other.job.given = {{"overlay", toArray<float>(overlay.flatten()), shape}};
        CurvePoint &point = points.emplace_back(CurvePoint{eps});
        other.frames.visit(frame, other.job.spec.attack, 2, [&](const JobContext &one, Objective &objective) {
            Outputs clean;
            point = runAttack(one, objective, {.cleanOutputs = one.job.frame.earlierFrames ? &clean : nullptr})
                        .tallies(eps);
            other.frames.history.pass(frame, one.job.frame, {}, statesIn(clean));
        });
    });
    change_.reset();
    return points;
}

} // namespace blindspot
