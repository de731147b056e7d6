#include "jobs/wording/command_text.h"

#include "core/model_name.h"
#include "core/text.h"
#include "jobs/options/inputs.h"
#include "jobs/options/settings.h"
#include "jobs/wording/patch_text.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
#include "scene/nuscenes_splits.h"

#include <QString>

namespace blindspot {
namespace {

std::string bytesWord(int64_t bytes) {
    if (bytes % GiB == 0)
        return std::to_string(bytes / GiB) + "GiB";
    return bytes % MiB == 0 ? std::to_string(bytes / MiB) + "MiB" : std::to_string(bytes) + "B";
}

std::string regionWord(const Region &region) {
    return region.camera +
           QString::asprintf(":%d,%d,%d,%d", region.x, region.y, region.width, region.height).toStdString();
}

struct Words {
    std::vector<std::string> parts;

    /// Joined by "=", a value cannot be taken for an option.
    void add(const std::string &option, const std::string &value) {
        parts.push_back(option + (value.starts_with('-') ? '=' : ' ') + shellWord(value));
    }
};

void addInput(Words &words, const Job &job, const std::string &storedRun) {
    const JobSpec &spec = job.spec;
    if (!spec.host.empty())
        words.add("--host", spec.host);
    if (spec.model != demoPaths().model)
        words.add("--model", spec.model);
    if (!spec.python.empty() && spec.python != DefaultPython)
        words.add("--python", spec.python);
    if (spec.scene != demoPaths().scene)
        words.add("--scene", spec.scene);
    if (spec.frame != (spec.isOnDataSet() ? spec.dataSet()->first : 0))
        words.add("--frame", std::to_string(spec.frame));
    if (!spec.selection.views.empty() && spec.selection != Selection{job.frame.cameras})
        words.add("--views", joined(spec.selection.views, ","));
    for (const Region &region : spec.selection.regions)
        words.add("--region", regionWord(region));
    if (!spec.selection.masks.empty())
        words.add("--masks-from", storedRun);
    if (const std::optional<Aim> &aim = spec.aim)
        words.add("--aim", std::to_string(aim->map) + ':' +
                               joined({shortestText(aim->left), shortestText(aim->top), shortestText(aim->right),
                                       shortestText(aim->bottom)},
                                      ","));
    if (spec.budgetBytes)
        words.add("--budget", bytesWord(*spec.budgetBytes));
    words.add("--device", spec.is<task::Sweep>() ? spec.device : devicesIn(spec.device).front());
    if (spec.precision != Precision::Float32)
        words.add("--precision", lowerCase(precisionName(spec.precision)));
}

/// Each value that it has in a sweep, once.
std::string textOverPoints(const Setting &setting, const JobSpec &spec) {
    std::vector<std::string> all;
    for (size_t point = 0; point < spec.pointCount(); ++point) {
        if (const std::string text = setting.get(spec.atPoint(point)); std::ranges::count(all, text) == 0)
            all.push_back(text);
    }
    return joined(all, ",");
}

/// Eps, the step size, the steps and the seed are given even at their defaults.
void addSettings(Words &words, const JobSpec &spec) {
    constexpr auto Always = std::to_array<std::string_view>({"--eps", "--step-size", "--steps", "--seed"});
    const bool isAttack = !spec.isGradient();
    for (const Setting &setting : settings()) {
        const bool followsFromObjects = (spec.object || spec.isLadder()) && setting.group == Setting::Group::Loss &&
                                        setting.option != "--target" && setting.option != "--passes";
        if (!setting.appliesTo(spec) || followsFromObjects || (spec.search && setting.option == "--early-stop") ||
            (!isAttack && setting.group == Setting::Group::Attack && setting.option != "--seed"))
            continue;
        const std::string text = setting.option == "--eps" ? textOverPoints(setting, spec) : setting.get(spec);
        if (spec.attack.isCorruption() && (setting.option == "--corruption" || setting.option == "--severity")) {
            words.add(setting.option, textOverPoints(setting, spec));
            continue;
        }
        if (text == setting.get({}) && (!isAttack || std::ranges::count(Always, setting.option) == 0))
            continue;
        if (setting.isFlag())
            words.parts.push_back(setting.option);
        else
            words.add(setting.option, text);
    }
    if (spec.attack.method == Method::Overlay)
        words.add(spec.patch ? "--texture" : "--overlay", spec.attack.overlay);
}

void addPatch(Words &words, const PatchSpec &patch, bool isTrained) {
    if (patch.place == PatchSpec::Place::Image)
        words.add("--in-image", regionWord(patch.region));
    else if (patch.place == PatchSpec::Place::Boxes)
        words.add("--on-boxes", patch.category);
    else
        words.add("--on-plane", patchPoseText(patch.pose));
    if (patch.place != PatchSpec::Place::Image || isTrained)
        words.add("--size", patchSizeText(patch));
    words.add("--variation", shortestText(patch.variation));
    if (!isTrained)
        return;
    words.add("--texels", std::to_string(patch.texels));
    words.add("--smoothness", shortestText(patch.smoothness));
    words.add("--printability", shortestText(patch.printability));
}

void addObjectAndSearch(Words &words, const JobSpec &spec) {
    if (spec.object) {
        words.add("--object", spec.object->key.name);
        words.add("--goal", std::string(choiceOf(spec.object->goal).word));
    }
    if (spec.isLadder())
        words.add("--object", "all");
    if (spec.search)
        words.parts.emplace_back(spec.search->axis == Search::Axis::Pixels ? "--smallest-share" : "--smallest-eps");
}

void addDataSet(Words &words, const Run &run, const DataSet &set) {
    const JobSpec &spec = run.job.spec;
    // Under earlier rules a run took every frame of its slice, whatever its split.
    if (!spec.split.empty() || run.rules() < CurrentRules)
        words.add("--split", spec.split.empty() ? AllSplits : spec.split);
    const int last = set.listed.empty() ? set.first + (set.count - 1) * set.stride : set.listed.back();
    words.add("--frames", std::to_string(set.first) + ':' + std::to_string(last + 1) +
                              (set.stride > 1 ? ':' + std::to_string(set.stride) : ""));
    if (set.shardCount > 0)
        words.add("--shard", shardText(set));
    if (const auto *sweep = spec.as<task::Sweep>(); sweep != nullptr && spec.card.hasHistory()) {
        words.add("--history", std::string(choiceOf(sweep->history).word));
        if (sweep->attackedFrames > 0)
            words.add("--stop-after", std::to_string(sweep->attackedFrames));
    }
    if (const auto *universal = spec.as<task::Universal>()) {
        words.add("--held-out", std::to_string(universal->heldOut));
        words.add("--batch", std::to_string(universal->batch));
    }
    if (spec.isOfWeights())
        words.add("--of", "weights");
    if (const auto *mean = spec.as<task::MeanGradient>(); mean != nullptr && !mean->vector.empty())
        words.add("--hvp", mean->vector);
}

} // namespace

std::string shellWord(const std::string &text) {
    const auto isPlain = [](unsigned char c) {
        return (c < 128 && std::isalnum(c) != 0) ||
               std::string_view("_-+/.,:@").find(static_cast<char>(c)) != std::string_view::npos;
    };
    const auto isControl = [](unsigned char c) { return c < ' ' || c == 127; };
    if (!text.empty() && std::ranges::all_of(text, isPlain))
        return text;
    std::string word = "'";
    for (const char c : text) {
        if (c == '\'')
            word += "'\\''";
        else if (isControl(static_cast<unsigned char>(c))) // Pasted as they are, a terminal would act on them.
            word += QString::asprintf("'$'\\%03o''", c).toStdString();
        else
            word += c;
    }
    return word + "'";
}

CommandText commandFor(const Run &run, const std::string &project, RunId id) {
    JobSpec spec = run.job.spec.atSearchLimit();
    const auto taken = static_cast<int>(run.steps.size());
    const bool isCutShort = !spec.search && run.ended && !run.hasFinished() && taken > 0 && taken < spec.stepCount();
    // APGD's and SegPGD's steps depend on how many there are to be.
    const MethodInfo &method = infoOf(spec.attack.method);
    const bool hasFreeLength =
        run.isAttackOnFrame() && spec.attack.restarts == 1 && !method.isAdaptive && spec.loss.kind != LossKind::SegPgd;
    const bool isOneRun =
        hasFreeLength && (spec.continuations().empty() || (method.isIterative && method.stateImages == 0));
    if (isOneRun)
        spec.attack.steps = isCutShort ? taken : spec.stepCount();

    Words words{{"blindspot " + (spec.trainsPatch() ? "patch" : commandOf(spec.task))}};
    addInput(words, {spec, run.job.frame}, project + ':' + std::to_string(id));
    addSettings(words, spec);
    addObjectAndSearch(words, spec);
    for (const Transfer &to : spec.transfers)
        words.add(to.isAttacked ? "--together-with" : "--transfer-to", to.model);
    if (spec.patch)
        addPatch(words, *spec.patch, spec.trainsPatch());
    if (spec.isOnDataSet())
        addDataSet(words, run, *spec.dataSet());
    if (spec.isGradient()) {
        words.add("--out", spec.isOnDataSet() ? "gradient.npz" : "gradient.npy");
        return {words.parts, {}};
    }
    if (!run.label.name.empty())
        words.add("--name", run.label.name);
    words.add("--out", "reproduced.blindspot");

    std::string caveat;
    if (!spec.continuations().empty())
        caveat = isOneRun ? "The run was continued from its result, so this command repeats it up to rounding only."
                          : "The run was continued from its result, and this command leaves out those steps.";
    else if (isCutShort && !isOneRun)
        caveat = "The run was stopped early, and this command takes all its steps.";
    return {words.parts, caveat};
}

} // namespace blindspot
