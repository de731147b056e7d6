#include "cli/answers.h"

#include "core/text.h"
#include "jobs/replay/moment.h"
#include "jobs/wording/object_text.h"
#include "jobs/wording/run_text.h"
#include "jobs/wording/search_text.h"
#include "jobs/wording/worst_frames.h"

namespace blindspot {
namespace {

/// Of the last gradient that the run took.
std::vector<std::pair<std::string, double>> cameraShares(const Run &run) {
    std::vector<std::pair<std::string, double>> shares;
    for (size_t view = 0; const double share : Moment{&run}.gradientShares())
        shares.emplace_back(run.job.frame.cameras.at(view++), share);
    std::erase_if(shares, [](const auto &camera) { return std::isnan(camera.second); });
    return shares;
}

std::string asLine(const std::string &text) { return text.empty() ? "" : text + ".\n"; }

} // namespace

Json objectsJson(const FrameObjects &objects, const Run &run) {
    Json list = Json::array();
    for (const FrameObject &object : objects.all) {
        const ObjectOutcome &outcome = object.outcome;
        Json own{{"name", object.key.name},
                 {"class", object.key.label},
                 {"distance", object.distance},
                 {"cameras", Json::object()},
                 {"clean_score", outcome.before}};
        for (const auto &[view, area] : object.place.sightings)
            own["cameras"][run.job.frame.cameras.at(view)] = area;
        const Json became = outcome.successor ? Json(outcome.successor.value_or(0)) : Json();
        if (objects.hasFates)
            own.update({{"final_score", outcome.after},
                        {"fate", fateWord(outcome.fate)},
                        {"became", became},
                        {"moved_metres", outcome.metres}});
        if (run.job.spec.isLadder())
            own["fell_at"] = object.fellAt;
        list.push_back(own);
    }
    return list;
}

Json answersJson(const Run &run) {
    const JobSpec &spec = run.job.spec;
    Json object = Json::object();
    if (spec.object)
        object["object"] = spec.object->key.name;
    if (const FrameObjects objects = run.isAttackOnFrame() ? objectsOf(run) : FrameObjects();
        objects.source != FrameObjects::Source::None)
        object["objects"] = objectsJson(objects, run);
    for (const auto &[camera, share] : cameraShares(run))
        object["gradient_shares"][camera] = share;
    return object;
}

std::string answersText(const Run &run) {
    constexpr size_t MostRows = 10;
    const JobSpec &spec = run.job.spec;
    std::string text;
    if (run.isAttackOnFrame()) {
        const FrameObjects objects = objectsOf(run);
        const std::vector<const FrameObject *> broken = brokenObjects(objects);
        text += asLine(brokenText(objects)) +
                plainText(objectTable(std::span(broken).first(std::min(broken.size(), MostRows)), objects, run)) +
                (broken.size() > MostRows ? "'blindspot objects' lists them all.\n" : "") +
                asLine(chosenObjectText(run, objects));
    }
    if (spec.object && spec.isGradient()) {
        std::vector<std::string> parts;
        for (const auto &[camera, share] : cameraShares(run))
            parts.push_back(camera + ' ' + formatPercent(share));
        text += parts.empty()
                    ? ""
                    : asLine("The cameras' shares of the gradient of " + spec.object->key.name + ": " + joined(parts));
    }
    if (const FrameRanking ranking = rankFrames(run); ranking.frames.size() > 1)
        text += "The worst frames:\n" + plainText(worstFrameTable(ranking, MostRows / 2));
    return text + plainText(trialTable(run)) + asLine(searchText(run)) + plainText(activationTable(run)) +
           asLine(activationText(run));
}

} // namespace blindspot
