#include "jobs/objects/object_jobs.h"

#include "core/errors.h"

#include <cmath>

namespace blindspot {
namespace {

LossSettings lossOnHead(const JobSpec &spec, const OutputCard &head) {
    LossSettings loss{.kind = head.isDetector() ? LossKind::Vanish : LossKind::CrossEntropy,
                      .against = Reference::Clean,
                      .passes = spec.loss.passes};
    if (!spec.card.otherHeads.empty())
        loss.heads = {{head.name}};
    return loss;
}

} // namespace

bool offersGoal(const FrameObjects &objects, Goal goal) {
    const OutputCard &head = objects.head;
    return goal == Goal::Vanish ||
           (goal == Goal::Move ? head.isDetector() : !head.isMasks() && head.classes.size() != 1);
}

Job onObject(Job job, const FrameObjects &objects, const FrameObject &object, Goal goal, std::optional<int> target) {
    const OutputCard &head = objects.head;
    if (!object.canBeChosen())
        throw BadInput("The model does not see " + object.key.name + " in the clean frame; choose another object.");
    if (!offersGoal(objects, goal))
        throw BadInput(goal == Goal::Move ? "Only a detector's box can be moved."
                                          : "This model's objects have no other class to take.");
    if (target && goal != Goal::Class)
        throw BadInput("A target class goes with the goal class.");
    if (target == object.key.label)
        throw BadInput("The target is the class that " + object.key.name + " has already.");
    if (goal == Goal::Class && !target && !head.isDetector())
        throw BadInput("A part of a map takes another class whenever it vanishes; name the one that it is to take.");
    LossSettings loss = lossOnHead(job.spec, head);
    loss.target = target;
    if (head.isDetector() && goal != Goal::Vanish)
        loss.kind = goal == Goal::Move ? LossKind::BoxPlace : LossKind::BoxClass;
    if (goal == Goal::Move)
        loss.boxParts = {0};
    if (!head.isDetector() && goal == Goal::Vanish)
        loss.vanishing = object.key.label;
    job.spec.loss = loss;
    job.spec.aim.reset();
    job.spec.object = {object.key, goal};
    return job;
}

Job onAllObjects(Job job, const FrameObjects &objects) {
    if (objects.all.empty())
        throw BadInput("The model sees no objects in this frame.");
    job.spec.loss = lossOnHead(job.spec, objects.head);
    job.spec.aim.reset();
    return job;
}

Selection pixelsOf(const FrameObject &object, const Frame &frame, bool areOwn) {
    if (object.place.sightings.empty())
        throw BadInput(frame.calibration.empty() && !object.key.isBox2d()
                           ? "Without calibration it is not known which pixels are those of " + object.key.name + '.'
                           : "No camera sees " + object.key.name + ", so it has no pixels of its own.");
    Selection selection{areOwn ? std::vector<std::string>() : frame.cameras};
    for (const auto &[view, area] : object.place.sightings) {
        const std::string &camera = frame.cameras[view];
        const auto width = static_cast<int>(frame.sizeOf(view).width);
        const auto height = static_cast<int>(frame.sizeOf(view).height);
        const int left = std::max(static_cast<int>(std::floor(area[0])), 0);
        const int top = std::max(static_cast<int>(std::floor(area[1])), 0);
        const int right = std::min(static_cast<int>(std::ceil(area[0] + area[2])), width);
        const int bottom = std::min(static_cast<int>(std::ceil(area[1] + area[3])), height);
        std::erase(selection.views, camera);
        if (areOwn)
            selection.regions.push_back({camera, left, top, right - left, bottom - top});
        else
            selection.regions.insert(selection.regions.end(), {{camera, 0, 0, width, top},
                                                               {camera, 0, top, left, bottom - top},
                                                               {camera, right, top, width - right, bottom - top},
                                                               {camera, 0, bottom, width, height - bottom}});
    }
    std::erase_if(selection.regions, [&](const Region &region) { return !region.liesInside(frame); });
    if (selection.empty())
        throw BadInput("There are no such pixels: " + object.key.name + " fills the images, or none of them.");
    return selection;
}

Job searchJob(Job job, Search::Axis axis) {
    AttackSettings &attack = job.spec.attack;
    if (attack.method == Method::Overlay)
        throw BadInput("An overlay is applied as it is, so there is nothing to search for.");
    if (attack.isCorruption() || attack.isWorstCase())
        throw BadInput("A search repeats one attack, and no corruption or worst case; take PGD or APGD.");
    if (attack.isPatch && axis != Search::Axis::Pixels)
        throw BadInput("A patch has no eps to search for; search for its smallest share of pixels.");
    attack.stopsEarly = infoOf(attack.method).isIterative; // A trial asks only whether it fools.
    job.spec.search = {axis, attack.eps, attack.stepSize, job.spec.selection};
    return job;
}

JobSpec asSetUp(const JobSpec &spec) {
    JobSpec chosen = spec.atSearchLimit();
    if (spec.object || spec.isLadder())
        chosen.loss = {.kind = JobSpec{.card = spec.card}.leadHead().isDetector() ? LossKind::Detection
                                                                                  : LossKind::CrossEntropy,
                       .passes = spec.loss.passes};
    if (spec.patch) // Its settings are the patch dialog's.
        chosen.attack = {.seed = spec.attack.seed};
    chosen.attack.stopsEarly = chosen.attack.stopsEarly && !spec.search;
    chosen.object.reset();
    chosen.search.reset();
    return chosen;
}

} // namespace blindspot
