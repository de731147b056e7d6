#include "jobs/options/evaluations.h"

#include "core/model_name.h"
#include "core/sha256.h"
#include "core/text.h"
#include "jobs/options/data_set_jobs.h"
#include "jobs/options/fingerprint.h"
#include "jobs/options/inputs.h"
#include "jobs/options/settings.h"

#include <QProcess>
#include <QStringList>

#include <set>

namespace blindspot {
namespace {

/// Not a lone image, nor a batch of unrelated ones.
bool isRig(const Frame &frame) {
    return frame.cameras.size() > 1 && frame.viewClasses.empty() && frame.viewLabels.empty() && !frame.imageBoxes;
}

template <class Enum> std::set<Enum> parseChoices(const std::string &subject, const std::string &text, size_t first) {
    constexpr auto All = choicesOf(Enum{});
    std::vector<std::string> words;
    for (const Choice &choice : std::span(All).subspan(first))
        words.emplace_back(choice.word);
    std::set<Enum> chosen;
    for (const QString &part : QString::fromStdString(text).toLower().split(',')) {
        const std::string word = part.trimmed().toStdString();
        if (word != "all" && std::ranges::count(words, word) == 0)
            throw BadInput(subject + " " + inQuotes(word) + " must be all, or one of " + joined(words) + ".");
        for (size_t place = 0; place < words.size(); ++place) {
            if (word == "all" || word == words[place])
                chosen.insert(static_cast<Enum>(first + place));
        }
    }
    return chosen;
}

void requireSameImages(const Job &own, const Job &other) {
    const std::string subject = "The other model " + inQuotes(other.spec.model) + ' ';
    const std::vector<std::string> &cameras = own.frame.cameras;
    bool seesAttack = false;
    for (size_t view = 0; view < other.frame.cameras.size(); ++view) {
        const auto same = std::ranges::find(cameras, other.frame.cameras[view]);
        if (same == cameras.end())
            continue;
        seesAttack = seesAttack || own.spec.selection.touches(*same);
        if (other.frame.pixels.slice(view) != own.frame.pixels.slice(static_cast<size_t>(same - cameras.begin())))
            throw BadInput(subject + "reads other images as " + *same + "; give both cards the same cameras.");
    }
    if (!seesAttack)
        throw BadInput(subject + "has none of the attacked cameras; its own are " + joined(other.frame.cameras) + ".");
}

/// Only its interpreter can tell, since the hash covers its weights.
std::string sha256OfLiveModel(const std::string &model, const std::string &python) {
    QStringList arguments;
    std::ranges::transform(pythonArguments("print_digest", model), std::back_inserter(arguments),
                           &QString::fromStdString);
    QProcess process;
    process.start(QString::fromStdString(python), arguments);
    if (!process.waitForFinished(-1) || process.exitStatus() != QProcess::NormalExit || process.exitCode() != 0) {
        const std::string said = process.readAllStandardError().trimmed().toStdString();
        throw BadInput("The other model " + inQuotes(model) + " cannot be built by " + inQuotes(python) + ":\n" +
                       (said.empty() ? process.errorString().toStdString() : said));
    }
    return process.readAllStandardOutput().trimmed().toStdString();
}

Transfer transferTo(const Job &job, const std::string &model) {
    const JobSpec &spec = job.spec;
    const Inputs other = loadInputs({model, spec.scene, spec.frame});
    requireSameImages(job, other.job);
    DataSet frames = spec.isOnDataSet() ? *spec.dataSet() : DataSet{.first = spec.frame};
    const std::string names = sha256OfNames(other.scene->catalogue());
    if (spec.isOnDataSet() && names != frames.sha256)
        throw BadInput("The other model " + inQuotes(other.job.spec.model) +
                       " cuts the scene into other frames; give both cards as many cameras.");
    frames.shard = frames.shardCount = 0;
    frames.sceneSizes.clear();
    frames.sha256 = names;
    frames.contentSha256 = Fingerprint(*other.scene, frames).sha256();
    const std::string &path = other.job.spec.model;
    return {path, isLiveModel(path) ? sha256OfLiveModel(path, spec.python) : sha256OfFile(path, "model file"),
            other.job.spec.card, frames, other.job.spec.earlierFrames};
}

} // namespace

void requireSuitable(const Job &job) {
    const JobSpec &spec = job.spec;
    if (spec.attack.isWorstCase() && spec.attack.preset == Preset::BlackBox && spec.attack.norm != Norm::Linf)
        throw BadInput("The preset black-box is Square, which is for an L∞ ball; take that norm or another preset.");
    for (size_t point = 0; point < spec.pointCount(); ++point) {
        if (const Corruption kind = spec.atPoint(point).attack.corruption; needsRig(kind) && !isRig(job.frame))
            throw BadInput("The corruption " + std::string(choiceOf(kind).word) +
                           " takes out some of a rig's cameras, and this model is given " +
                           (job.frame.cameras.size() > 1 ? "unrelated images." : "one image."));
    }
}

std::vector<CorruptionLevel> parseCorruptions(const std::string &kinds, const std::string &severities,
                                              const Frame &frame) {
    std::vector<CorruptionLevel> levels;
    for (const Corruption kind : parseChoices<Corruption>("--corruption", kinds, 1)) {
        for (const Severity severity : parseChoices<Severity>("--severity", severities, 0)) {
            if (lowerCase(kinds) != "all" || !needsRig(kind) || isRig(frame))
                levels.push_back({kind, severity});
        }
    }
    return levels;
}

Job corruptionSweep(Job job, DataSet frames, std::vector<CorruptionLevel> levels) {
    job.spec.attack = corruptionSettings(levels.back(), job.spec.attack.seed);
    if (std::ssize(levels) > INT_MAX / frames.count)
        throw BadInput("The frames times the corruptions are more steps than can be counted.");
    job = sweepJob(std::move(job), std::move(frames), {});
    auto &sweep = std::get<task::Sweep>(job.spec.task);
    sweep.epsList.assign(levels.size(), 1);
    sweep.corruptions = std::move(levels);
    sweep.history = job.spec.card.hasHistory() && job.frame.earlierFrames ? History::Attacked : History::Clean;
    requireSuitable(job);
    return job;
}

Job withTransfers(Job job, const std::vector<std::string> &models, const std::vector<std::string> &partners) {
    const JobSpec &spec = job.spec;
    if (models.empty() && partners.empty())
        return job;
    const LossSettings &loss = spec.loss;
    if (!partners.empty() && (!infoOf(spec.attack.method).searches || spec.attack.isWorstCase() || spec.object ||
                              spec.aim || loss.target || loss.vanishing))
        throw BadInput("Models are attacked together by one untargeted attack on each one's usual loss, such as APGD.");
    if (!spec.host.empty())
        throw BadInput("Other models are read on this machine; run the command on the server itself.");
    if (spec.search)
        throw BadInput("Other models are given one attack, not a search; give the eps that the search has found.");
    if (const auto *sweep = spec.as<task::Sweep>(); sweep != nullptr && sweep->history == History::Attacked)
        throw BadInput("Other models are given a clean history, so this sweep needs --history clean.");
    if (const std::string own = spec.ungivenModel(); !own.empty())
        throw BadInput(ungivenModelText(own) + " Open it again to go on.");
    if (spec.python.empty() && (std::ranges::any_of(models, isLiveModel) || std::ranges::any_of(partners, isLiveModel)))
        job.spec.python = DefaultPython;
    for (const std::string &model : models)
        job.spec.transfers.push_back(transferTo(job, model));
    for (const std::string &model : partners)
        job.spec.transfers.emplace_back(transferTo(job, model)).isAttacked = true;
    return job;
}

size_t choosePoint(const JobSpec &spec, const PointChoice &choice) {
    const double eps = choice.eps.empty() ? 0 : parseEps("--eps", choice.eps, spec.attack.norm);
    const auto names = [](const std::string &text, const Choice &own) {
        return text.empty() || lowerCase(text) == own.word;
    };
    std::optional<size_t> found;
    std::vector<std::string> all;
    for (size_t point = 0; point < spec.pointCount(); ++point) {
        const AttackSettings own = spec.atPoint(point).attack;
        if ((choice.eps.empty() || (!own.isCorruption() && std::abs(own.eps - eps) <= 1e-9 * own.eps)) &&
            names(choice.corruption, choiceOf(own.corruption)) && names(choice.severity, choiceOf(own.severity)))
            found = point;
        all.push_back(own.isCorruption()
                          ? std::string(choiceOf(own.corruption).word) + ' ' + std::string(choiceOf(own.severity).word)
                          : formatEps(own.eps, own.norm));
    }
    if (!found)
        throw BadInput((spec.attack.isCorruption() ? "--corruption and --severity" : "--eps") +
                       (" must be one of the run's: " + joined(all) + "."));
    return *found;
}

} // namespace blindspot
