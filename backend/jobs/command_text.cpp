#include "jobs/command_text.h"

#include "core/text.h"
#include "jobs/inputs.h"
#include "jobs/options.h"

#include <QLocale>

namespace blindspot {
namespace {

std::string shortest(double value) { return QString::number(value, 'g', QLocale::FloatingPointShortest).toStdString(); }

/// As a fraction where that gives the same bits.
std::string amountWord(double amount) {
    const std::string fraction = shortest(std::round(amount * 255e3) / 1e3) + "/255";
    return amount >= 0 && amount <= 1 && parsePixelAmount({}, fraction) == amount ? fraction : shortest(amount);
}

std::string bytesWord(int64_t bytes) {
    if (bytes % GiB == 0)
        return std::to_string(bytes / GiB) + "GiB";
    return bytes % MiB == 0 ? std::to_string(bytes / MiB) + "MiB" : std::to_string(bytes) + "B";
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
    if (spec.model != demoPaths().model)
        words.add("--model", spec.model);
    if (spec.scene != demoPaths().scene)
        words.add("--scene", spec.scene);
    if (spec.frame != 0)
        words.add("--frame", std::to_string(spec.frame));
    if (!spec.selection.views.empty() && spec.selection != Selection{job.frame.cameras})
        words.add("--views", joined(spec.selection.views, ","));
    for (const Region &region : spec.selection.regions)
        words.add("--region", region.camera + ':' +
                                  joined({std::to_string(region.x), std::to_string(region.y),
                                          std::to_string(region.width), std::to_string(region.height)},
                                         ","));
    if (!spec.selection.masks.empty())
        words.add("--masks-from", storedRun);
    if (const std::optional<Aim> &aim = spec.aim)
        words.add(
            "--aim",
            std::to_string(aim->map) + ':' +
                joined({shortest(aim->left), shortest(aim->top), shortest(aim->right), shortest(aim->bottom)}, ","));
    if (spec.budgetBytes)
        words.add("--budget", bytesWord(*spec.budgetBytes));
    if (spec.device != "cpu")
        words.add("--device", spec.device);
    if (spec.precision == Precision::Bfloat16)
        words.add("--precision", "bfloat16");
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
    const JobSpec &spec = run.job.spec;
    Words words{{run.isAttack() ? "blindspot attack" : "blindspot gradient"}};
    addInput(words, run.job, project + ':' + std::to_string(id));
    if (!run.isAttack()) {
        words.add("--out", "gradient.npy");
        return {words.parts, {}};
    }

    const AttackSettings &attack = spec.attack;
    const auto taken = static_cast<int>(run.steps.size());
    const bool isCutShort = run.ended && !run.hasFinished() && taken > 0 && taken < spec.stepCount();
    const bool isOneStart = attack.restarts == 1;
    words.add("--eps", amountWord(attack.eps));
    words.add("--step-size", amountWord(attack.stepSize));
    words.add("--steps", std::to_string(isOneStart ? (isCutShort ? taken : spec.stepCount()) : attack.steps));
    if (!isOneStart)
        words.add("--restarts", std::to_string(attack.restarts));
    words.add("--seed", std::to_string(attack.seed));
    if (!attack.randomStart)
        words.parts.emplace_back("--no-random-start");
    if (!run.label.name.empty())
        words.add("--name", run.label.name);
    words.add("--out", "reproduced.blindspot");

    std::string caveat;
    if (!spec.continuations.empty())
        caveat = isOneStart ? "The run was continued from its result, so this command repeats it up to rounding only."
                            : "The run was continued from its result, and this command leaves out those steps.";
    else if (isCutShort && !isOneStart)
        caveat = "The run was stopped early, and this command takes all its steps.";
    return {words.parts, caveat};
}

} // namespace blindspot
