#include "cli/object_order.h"

#include "cli/terminal_job.h"
#include "core/errors.h"
#include "core/strongest_pixels.h"
#include "core/text.h"
#include "jobs/objects/object_jobs.h"
#include "jobs/options/options.h"
#include "protocol/setting_table.h"

#include <ranges>

namespace blindspot {
namespace {

Run finishedRunOf(Job job) {
    Run run{std::move(job)};
    runInTerminal(run);
    if (!run.hasFinished())
        throw JobFailed(run.ended.value_or(Ended{}));
    return run;
}

const FrameObject &objectNamed(const std::string &name, const FrameObjects &objects) {
    constexpr size_t MostListed = 12;
    if (const FrameObject *found = objects.find(name))
        return *found;
    std::vector<std::string> names;
    for (const FrameObject &object : objects.all | std::views::take(MostListed))
        names.push_back(object.key.name);
    throw BadInput("--object names " + inQuotes(name) + ", but the frame has " +
                   (names.empty() ? "no objects" : joined(names)) +
                   (objects.all.size() > MostListed ? " and more, which 'blindspot objects' lists." : "."));
}

Goal goalOf(const Arguments &arguments) {
    if (arguments.goal.empty())
        return arguments.settings.contains("--target") ? Goal::Class : Goal::Vanish;
    constexpr auto Goals = choicesOf(Goal{});
    const auto *found = std::ranges::find(Goals, lowerCase(arguments.goal), &Choice::word);
    if (found == Goals.end())
        throw BadInput("--goal " + inQuotes(arguments.goal) + " must be vanish, class or move.");
    return static_cast<Goal>(found - Goals.begin());
}

/// It is a class of the objects' head, which need not be the one that other attacks lead with.
std::optional<int> targetOf(const Arguments &arguments, const JobSpec &spec, const OutputCard &head) {
    const auto typed = arguments.settings.find("--target");
    if (typed == arguments.settings.end())
        return {};
    JobSpec alone{.card = spec.card.ofHead(head.name)};
    applySettings(alone, {*typed}, Naming::ByOption);
    return alone.loss.target;
}

Selection pixelsFor(const std::string &text, const Job &job, const FrameObject &object) {
    const std::string word = lowerCase(text.substr(0, text.find(':')));
    if (lowerCase(text) == "own" || lowerCase(text) == "others")
        return pixelsOf(object, job.frame, word == "own");
    if (word != "strongest")
        throw BadInput("--pixels " + inQuotes(text) +
                       " must be own, others, or strongest with a share, as in strongest:2%.");
    const double share =
        word.size() == text.size() ? DefaultStrongestShare : parseShare("--pixels", text.substr(word.size() + 1));
    Job gradient = job;
    gradient.spec.task = task::Gradient{};
    const Array<float> values = finishedRunOf(gradient).result.value_or(Result()).values;
    Selection strongest = selectionOfMasks(strongestShare(values, share), job.frame);
    if (strongest.empty())
        throw BadInput("The gradient of " + object.key.name + " is zero, so it has no strongest pixels.");
    return strongest;
}

Job withObject(Job job, const Arguments &arguments) {
    const Run clean = cleanRunOf(job);
    const FrameObjects objects = objectsOf(clean);
    if (arguments.isOfAllObjects())
        return onAllObjects(std::move(job), objects);
    const FrameObject &object = objectNamed(arguments.object, objects);
    job = onObject(job, objects, object, goalOf(arguments), targetOf(arguments, job.spec, objects.head));
    if (!arguments.pixels.empty())
        job.spec.selection = pixelsFor(arguments.pixels, job, object);
    return job;
}

} // namespace

Run cleanRunOf(Job job) {
    job.spec.task = task::Predict{};
    job.spec.loss = {.passes = job.spec.loss.passes};
    job.spec.aim.reset();
    return finishedRunOf(std::move(job));
}

Job withObjectAndSearch(Job job, const Arguments &arguments) {
    if (!arguments.object.empty())
        job = withObject(std::move(job), arguments);
    if (arguments.searchesShare)
        return searchJob(std::move(job), Search::Axis::Pixels);
    if (arguments.searchesEps)
        return searchJob(std::move(job), arguments.isOfAllObjects() ? Search::Axis::Ladder : Search::Axis::Eps);
    return job;
}

} // namespace blindspot
