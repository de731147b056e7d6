#include "jobs/run/run.h"

#include <QDateTime>

#include <algorithm>

namespace blindspot {
namespace {

/// The stride follows the steps so far, and not the planned total, so that a long run has pictures from its start.
void thinPictures(Run &run) {
    if (run.steps.size() > 1 && (run.steps.end() - 2)->index % run.pictureStride != 0)
        (run.steps.end() - 2)->dropPictures();
    if (run.steps.back().index % run.pictureStride != 0 || !run.steps.back().hasPictures() ||
        std::ranges::count_if(run.steps, &Step::hasPictures) <= MostPictures + 1)
        return;
    run.pictureStride *= 2;
    for (Step &step : std::span(run.steps).first(run.steps.size() - 1)) {
        if (step.index % run.pictureStride != 0)
            step.dropPictures();
    }
}

template <class T> void addOnce(std::vector<T> &list, const T &element) {
    if (std::ranges::find(list, element) == list.end())
        list.push_back(element);
}

struct Applier {
    Run &run;

    void operator()(const Planned &event) const { run.plan = event; }
    void operator()(const Breakdown &event) const { run.breakdown = event; }
    void operator()(const PrecisionCheck &event) const { run.precisionCheck = event; }
    void operator()(const CleanPass &event) const { run.clean = event.prediction; }
    void operator()(const MemorySample &event) const { run.memory.push_back(event); }
    void operator()(const RoundedPass &event) const { run.rounded = event.prediction.withoutPictures(); }
    void operator()(const NoisePass &event) const { run.noise = event.prediction; }
    void operator()(const Checked &event) const { run.checked = event; }
    void operator()(const Given &event) const { run.job.given = event.arrays; }
    void operator()(const Checkpoint &event) const { run.checkpoint = event; }
    void operator()(const Warning &event) const { addOnce(run.warnings, event); }

    void operator()(const Provenance &event) const { addOnce(run.provenance, event); }
    void operator()(const Preview &event) const { run.preview = event; }
    void operator()(const Activations &event) const { run.activations = event; }
    void operator()(const Transferred &event) const { run.transferred = event.scores; }
    void operator()(const AuditPass & /*unused*/) const {}
    void operator()(const FoundOutputs & /*unused*/) const {}
    void operator()(const ViewGradient & /*unused*/) const {}

    /// Every frame and worker of a data set may give the same note in other words. The first stands for them all.
    void operator()(const Note &event) const {
        if (!run.job.spec.isOnDataSet() || std::ranges::count(run.notes, event.code, &Note::code) == 0)
            addOnce(run.notes, event);
    }

    /// A search that is resumed begins again.
    void operator()(const Trial &event) const {
        std::erase_if(run.trials, [&](const Trial &earlier) { return earlier.index >= event.index; });
        run.trials.push_back(event);
    }

    void operator()(const Found &event) const {
        JobSpec &spec = run.job.spec;
        run.found = event;
        std::tie(spec.attack.eps, spec.attack.stepSize, spec.selection) =
            std::tie(event.eps, event.stepSize, event.selection);
    }

    void operator()(const Result &event) const {
        run.preview.reset();
        run.result = event;
        if (event.prediction && run.job.spec.continuations().empty())
            run.firstFigures = event.prediction->withoutArrays();
    }

    void operator()(const Ended &event) const {
        run.ended = event;
        run.preview.reset();
        if (event.outcome == Outcome::Finished)
            run.checkpoint.reset();
    }

    void operator()(const Reopened &event) const {
        if (run.isAttackOnFrame())
            run.job.spec.task = task::Attack{event.continuations};
        run.job.spec.device = event.device;
        run.job.spec.budgetBytes = event.budgetBytes;
        run.firstFigures = event.firstFigures;
        run.result.reset();
        run.rounded.reset();
        run.noise.reset();
        run.activations.reset();
        run.transferred.clear();
        std::erase_if(run.warnings, [](const Warning &of) { return of.code == Warning::NoBetterThanNoise; });
        run.ended.reset();
    }

