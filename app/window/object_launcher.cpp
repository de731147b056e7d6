#include "window/object_launcher.h"

#include "core/errors.h"
#include "core/strongest_pixels.h"

namespace blindspot {
namespace {

Job withSearch(Job job, std::optional<Search::Axis> axis) {
    return axis ? searchJob(std::move(job), *axis) : std::move(job);
}

Job gradientOfAllViews(Job job) {
    job.spec.task = task::Gradient{};
    job.spec.selection = {job.frame.cameras};
    job.spec.attack = {.seed = job.spec.attack.seed};
    return job;
}

} // namespace

ObjectLauncher::ObjectLauncher(JobQueue &queue, Background &background, Messages &messages, Launcher &launcher)
    : background_(background), messages_(messages), launcher_(launcher) {
    connect(&queue, &JobQueue::turnEnded, this, [this, &queue](RunId id) {
        if (const auto waiting = awaitingGradient_.extract(id); waiting && queue.find(id)->run.hasFinished())
            attackStrongest(queue.find(id)->run, waiting.mapped().first, waiting.mapped().second);
    });
    // A gradient that was cancelled while it waited has no turn, and a later run may be given its number.
    connect(&queue, &JobQueue::runAdded, this, [this](RunId id) { awaitingGradient_.erase(id); });
}

RunId ObjectLauncher::start(const std::function<Job(Job)> &change) try {
    const std::optional<Job> job = launcher_.attackJob();
    if (!job)
        return 0;
    Job changed = change(*job);
    if (changed.spec.selection.empty())
        throw BadInput("Select some pixels to attack.");
    return launcher_.start(std::move(changed));
} catch (const BadInput &refusal) {
    Q_EMIT messages_.problem(QString::fromUtf8(refusal.what()));
    return 0;
}

void ObjectLauncher::startGradient(const FrameObjects &objects, const FrameObject &object) {
    start([&](const Job &job) { return gradientOfAllViews(onObject(job, objects, object, Goal::Vanish, {})); });
}

void ObjectLauncher::startAttack(const FrameObjects &objects, const FrameObject &object, const Request &request) {
    Job attack;
    const RunId id = start([&](const Job &job) {
        attack = onObject(job, objects, object, request.goal, request.target);
        if (request.pixels == Pixels::Own || request.pixels == Pixels::Others)
            attack.spec.selection = pixelsOf(object, job.frame, request.pixels == Pixels::Own);
        const Job whole = withSearch(attack, request.search); // So that it is refused before any gradient is taken.
        return request.pixels == Pixels::Strongest ? gradientOfAllViews(attack) : whole;
    });
    if (id != 0 && request.pixels == Pixels::Strongest)
        awaitingGradient_[id] = {attack, request};
}

void ObjectLauncher::attackStrongest(const Run &gradient, Job job, const Request &request) {
    background_.run(
        [values = gradient.result.value_or(Result()).values, job = std::move(job), request] {
            Job attack = job;
            attack.spec.selection = selectionOfMasks(strongestShare(values, request.strongestShare), job.frame);
            if (attack.spec.selection.empty())
                throw BadInput("The object's gradient is zero, so it has no strongest pixels.");
            return withSearch(attack, request.search);
        },
        [this](const Job &attack) { launcher_.start(attack); });
}

void ObjectLauncher::startLadder(const FrameObjects &objects) {
    start([&](const Job &job) { return searchJob(onAllObjects(job, objects), Search::Axis::Ladder); });
}

void ObjectLauncher::startSearch(Search::Axis axis) {
    start([&](const Job &job) { return searchJob(job, axis); });
}

} // namespace blindspot
