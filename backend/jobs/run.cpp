#include "jobs/run.h"

#include <algorithm>

namespace blindspot {
namespace {

struct Applier {
    Run &run;

    void operator()(const Planned &event) const { run.plan = event; }
    void operator()(const Breakdown &event) const { run.breakdown = event; }
    void operator()(const PrecisionCheck &event) const { run.precisionCheck = event; }
    void operator()(const CleanPass &event) const { run.clean = event.prediction; }
    void operator()(const MemorySample &event) const { run.memory.push_back(event); }
    void operator()(const Warning &event) const { run.warnings.push_back(event); }
    void operator()(const Result &event) const { run.result = event; }
    void operator()(const Ended &event) const { run.ended = event; }

    void operator()(const Step &event) const {
        if (!run.steps.empty())
            run.steps.back() = withoutSurplusPictures(run.steps.back(), run.job.spec);
        run.steps.push_back(event);
    }
};

} // namespace

void Run::apply(const Event &event) { std::visit(Applier{*this}, event); }

std::vector<Event> Run::events() const {
    std::vector<Event> all(warnings.begin(), warnings.end());
    if (plan)
        all.emplace_back(*plan);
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

std::optional<double> Run::secondsLeft() const {
    if (steps.empty())
        return {};
    const auto recent = std::span(steps).last(std::min<size_t>(steps.size(), 5));
    double seconds = 0;
    for (const Step &step : recent)
        seconds += step.seconds / static_cast<double>(recent.size());
    // An attack ends with a forward pass, which takes about half a step.
    return seconds *
           (job.spec.stepCount() - static_cast<double>(steps.size()) + (job.spec.task == Task::Attack ? 0.5 : 0));
}

int64_t Run::peakBytes() const {
    int64_t peak = ended ? ended->peakBytes : 0;
    for (const MemorySample &sample : memory)
        peak = std::max(peak, sample.totalBytes);
    return peak;
}

Step withoutSurplusPictures(Step step, const JobSpec &spec) {
    const int stride = std::max((spec.stepCount() - 1) / 100 + 1, 1);
    if (step.index % stride != 0 && step.index + 1 != spec.stepCount()) {
        step.gradient.levels = step.perturbation.levels = {};
        step.prediction.classes = {};
        step.prediction.confidence = {};
    }
    return step;
}

} // namespace blindspot
