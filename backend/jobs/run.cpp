#include "jobs/run.h"

#include <algorithm>

namespace blindspot {
namespace {

constexpr int MostPictures = 128;

void dropPictures(Step &step) {
    step.gradient.levels = step.perturbation.levels = {};
    step.prediction = step.prediction.figures();
}

/// By what there is, not by what is to come, so that the start of a very long run can be looked through too.
void thinPictures(Run &run) {
    if (run.steps.size() > 1 && (run.steps.end() - 2)->index % run.pictureStride != 0)
        dropPictures(*(run.steps.end() - 2));
    if (run.steps.back().index % run.pictureStride != 0 || !run.steps.back().hasPictures() ||
        std::ranges::count_if(run.steps, &Step::hasPictures) <= MostPictures + 1)
        return;
    run.pictureStride *= 2;
    for (Step &step : std::span(run.steps).first(run.steps.size() - 1)) {
        if (step.index % run.pictureStride != 0)
            dropPictures(step);
    }
}

struct Applier {
    Run &run;

    void operator()(const Planned &event) const { run.plan = event; }
    void operator()(const Breakdown &event) const { run.breakdown = event; }
    void operator()(const PrecisionCheck &event) const { run.precisionCheck = event; }
    void operator()(const CleanPass &event) const { run.clean = event.prediction; }
    void operator()(const MemorySample &event) const { run.memory.push_back(event); }
    void operator()(const Result &event) const { run.result = event; }
    void operator()(const Ended &event) const { run.ended = event; }

    void operator()(const Warning &event) const {
        if (std::ranges::find(run.warnings, event) == run.warnings.end())
            run.warnings.push_back(event);
    }

    void operator()(const Step &event) const {
        run.steps.push_back(event);
        thinPictures(run);
    }
};

} // namespace

void Run::apply(const Event &event) { std::visit(Applier{*this}, event); }

std::vector<Event> Run::events() const {
    std::vector<Event> all(warnings.begin(), warnings.end());
    if (plan)
        all.emplace_back(*plan);
    if (breakdown)
        all.emplace_back(*breakdown);
    if (precisionCheck)
        all.emplace_back(*precisionCheck);
    if (clean)
        all.emplace_back(CleanPass{*clean});
    all.insert(all.end(), steps.begin(), steps.end());
    all.insert(all.end(), memory.begin(), memory.end());
    if (result)
        all.emplace_back(*result);
    if (ended)
        all.emplace_back(*ended);
    return all;
}

const Prediction *Run::latestPrediction() const {
    if (result && result->prediction)
        return &*result->prediction;
    return steps.empty() ? nullptr : &steps.back().prediction;
}

double Run::recentStepSeconds() const {
    const auto recent = std::span(steps).last(std::min<size_t>(steps.size(), 5));
    double seconds = 0;
    for (const Step &step : recent)
        seconds += step.seconds / static_cast<double>(recent.size());
    return seconds;
}

std::optional<double> Run::secondsLeft() const {
    if (steps.empty())
        return {};
    // An attack ends with a forward pass, which takes about half a step.
    return recentStepSeconds() *
           (job.spec.stepCount() - static_cast<double>(steps.size()) + (job.spec.task == Task::Attack ? 0.5 : 0));
}

int64_t Run::peakBytes() const {
    int64_t peak = ended ? ended->peakBytes : 0;
    for (const MemorySample &sample : memory)
        peak = std::max(peak, sample.totalBytes);
    return peak;
}

std::vector<int> Run::restartSteps() const {
    const JobSpec &spec = job.spec;
    const int64_t end = spec.continuations.empty() ? std::ssize(steps) : spec.continuations.front().firstStep;
    std::vector<int> starts;
    for (int restart = 1; restart < spec.attack.restarts && int64_t{restart} * spec.attack.steps < end; ++restart)
        starts.push_back(restart * spec.attack.steps);
    return starts;
}

Step withoutSurplusPictures(Step step, const JobSpec &spec) {
    const int stride = std::max((spec.stepCount() - 1) / 100 + 1, 1);
    if (step.index % stride != 0 && step.index + 1 != spec.stepCount())
        dropPictures(step);
    return step;
}

} // namespace blindspot
