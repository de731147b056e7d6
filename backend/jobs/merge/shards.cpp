#include "jobs/merge/shards.h"

#include "core/errors.h"
#include "core/json.h"
#include "core/text.h"
#include "jobs/wording/run_text.h"
#include "protocol/codec.h"
#include "protocol/verdicts.h"

#include <map>
#include <set>

namespace blindspot {
namespace {

using nlohmann::json;

const DataSet &framesIn(const Shard &shard) { return *shard.run.job.spec.dataSet(); }

std::string nameOf(const Shard &shard) { return "Shard " + shardText(framesIn(shard)) + " (" + shard.origin + ")"; }

/// All that shards must agree in, by the keys of the project format. Where and on what they ran is free.
json identityOf(const Run &run) {
    json identity = json::parse(encode(run.job.spec).json);
    for (const char *free : {"model", "scene", "host", "device", "budget_bytes", "frame", "earlier_frames"})
        identity.erase(free);
    identity["data_set"].erase("shard");
    identity["data_set"].erase("listed"); // It follows from the rest, and would crowd that out.
    identity["attack"].erase("overlay");
    for (json &transfer : identity["transfers"]) {
        transfer.erase("model");
        transfer.erase("earlier_frames");
    }
    if (identity["patch"].is_object()) // Each shard has those of its own frames.
        identity["patch"].erase("planes");
    identity["model_sha256"] = run.modelSha256();
    identity["overlay_sha256"] = sha256Of(encode(Event(Given{run.job.given})));
    std::set<int> rules;
    for (const Provenance &made : run.provenance)
        rules.insert(made.rules);
    identity["rules"] = rules;
    return identity;
}

/// As in "attack.steps is 5, not 10". Of the first few.
std::string differences(const json &usual, const json &other) {
    constexpr size_t MostListed = 3;
    const auto brief = [](const json &value) { return value.dump(-1, ' ', true).substr(0, 20); };
    std::vector<std::string> found;
    for (const json &change : json::diff(usual, other)) {
        const json::json_pointer place(change["path"].get<std::string>());
        std::string text = place.to_string().substr(1);
        std::ranges::replace(text, '/', '.');
        text +=
            change["op"] == "replace" ? " is " + brief(change["value"]) + ", not " + brief(usual[place]) : " differs";
        if (found.size() < MostListed)
            found.push_back(text);
    }
    return joined(found, "; ");
}

/// Another split or other frames have other contents too, so those are named only where nothing else differs.
std::string mismatchText(const json &usual, json other) {
    if (other["rules"] != usual["rules"])
        return "it was made with a release of Blindspot that computes other figures; make all shards with one";
    if (other["split"] != usual["split"])
        return "its split is " + other["split"].dump() + ", not " + usual["split"].dump();
    other["data_set"]["content_sha256"] = usual["data_set"]["content_sha256"];
    return other == usual ? "its frames have the same names, but other pixels or labels"
                          : "its " + differences(usual, other);
}

/// "1, 4 to 7".
std::string gapsIn(const std::map<int, const Shard *> &found, int count) {
    std::vector<std::string> gaps;
    int next = 0;
    const auto skipTo = [&](int present) {
        if (present > next)
            gaps.push_back(std::to_string(next) + (present - 1 > next ? " to " + std::to_string(present - 1) : ""));
        next = present + 1;
    };
    for (const auto &[index, shard] : found)
        skipTo(index);
    skipTo(count);
    return joined(gaps);
}

/// The shards by number. Where they disagree, the majority decides which sweep is meant.
std::map<int, const Shard *> completeSet(const std::vector<Shard> &shards) {
    std::vector<json> identities;
    std::map<json, int> votes;
    for (const Shard &shard : shards)
        ++votes[identities.emplace_back(identityOf(shard.run))];
    const json &usual = *std::ranges::max_element(identities, {}, [&](const json &one) { return votes[one]; });
    std::vector<std::string> problems;
    std::map<int, const Shard *> found;
    for (size_t place = 0; place < shards.size(); ++place) {
        const Shard &shard = shards[place];
        const Run &run = shard.run;
        if (identities[place] != usual)
            problems.push_back(nameOf(shard) + " is mismatched: " + mismatchText(usual, identities[place]) + ".");
        else if (const auto [first, isNew] = found.emplace(framesIn(shard).shard, &shard); !isNew)
            problems.push_back(nameOf(shard) + " is repeated: it is also " + first->second->origin + ".");
        else if (!run.hasFinished() || std::ssize(run.steps) != run.job.spec.stepCount() ||
                 run.curve().size() != run.job.spec.epsList().size())
            problems.push_back(nameOf(shard) + " is unfinished, after " + std::to_string(run.steps.size()) + " of " +
                               std::to_string(run.job.spec.stepCount()) + " steps; resume it.");
    }
    const int count = usual["data_set"]["shard_count"];
    if (const std::string gaps = gapsIn(found, count); !gaps.empty())
        problems.push_back((std::ssize(found) == count - 1 ? "Shard " : "Shards ") + gaps + " of " +
                           std::to_string(count) + (std::ssize(found) == count - 1 ? " is" : " are") + " missing.");
    if (!problems.empty())
        throw BadInput(joined(problems, "\n"));
    return found;
}

void takeTotals(Tally &tally, const Tally &from) {
    for (const auto &[key, sum] : from.totals)
        tally.totals[key] = sum;
    for (size_t head = 0; head < std::min(tally.otherHeads.size(), from.otherHeads.size()); ++head)
        takeTotals(tally.otherHeads[head], from.otherHeads[head]);
}

void takeTotals(CurvePoint &point, const CurvePoint &from) {
    for (const auto stage : {&CurvePoint::clean, &CurvePoint::attacked, &CurvePoint::noise})
        takeTotals(point.*stage, from.*stage);
    for (size_t since = 0; since < std::min(point.afterwards.size(), from.afterwards.size()); ++since)
        takeTotals(point.afterwards[since], from.afterwards[since]);
    for (size_t model = 0; model < std::min(point.transfers.size(), from.transfers.size()); ++model)
        takeTotals(point.transfers[model], from.transfers[model]);
    for (size_t stage = 0; stage < std::min(point.stages.size(), from.stages.size()); ++stage)
        takeTotals(point.stages[stage].worst, from.stages[stage].worst);
}

/// Counts come out the same in any order, but real numbers must be added in that of the frames.
void sumInOrder(std::vector<CurvePoint> &curve, const std::vector<Step> &steps) {
    std::vector<CurvePoint> inOrder(curve.size());
    for (const Step &step : steps) {
        if (step.scored)
            inOrder[static_cast<size_t>(step.index) % curve.size()] += step.scored->tallies;
    }
    for (size_t place = 0; place < curve.size(); ++place)
        takeTotals(curve[place], inOrder[place]);
}

void addSteps(Run &merged, const std::map<int, const Shard *> &shards, int stepsPerFrame) {
    std::map<int, const Step *> inOrder;
    for (const auto &[number, shard] : shards) {
        for (const Step &step : shard->run.steps)
            inOrder[framesIn(*shard).placeAmongAll(step.index / stepsPerFrame) * stepsPerFrame +
                    step.index % stepsPerFrame] = &step;
    }
    double seconds = 0;
    for (const auto &[index, own] : inOrder) {
        Step step = *own;
        step.index = index;
        step.endedAt = seconds += step.seconds;
        merged.apply(step);
    }
}

} // namespace

Run mergedSweep(const std::vector<Shard> &shards) {
    const std::map<int, const Shard *> byNumber = completeSet(shards);
    const Run &first = shards.front().run;
    const std::span<const double> epsList = first.job.spec.epsList();
    Run merged{.job = first.job, .label = first.label, .plan = first.plan, .precisionCheck = first.precisionCheck};
    DataSet &frames = *framesOf(merged.job.spec.task);
    frames.shard = frames.shardCount = 0;
    addSteps(merged, byNumber, static_cast<int>(epsList.size()));

    std::vector<CurvePoint> curve = curveOver(epsList);
    Ended ended{Outcome::Finished};
    std::set<std::string> devices;
    for (const auto &[number, shard] : byNumber) {
        const Run &run = shard->run;
        for (size_t place = 0; place < curve.size(); ++place)
            curve[place] += run.curve()[place];
        for (const Provenance &made : run.provenance)
            merged.apply(made);
        for (const Warning &warning : run.warnings) {
            if (warning.code != skippedFrameWarning({}).code)
                merged.apply(warning);
        }
        for (const Note &note : run.notes)
            merged.apply(note);
        for (const std::string &device : devicesIn(run.device()))
            devices.insert(device);
        ended.peakBytes = std::max(ended.peakBytes, run.peakBytes());
    }
    if (merged.plan)
        merged.plan->device = joined({devices.begin(), devices.end()}, ",");
    sumInOrder(curve, merged.steps);

    const auto skipped = std::ranges::find_if(
        merged.steps, [](const Step &step) { return step.scored && !step.scored->problem.empty(); });
    if (skipped != merged.steps.end()) {
        const FrameScore frame = skipped->scored.value_or(FrameScore{});
        if (curve.front().clean.frames() == 0)
            throw BadInput(noUsableFrameText(frame.problem));
        merged.apply(skippedFrameWarning(frame));
    }
    compareWithNoise(merged.job.spec, curve.back(), [&](const Event &verdict) { merged.apply(verdict); });
    merged.apply(Result{.curve = curve});
    merged.apply(ended);
    return merged;
}

} // namespace blindspot
