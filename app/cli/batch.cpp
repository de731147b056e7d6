#include "cli/batch.h"

#include "core/model_name.h"
#include "project/model_check.h"

namespace blindspot {

Batch::Batch(const Project &project, const Arguments &arguments, const std::function<bool(const Run &)> &isWanted)
    : project_(project), arguments_(arguments) {
    if (arguments.run != 0)
        project.loadRun(arguments.run, Arrays::Skip); // Throws if there is none.
    for (const RunId id : project.runs()) {
        const bool isNamed = arguments.run == 0 || arguments.run == id;
        try {
            outlines_[id] = project.loadRun(id, Arrays::Skip);
            if (isNamed && isWanted(outlines_[id]))
                wanted.push_back(id);
        } catch (const BadInput &damage) {
            if (isNamed)
                note(id, {Outcome::BadInput, damage.what()});
        }
    }
}

void Batch::forEach(const std::function<Ended(RunId, Run &)> &work) {
    const std::string &given = arguments_.inputs.model;
    if (!given.empty() && arguments_.inputs.host.empty() && !wanted.empty() &&
        std::ranges::none_of(wanted, [&](RunId id) { return problemWith(given, id).empty(); }))
        throw BadInput(problemWith(given, wanted.front()));
    for (auto id = wanted.begin(); id != wanted.end() && ended.outcome != Outcome::Cancelled; ++id) {
        std::optional<Run> run;
        try {
            run = load(*id);
        } catch (const BadInput &refusal) {
            note(*id, {Outcome::BadInput, refusal.what()});
            continue;
        }
        note(*id, work(*id, *run));
    }
}

void Batch::note(RunId id, const Ended &one) {
    if (one.outcome == Outcome::Cancelled || (one.outcome != Outcome::Finished && ended.outcome != Outcome::Failed))
        ended.outcome = one.outcome;
    const std::string name = "Run " + std::to_string(id);
    if (!one.message.empty())
        ended.message +=
            (ended.message.empty() ? "" : "\n") + (one.message.starts_with(name) ? "" : name + ": ") + one.message;
}

std::string Batch::problemWith(const std::string &path, RunId id) {
    const std::pair key(path, expectedModel(outlines_, id));
    if (!problems_.contains(key))
        problems_[key] = modelProblem(key.first, key.second);
    return problems_[key];
}

/// --model serves the runs that were made with it, and those that do not say and have lost theirs.
std::string Batch::modelOf(RunId id) {
    const std::string &given = arguments_.inputs.model;
    const std::string &own = outline(id).job.spec.model;
    if (isLiveModel(own) && !isLiveModel(given))
        throw BadInput(ungivenModelText(own) + " To go on, give it again by --model, with its --python.");
    if (isLiveModel(given) && !isLiveModel(own) && problemWith(own, id).empty())
        return own;
    if (!arguments_.inputs.host.empty()) // The worker there checks it.
        return given.empty() ? own : given;
    if (const std::string &host = outline(id).job.spec.host; !host.empty() && given.empty())
        throw BadInput(unchosenHostText(host) + " Give --host to go on there, or --model to go on here.");
    const bool isKnown = !expectedModel(outlines_, id).empty();
    if (!given.empty() && problemWith(given, id).empty() &&
        (isKnown || isLiveModel(own) || !problemWith(own, id).empty()))
        return std::filesystem::absolute(given).string();
    if (const std::string problem = problemWith(own, id); !problem.empty())
        throw BadInput(problem + " Name the model that it was made with by --model.");
    return own;
}

Run Batch::load(RunId id) {
    const std::string model = modelOf(id);
    Run run = project_.loadRun(id);
    JobSpec &spec = run.job.spec;
    spec.model = model;
    const InputPaths &given = arguments_.inputs;
    for (Transfer &other : spec.transfers) {
        const auto isOther = [&](const std::string &path) {
            return std::filesystem::path(path).filename() == std::filesystem::path(other.model).filename();
        };
        const auto again = std::ranges::find_if(arguments_.transferModels, isOther);
        if (again != arguments_.transferModels.end())
            other.model = std::filesystem::absolute(*again);
        else if (isLiveModel(other.model))
            throw BadInput(ungivenModelText(other.model) + " To go on, give it again by --transfer-to.");
    }
    if (!spec.ungivenModel().empty()) // By now each has been given.
        spec.python = given.python.empty() ? DefaultPython : given.python;
    spec.host = given.host;
    spec.isHostChosen = !given.host.empty();
    if (!given.scene.empty())
        spec.scene = given.host.empty() ? std::filesystem::absolute(given.scene).string() : given.scene;
    if (arguments_.spec.budgetBytes)
        spec.budgetBytes = arguments_.spec.budgetBytes;
    if (arguments_.hasDevice)
        spec.device = arguments_.spec.device;
    return run;
}

} // namespace blindspot