    void operator()(const Step &event) const {
        run.steps.push_back(event);
        thinPictures(run);
    }
};

void narrowCurve(std::vector<CurvePoint> &curve, const std::string &head) {
    for (CurvePoint &point : curve) {
        for (Tally *tally : {&point.clean, &point.attacked, &point.noise})
            *tally = tallyOfHead(*tally, head);
        for (StageScore &stage : point.stages)
            stage.worst = tallyOfHead(stage.worst, head);
        narrowCurve(point.afterwards, head);
    }
}

} // namespace

void Run::apply(const Event &event) { std::visit(Applier{*this}, event); }

std::vector<Event> Run::events() const {
    std::vector<Event> all;
    if (!job.spec.continuations().empty())
        all.emplace_back(reopening(job.spec));
    all.insert(all.end(), warnings.begin(), warnings.end());
    all.insert(all.end(), notes.begin(), notes.end());
    all.insert(all.end(), provenance.begin(), provenance.end());
    if (!job.given.empty())
        all.emplace_back(Given{job.given});
    if (plan)
        all.emplace_back(*plan);
    if (breakdown)
        all.emplace_back(*breakdown);
    if (precisionCheck)
        all.emplace_back(*precisionCheck);
    if (clean)
        all.emplace_back(CleanPass{*clean});
    all.insert(all.end(), trials.begin(), trials.end());
    if (found)
        all.emplace_back(*found);
    all.insert(all.end(), steps.begin(), steps.end());
    all.insert(all.end(), memory.begin(), memory.end());
    if (checkpoint)
        all.emplace_back(*checkpoint);
    if (result)
        all.emplace_back(*result);
    if (rounded)
        all.emplace_back(RoundedPass{*rounded});
    if (noise)
        all.emplace_back(NoisePass{*noise});
    if (!transferred.empty())
        all.emplace_back(Transferred{transferred});
    if (activations)
        all.emplace_back(*activations);
    if (ended && ended->outcome != Outcome::Interrupted)
        all.emplace_back(*ended);
    return all;
}

bool Run::isTiled() const { return std::ranges::count(notes, Note::Tiles, &Note::code) > 0; }

Job Run::jobAgain() const {
    Job again{.spec = job.spec,
              .frame = job.frame,
              .modelSha256 = provenance.empty() ? job.modelSha256 : modelSha256(),
              .given = job.given,
              .isTiled = isTiled() && !job.spec.isOnDataSet()}; // There each frame has tiles only if it needs them.
    if (OutputCard &output = again.spec.card.output; !steps.empty() && rules() == 0) {
        // The first rules took any scores for logits, and axis 1 for the classes, where the card did not say.
        output.scores = "logits";
        if (!output.classAxis && (output.kind.empty() || output.kind == "birds-eye"))
            output.classAxis = 1;
    }
    return again;
}

Reopened Run::reopening(const JobSpec &spec) const {
    const std::span<const Continuation> more = spec.continuations();
    return {{more.begin(), more.end()}, more.empty() ? std::nullopt : firstFigures, spec.device, spec.budgetBytes};
}

const Trial *Run::heldTrial() const {
    const auto held = found ? std::ranges::find(trials, found->trial, &Trial::index) : trials.end();
    return held != trials.end() ? &*held : nullptr;
}

bool Run::canResume() const {
    if (job.spec.search && result) // It was stopped, and has settled on the best so far.
        return false;
    return (isAttack() || job.spec.isOnDataSet()) && ended && !hasFinished() && ended->outcome != Outcome::BadInput &&
           std::ranges::count(notes, Note::Restarted, &Note::code) == 0;
}

std::optional<Checkpoint> Run::resultAsCheckpoint() const {
    if (!result || !isAttackOnFrame())
        return {};
    Checkpoint start{.steps = static_cast<int>(steps.size()), .start = result->start, .hasBegun = true};
    for (size_t view = 0; view < job.frame.cameras.size(); ++view) {
        if (job.spec.selection.touches(job.frame.cameras[view]))
            start.tensors.push_back({StateTensor::Difference, job.frame.cameras[view], result->values.slice(view)});
    }
    return start;
}

Run Run::outline() const {
    Run run = *this;
    run.hasArrays = false;
    run.job.frame = {job.frame.cameras};
    run.job.given.clear();
    std::ranges::for_each(run.steps, &Step::dropPictures);
    for (Trial &trial : run.trials)
        trial.prediction = trial.prediction.withoutArrays();
    for (ModuleChange &change : run.activations ? std::span(run.activations->modules) : std::span<ModuleChange>())
        change.cells = {};
    if (run.clean)
        run.clean = run.clean->withoutPictures();
    if (run.result) {
        run.result->values = {};
        run.result->arrays.clear();
        if (run.result->prediction)
            run.result->prediction = run.result->prediction->withoutPictures();
    }
    if (run.checkpoint) {
        run.checkpoint->dropValues();
        if (run.checkpoint->best)
            run.checkpoint->best = run.checkpoint->best->withoutArrays();
    }
    return run;
}

Run Run::ofHead(const std::string &name) const {
    Run alone = *this;
    alone.job.spec = job.spec.ofHead(name);
    const auto narrow = [&](std::optional<Prediction> &prediction) {
        if (prediction)
            prediction = prediction->ofHead(name);
    };
    for (std::optional<Prediction> *prediction : {&alone.clean, &alone.rounded, &alone.noise, &alone.firstFigures})
        narrow(*prediction);
    for (Trial &trial : alone.trials)
        trial.prediction = trial.prediction.ofHead(name);
    for (Step &step : alone.steps)
        step.prediction = step.prediction.ofHead(name);
    if (alone.result) {
        narrow(alone.result->prediction);
        narrowCurve(alone.result->curve, name);
    }
    if (alone.checkpoint) {
        narrow(alone.checkpoint->best);
        narrowCurve(alone.checkpoint->curve, name);
    }
    return alone;
}

std::vector<std::string> Run::headNames() const {
    std::vector<std::string> names{job.spec.attackedHeads().front().head};
    for (const OutputCard &head : job.spec.card.heads()) {
        if (!job.spec.card.otherHeads.empty() && head.name != names.front())
            names.push_back(head.name);
    }
    return names;
}

int64_t Run::arrayBytes() const {
    size_t bytes = result ? result->values.elements().size_bytes() : 0;
    for (const Step &step : steps)
        bytes += step.gradient.levels.elements().size() + step.perturbation.levels.elements().size() +
                 step.prediction.classes.elements().size_bytes() + step.prediction.values.elements().size_bytes();
    for (const Trial &trial : trials)
        bytes += trial.prediction.classes.elements().size_bytes();
    for (const ModuleChange &change : activations ? std::span(activations->modules) : std::span<const ModuleChange>())
        bytes += change.cells.elements().size();
    for (const StateTensor &tensor : checkpoint ? checkpoint->tensors : std::vector<StateTensor>())
        bytes += std::visit([](const auto &values) { return values.elements().size_bytes(); }, tensor.values);
    for (const std::vector<NamedArray> &arrays : {job.given, result ? result->arrays : std::vector<NamedArray>()}) {
        for (const NamedArray &array : arrays)
            bytes += array.values.elements().size_bytes();
    }
    return static_cast<int64_t>(bytes + job.frame.pixels.elements().size());
}

double Run::seconds() const {
    if (!trials.empty())
        return std::accumulate(trials.begin(), trials.end(), 0.0,
                               [](double sum, const Trial &trial) { return sum + trial.seconds; });
    if (!steps.empty() && devicesIn(device()).size() > 1) // Its steps overlap.
        return steps.back().endedAt;
    return std::accumulate(steps.begin(), steps.end(), 0.0,
                           [](double sum, const Step &step) { return sum + step.seconds; });
}

const Prediction *Run::keptPrediction() const {
    if (result && result->prediction)
        return &*result->prediction;
    return !result && ended && checkpoint && checkpoint->best ? &*checkpoint->best : nullptr;
}

const Prediction *Run::latestPrediction() const {
    if (keptPrediction() != nullptr)
        return keptPrediction();
    return steps.empty() ? nullptr : &steps.back().prediction;
}

const std::vector<CurvePoint> &Run::curve() const {
    static const std::vector<CurvePoint> none;
    return result ? result->curve : (checkpoint ? checkpoint->curve : none);
}

std::optional<std::pair<Prediction, Prediction>> Run::effect() const {
    if (!curve().empty() && curve().back().attacked.frames() > 0)
        return std::pair(predictionOf(curve().back().clean), predictionOf(curve().back().attacked));
    if (isAttackOnFrame() && clean && latestPrediction() != nullptr)
        return std::pair(*clean, *latestPrediction());
    return {};
}

Rounding Run::roundingOf(const Result *of) const {
    const AttackSettings &attack = job.spec.attack;
    return {wholeLevelsWithin(attack.eps),
            attack.norm == Norm::L2 ? std::optional(of != nullptr ? of->roundsUpFrom : 1) : std::nullopt};
}

double Run::recentStepSeconds() const {
    const auto recent = std::span(steps).last(std::min<size_t>(steps.size(), 5));
    double seconds = 0;
    for (const Step &step : recent)
        seconds += step.seconds / static_cast<double>(recent.size());
    return seconds;
}

std::optional<double> Run::secondsLeft() const {
    if (steps.empty() || (isAttackOnFrame() && job.spec.attack.isWorstCase())) // Its attacks differ in length.
        return {};
    // An attack ends with three forward passes, which take about a step.
    return recentStepSeconds() / static_cast<double>(devicesIn(device()).size()) *
           (job.stepCount() - static_cast<double>(steps.size()) + (isAttack() ? 1 : 0));
}

int64_t Run::peakBytes() const {
    int64_t peak = ended ? ended->peakBytes : 0;
    for (const MemorySample &sample : memory)
        peak = std::max(peak, sample.totalBytes);
    return peak;
}

std::vector<int> Run::restartSteps() const {
    if (!isAttackOnFrame())
        return {};
    const JobSpec &spec = job.spec;
    const int64_t end = spec.continuations().empty() ? std::ssize(steps) : spec.ownStepCount();
    std::vector<int> starts;
    for (int restart = 1; restart < spec.attack.restarts && int64_t{restart} * spec.attack.steps < end; ++restart)
        starts.push_back(restart * spec.attack.steps);
    return starts;
}

std::string timestamp() { return QDateTime::currentDateTimeUtc().toString(Qt::ISODate).toStdString(); }

} // namespace blindspot
