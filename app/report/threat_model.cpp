#include "report/threat_model.h"

#include "core/text.h"
#include "jobs/options/settings.h"
#include "jobs/wording/evaluation_text.h"
#include "jobs/wording/object_text.h"
#include "jobs/wording/patch_text.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
#include "report/detection.h"
#include "report/wording.h"
#include "widgets/common/labels.h"

namespace blindspot::report {
namespace {

/// One amount for each of a sweep's eps: "1/255, 2/255 or 4/255".
QString amountsText(const JobSpec &spec, double AttackSettings::*amount) {
    QStringList amounts;
    for (const double eps : spec.is<task::Sweep>() ? spec.epsList() : std::span(&spec.attack.eps, 1)) {
        // Scaling leaves its rounding in the last digits.
        const double value = spec.attack.withEps(eps).*amount;
        amounts += spec.attack.norm == Norm::L2 ? QString::number(value) : QString::number(value * 255) + "/255";
    }
    const QString last = amounts.takeLast();
    return amounts.isEmpty() ? last : amounts.join(", ") + " or " + last;
}

QString knowledgeRow(const Run &run) {
    const JobSpec &spec = run.job.spec;
    if (spec.attack.method == Method::Overlay)
        return "None in this run: the overlay was made beforehand, and the model only scored it";
    if (spec.attack.isWorstCase() && spec.attack.preset == Preset::BlackBox)
        return "Black box: the model's outputs, and no gradient";
    if (std::ranges::count(run.notes, "bpda", &Note::code) > 0)
        return "White box, with gradients that pass straight through the model's rounding (BPDA)";
    const QString box = spec.is<task::Universal>() ? "White box on the training frames" : "White box";
    if (spec.precision == Precision::Float32)
        return box + (run.rules() < CurrentRules ? ", with" : ", with exact") + " gradients of the unchanged model";
    return box + ", with inexact gradients. " +
           toQt(run.precisionCheck ? precisionText(run) : "They are taken in " + precisionName(spec.precision));
}

QString selectionRow(const Job &job) {
    std::vector<std::string> parts;
    for (size_t view = 0; view < job.frame.cameras.size(); ++view) {
        if (const std::string &camera = job.frame.cameras[view]; isAttacked(job, view))
            parts.push_back(camera + (job.spec.selection.hasWholeView(camera) ? "" : " (in part)"));
    }
    return toQt(joined(parts)) + ": " + selectedPixelsText(job);
}

QString boundRow(const JobSpec &spec, const Array<float> &delta) {
    const AttackSettings &attack = spec.attack;
    const QString eps = amountsText(spec, &AttackSettings::eps);
    QString bound = "L∞: each colour value moves by at most " + eps + ", and stays within 0 to 1";
    if (spec.patch)
        return "A " + shortened(patchText(*spec.patch)) +
               ", of any colours. Its variation of pose, light and noise is " + number(spec.patch->variation);
    if (attack.method == Method::Overlay)
        bound = "None was set. The overlay's largest value is " + epsText(attack) +
                ", and each colour value stays within 0 to 1";
    else if (attack.isPatch)
        bound = "None: a patch, whose colour values may be anything from 0 to 1";
    else if (attack.norm == Norm::L2)
        bound = "L2: the change of all selected colour values of a frame has a length of at most " + eps +
                ", and each stays within 0 to 1";
    if (!delta.empty())
        bound += ". The largest change made is " + number(largestMagnitude(delta) * 255.0) + "/255";
    return bound;
}

/// As in "the mean cross-entropy against the labels".
QString lossText(const Run &run) {
    const JobSpec &spec = run.job.spec;
    const LossSettings &loss = spec.loss;
    if (spec.card.output.isLoss())
        return "the loss that the model returns";
    QString name = loss.kind == LossKind::Hardest
                       ? "cross-entropy of the hardest " + percent(loss.hardestShare) + " of cells"
                       : toQt(lossName(specAsRead(run)));
    if (loss.kind == LossKind::SegPgd || loss.kind == LossKind::CosPgd || loss.kind == LossKind::MaskedCe ||
        loss.kind == LossKind::JensenShannon)
        name = "cross-entropy, its gradient weighted as in " + name + ",";
    QString text =
        "the mean " + name + (loss.vanishing ? " of that class in " : " against ") + shortened(referenceText(run));
    if (loss.target && loss.against == Reference::Truth)
        text += ", where there are labels";
    return spec.aim ? text + ", within " + aimText(run, *spec.aim) : text;
}

QString goalOfHead(const Run &run) {
    const JobSpec &spec = run.job.spec;
    const LossSettings &loss = spec.loss;
    const QString vanishing = loss.vanishing ? classLabel(spec.card.output, *loss.vanishing) : QString();
    if (spec.object)
        return "To " + shortened(goalText(spec)) + ", with a loss that is taken over that object alone";
    const QString passes = loss.passes > 1 ? QString(". Averaged over %1 passes").arg(loss.passes) : QString();
    if (hasLossOfBoxes(spec))
        return (spec.attack.method == Method::Overlay ? "None in this run. The overlay is scored by this goal: " : "") +
               detectorGoalText(run) + passes;
    QString goal = "Untargeted: raise ";
    if (spec.attack.method == Method::Overlay)
        goal = "None in this run. The overlay is scored" + (loss.vanishing ? " on " + vanishing : "") + " by ";
    else if (spec.card.output.isLoss())
        goal = "Raise ";
    else if (loss.target)
        goal = "Targeted: lower ";
    else if (loss.push != Push::None)
        goal = toQt("Push the " + spec.card.output.kind + ' ' + std::string(choiceOf(loss.push).word)) +
               (loss.push == Push::Nearer && spec.card.output.isDepth() ? ": lower " : ": raise ");
    else if (loss.vanishing)
        goal = "Make " + vanishing + " vanish: raise ";
    return goal + lossText(run) + (loss.target ? ". The loss shown is its negative" : "") + passes;
}

QString goalRow(const Run &run) {
    QStringList goals;
    for (const auto &[head, weight] : run.job.spec.attackedHeads())
        goals += (head.empty() ? "" : shortened(head) + ", with weight " + number(weight) + ". ") +
                 goalOfHead(run.ofHead(head));
    return goals.join('\n');
}

QString stepsText(const Run &run) {
    const JobSpec &spec = run.job.spec;
    const AttackSettings &attack = spec.attack;
    if (attack.isWorstCase()) {
        std::vector<std::string> names;
        std::ranges::transform(stageRows(run, spec.pointCount() - 1), std::back_inserter(names), &StageRow::name);
        return toQt("The worst case of the preset " + std::string(choiceOf(attack.preset).word) + ": " +
                    joined(names, "; "));
    }
    QString text = toQt(methodName(attack) + ", " + counted(static_cast<size_t>(attack.steps), "step"));
    if (infoOf(attack.method).hasStepSize())
        text += " of " + amountsText(spec, &AttackSettings::stepSize);
    if (attack.method == Method::Mifgsm)
        text += " with momentum " + number(attack.momentum);
    if (attack.restarts > 1)
        text += QString(", from each of %1 random starts").arg(attack.restarts);
    else
        text += attack.randomStart ? ", from a random start" : ", from the clean frame";
    return text + (attack.stopsEarly ? ", until it is fooled" : "");
}

QString searchRow(const Run &run) {
    const JobSpec &spec = run.job.spec;
    if (spec.attack.method == Method::Overlay)
        return spec.patch ? "None: the texture " + fileName(spec.attack.overlay) + " is laid as it is"
                          : "None: the overlay " + fileName(spec.attack.overlay) + " is added as it is";
    if (const auto *training = spec.as<task::Universal>(); training != nullptr && spec.patch)
        return QString(
                   "Adam, %1 steps of %2 draws, from a random texture, on %3. Smoothness %4, printability %5. Seed %6")
            .arg(spec.attack.steps)
            .arg(training->batch)
            .arg(toQt(framesText(std::max(training->frames.count - training->heldOut, 1))),
                 number(spec.patch->smoothness), number(spec.patch->printability))
            .arg(spec.attack.seed);
    QString text = stepsText(run) + shortened(partnersText(spec)) + QString(". Seed %1").arg(spec.attack.seed);
    if (const auto *universal = spec.as<task::Universal>())
        return text + QString(". One perturbation for all frames, trained on %1 of them, %2 a step")
                          .arg(universal->frames.count - universal->heldOut)
                          .arg(universal->batch);
    if (spec.is<task::Sweep>())
        return text + (spec.epsList().size() > 1 ? ". Each frame is attacked anew at each eps, with its own step size"
                                                 : ". Each frame is attacked anew");
    if (!spec.continuations().empty())
        return text + QString(". Continued from its result after step %1, to %2 steps in all")
                          .arg(spec.ownStepCount())
                          .arg(run.steps.size());
    if (std::ssize(run.steps) < spec.stepCount() && !spec.attack.isWorstCase())
        text += toQt((run.hasFinished() ? ". All that it attacked was fooled after " : ". So far it has taken ") +
                     counted(run.steps.size(), "step"));
    return text;
}

QString historyRow(const JobSpec &spec) {
    if (const auto *sweep = spec.as<task::Sweep>()) {
        if (sweep->history == History::Clean)
            return "Clean: each frame is attacked alone, after the clean earlier frames of its scene";
        const QString carried = "Attacked: the model remembers the attacked earlier frames of each scene";
        return sweep->attackedFrames == 0
                   ? carried
                   : carried + toQt(". The attack stops after " + framesText(sweep->attackedFrames) + " of each scene");
    }
    if (spec.isOnDataSet())
        return "Clean: the earlier frames of each scene are not attacked";
    if (!spec.earlierFrames || spec.earlierFrames->count == 0)
        return "None: no frame of its scene comes before this one";
    return toQt("Clean: " + counted(static_cast<size_t>(spec.earlierFrames->count), "earlier frame") +
                " of its scene, which the attack cannot change");
}

Table corruptionThreat(const Run &run) {
    const JobSpec &spec = run.job.spec;
    std::vector<std::string> levels(spec.pointCount());
    for (size_t point = 0; point < levels.size(); ++point)
        levels[point] = amountLabel(spec.atPoint(point).attack);
    Table table{.rows = {{"Knowledge", "None: a corruption does not depend on the model"},
                         {"May change", selectionRow(run.job)},
                         {"Corruption", toQt("RoboBEV's, without its JPEG step: " + joined(levels, "; ") + ". Seed " +
                                             std::to_string(spec.attack.seed))}},
                .textColumns = 2};
    if (spec.card.hasHistory())
        table.rows += {"History", historyRow(spec)};
    return table;
}

} // namespace

Table threatTable(const Run &run, const Array<float> &delta) {
    if (run.job.spec.attack.isCorruption())
        return corruptionThreat(run);
    Table table{.rows = {{"Knowledge", knowledgeRow(run)},
                         {"May change", selectionRow(run.job)},
                         {"Bound", boundRow(run.job.spec, delta)},
                         {"Goal", goalRow(run)},
                         {"Search", searchRow(run)}},
                .textColumns = 2};
    if (run.job.spec.card.hasHistory())
        table.rows.insert(3, {"History", historyRow(run.job.spec)});
    return table;
}

} // namespace blindspot::report
