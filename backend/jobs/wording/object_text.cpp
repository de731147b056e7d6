#include "jobs/wording/object_text.h"

#include "core/text.h"
#include "jobs/options/settings.h"
#include "jobs/wording/run_text.h"
#include "jobs/wording/search_text.h"

#include <QString>

namespace blindspot {
namespace {

std::string classWord(const OutputCard &head, int label) {
    const std::string name = classText(head, label);
    return hasOnlyDigits(name) ? "class " + name : name;
}

} // namespace

std::string fateWord(ObjectFate fate) {
    constexpr auto Words = std::to_array({"not seen", "kept", "shrunk", "moved", "invented", "lost"});
    return Words.at(static_cast<size_t>(fate));
}

std::string fateText(const FrameObject &object, const OutputCard &head) {
    const ObjectOutcome &outcome = object.outcome;
    std::string word = fateWord(outcome.fate);
    if (outcome.fate == ObjectFate::Moved)
        return word + ' ' + distanceText(outcome.metres);
    if (!outcome.successor)
        return word;
    return word +
           (outcome.successor == object.key.label ? ", displaced" : ", now " + classWord(head, *outcome.successor));
}

std::string camerasText(const FrameObject &object, const Frame &frame) {
    std::vector<std::string> names;
    names.reserve(object.place.sightings.size());
    for (const Sighting &sighting : object.place.sightings)
        names.push_back(shortCameraName(frame.cameras.at(sighting.view)));
    return joined(names);
}

std::string scoreText(double score) { return std::isnan(score) ? "" : formatPercent(score); }

std::string distanceText(double metres) {
    return std::isnan(metres) ? "" : QString::number(metres, 'f', metres < 9.95 ? 1 : 0).toStdString() + " m";
}

std::string sourceText(const FrameObjects &objects) {
    switch (objects.source) {
    case FrameObjects::Source::Detector:
        return "The detector's boxes, with their scores.";
    case FrameObjects::Source::DataSet:
        return "The data set's boxes. A score is the share of the drawn cells in a box that have its class.";
    case FrameObjects::Source::Parts:
        return "The clean map's connected parts. A score is the share of a part's drawn cells that have its class.";
    case FrameObjects::Source::None:
        break;
    }
    return "This model gives neither boxes nor a map of classes, so it has no objects.";
}

std::vector<const FrameObject *> brokenObjects(const FrameObjects &objects) {
    std::vector<const FrameObject *> broken;
    for (const FrameObject &object : objects.all) {
        if (objects.hasFates && object.outcome.hasFallen())
            broken.push_back(&object);
    }
    // What the model had seen comes before what it made up, and the large before the small.
    std::ranges::stable_sort(broken, std::greater(), [](const FrameObject *object) {
        double area = 0;
        for (const Sighting &sighting : object->place.sightings)
            area += sighting.area[2] * sighting.area[3];
        return std::tuple(object->canBeChosen(), object->outcome.fate, area);
    });
    return broken;
}

std::string brokenText(const FrameObjects &objects) {
    if (!objects.hasFates)
        return {};
    std::vector<std::string> parts;
    for (const ObjectFate fate : {ObjectFate::Lost, ObjectFate::Shrunk, ObjectFate::Moved, ObjectFate::Invented}) {
        const auto count = std::ranges::count(objects.all, fate, [](const FrameObject &of) { return of.outcome.fate; });
        if (count > 0)
            parts.push_back(std::to_string(count) + ' ' + fateWord(fate));
    }
    const auto seen = static_cast<size_t>(std::ranges::count_if(objects.all, &FrameObject::canBeChosen));
    return counted(seen, "object") + " seen: " + (parts.empty() ? "all kept" : joined(parts));
}

std::string goalText(const JobSpec &spec) {
    if (!spec.object)
        return {};
    const std::string &name = spec.object->key.name;
    if (spec.object->goal == Goal::Class)
        return "give " + name +
               (spec.loss.target ? " the class " + classText(spec.leadHead(), *spec.loss.target) : " another class");
    return spec.object->goal == Goal::Move ? "move " + name : "make " + name + " vanish";
}

std::string chosenObjectText(const Run &run, const FrameObjects &objects) {
    const JobSpec &spec = run.job.spec;
    const Prediction *attacked = run.isAttackOnFrame() ? run.latestPrediction() : nullptr;
    if (!spec.object || !run.clean || attacked == nullptr || !attacked->hasPicture())
        return {};
    const ObjectTracker tracker(*run.clean, *attacked, objects.head);
    const FrameObject object{.key = spec.object->key, .outcome = tracker.outcomeOf(spec.object->key)};
    const double after = object.outcome.after;
    return "The attack was to " + goalText(spec) +
           (tracker.meets(*spec.object, spec.loss.target) ? ", and did" : ", and failed") + ": its fate is \"" +
           fateText(object, objects.head) + "\", and its score went from " + scoreText(object.outcome.before) +
           (std::isnan(after) ? " to no box" : " to " + scoreText(after));
}

FigureTable objectTable(std::span<const FrameObject *const> rows, const FrameObjects &objects, const Run &run) {
    FigureTable table{{"Object", "Cameras", "Fate", "Distance", "Before", "After", "Fell at"}, {}, 3};
    for (const FrameObject *object : rows)
        table.rows.push_back({object->key.name, camerasText(*object, run.job.frame),
                              objects.hasFates || !object->canBeChosen() ? fateText(*object, objects.head) : "",
                              distanceText(object->distance), scoreText(object->outcome.before),
                              scoreText(object->outcome.after), amountText(run, object->fellAt)});
    return withoutEmptyColumns(table);
}

} // namespace blindspot
