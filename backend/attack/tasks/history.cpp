#include "attack/tasks/history.h"

#include "attack/loop/objective.h"
#include "attack/model/loaded_model.h"
#include "core/errors.h"
#include "core/text.h"

namespace blindspot {
namespace {

/// A frame's arrays share one block of memory, which any of them would keep.
Past::Earlier keptOf(const Frame &frame, Tensors pixels, const InputCard &card) {
    Past::Earlier kept{{.cameras = frame.cameras,
                        .calibration = frame.calibration.copy(),
                        .viewSizes = frame.viewSizes,
                        .ego = frame.ego}};
    if (card.frames > 1) {
        kept.frame.pixels = frame.pixels;
        kept.pixels = std::move(pixels);
        kept.pixels.resize(frame.cameras.size());
    }
    return kept;
}

bool canFollow(const Frame &frame, const SharedPast &past) {
    return !past || past->frames.front().frame.pixels.empty() || past->frames.front().frame.hasRigOf(frame);
}

} // namespace

SharedPast SceneHistory::before(int number, const Frame &frame) {
    const int first = number - frame.earlierFrames.value_or(0);
    std::erase_if(known_, [&](const auto &entry) { return entry.first <= first || entry.first > number + 1; });
    if (known_.empty() || known_.begin()->first > number)
        known_ = {{first, nullptr}};
    for (int next = std::prev(known_.upper_bound(number))->first; next < number; ++next)
        walkOver(next);
    known_.erase(known_.begin(), known_.find(number));
    if (!canFollow(frame, known_.at(number)))
        throw BadInput(
            "The model takes several frames at once, and those before this one have images of another size.");
    return known_.at(number);
}

void SceneHistory::walkOver(int number) {
    known_.erase(known_.begin(), known_.find(number));
    const FetchedFrame fetched = context_->fetchFrame({number});
    if (fetched.isSceneLost)
        throw std::runtime_error("The model needs the scene's earlier frames. " + fetched.problem);
    std::string problem = fetched.problem;
    if (problem.empty() && !canFollow(fetched.frame, known_.at(number)))
        problem = "Its images have another size than those before.";
    if (problem.empty()) {
        pass(number, fetched.frame, {}, statesAfter(number, fetched.frame));
        return;
    }
    known_[number + 1] = known_.at(number);
    context_->report(Warning{"history-gap", "The history goes on over frames that cannot be used, as if they had been "
                                            "dropped. One is frame " +
                                                std::to_string(number) + ": " + problem});
}

Tensors SceneHistory::statesAfter(int number, const Frame &frame) const {
    const JobSpec &spec = context_->job.spec;
    if (std::ranges::none_of(spec.card.arguments, &ArgumentCard::isState))
        return {};
    Job job{spec, frame};
    job.spec.task = task::Predict{};
    job.spec.frame = number;
    job.spec.budgetBytes = context_->budgetBytes();
    const JobContext inner{.job = job,
                           .device = context_->device,
                           .model = context_->model,
                           .report = [](const Event &) {},
                           .seconds = context_->seconds,
                           .past = known_.at(number)};
    const std::unique_ptr<Model> model = makeModel(inner, {.precision = spec.precision, .followsOtherFrames = true});
    const Model::Info info = model->info();
    model->plan({.heldBytes = info.inputBytes + info.outputBytes});
    model->prepare();
    Tensors states;
    model->predict(cleanPixels(selectedViews(frame, spec.selection, inner.device.torchDevice()), info.pixelType),
                   Objective::seedOf(spec, 0), [&](const Outputs &outputs) { states = statesIn(outputs); });
    return states;
}

void SceneHistory::pass(int number, const Frame &frame, Tensors pixels, Tensors states) {
    if (!frame.earlierFrames)
        return;
    const InputCard &card = context_->job.spec.card.input;
    Past next{{keptOf(frame, std::move(pixels), card)}, std::move(states)};
    if (const SharedPast &past = known_.at(number); past && card.frames > 2)
        std::copy_n(past->frames.begin(), std::min<int64_t>(std::ssize(past->frames), card.frames - 2),
                    std::back_inserter(next.frames));
    known_[number + 1] = std::make_shared<const Past>(std::move(next));
}

SharedPast pastOfOwnFrame(const JobContext &context, bool onlyPlans) {
    const Job &job = context.job;
    if (!job.spec.card.hasHistory())
        return nullptr;
    if (!job.frame.earlierFrames) {
        context.report(Note{"no-history", "The model has history, but the scene does not say how its frames follow "
                                          "one another, so each is taken as the first of a drive."});
        return nullptr;
    }
    if (job.frame.ego && job.frame.ego->canBus.empty() &&
        std::ranges::count(job.spec.card.arguments, "can_bus", &ArgumentCard::from) > 0)
        context.report(Warning{"can-bus-missing",
                               "The frame " + inQuotes(job.frame.name) +
                                   " has no messages of nuScenes' CAN bus "
                                   "expansion, so the model gets zeros for acceleration, rotation rate and velocity."});
    const int earlier = *job.frame.earlierFrames;
    if (earlier == 0)
        return nullptr;
    if (!job.spec.isOnDataSet())
        context.report(Note{"history", "The model has seen the scene's " +
                                           counted(static_cast<size_t>(earlier), "earlier frame") + ", clean."});
    const at::Device device = context.device.torchDevice();
    if (SharedPast known = context.model.knownPast(job, device))
        return known;
    if (onlyPlans)
        return std::make_shared<const Past>(Past{{keptOf(job.frame, {}, job.spec.card.input)}});
    bool hasGap = false;
    JobContext watched = context;
    watched.report = [&](const Event &warning) {
        if (!std::exchange(hasGap, true))
            context.report(warning);
    };
    SharedPast past = SceneHistory(watched).before(job.spec.frame, job.frame);
    if (!hasGap) // The next job must hear of it too.
        context.model.rememberPast(job, device, past);
    return past;
}

} // namespace blindspot
