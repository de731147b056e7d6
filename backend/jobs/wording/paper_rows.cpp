#include "jobs/wording/paper_rows.h"

#include "core/text.h"
#include "jobs/options/settings.h"
#include "jobs/wording/evaluation_text.h"
#include "jobs/wording/object_text.h"
#include "jobs/wording/patch_text.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"

namespace blindspot {
namespace {

std::string searchSummary(const Run &run) {
    const JobSpec &spec = run.job.spec;
    const AttackSettings &attack = spec.attack;
    if (attack.isWorstCase())
        return "worst case (" + std::string(choiceOf(attack.preset).label) + ")";
    const size_t steps =
        run.isAttackOnFrame() && !spec.continuations().empty() ? run.steps.size() : static_cast<size_t>(attack.steps);
    return (spec.is<task::Universal>() && !spec.patch ? "universal " : "") +
           std::string(choiceOf(attack.method).label) + ", " + counted(steps, "step") +
           (attack.restarts > 1 ? ", " + std::to_string(attack.restarts) + " starts" : "") +
           (spec.object ? "" : ", " + lossName(specAsRead(run))) + (spec.loss.isStraightThrough ? ", BPDA" : "") +
           partnersText(spec);
}

std::string goalSummary(const JobSpec &spec) {
    if (spec.object)
        return ", to " + goalText(spec);
    const LossSettings &loss = spec.loss;
    return (loss.target ? ", target " + classText(spec.leadHead(), *loss.target) : "") +
           (loss.vanishing ? ", hiding " + classText(spec.leadHead(), *loss.vanishing) : "") +
           (loss.classes.empty() ? "" : ", only " + listText(loss.classes, Scale::Classes, spec, " and ")) +
           (loss.push != Push::None ? ", pushed " + std::string(choiceOf(loss.push).word) : "") +
           (spec.aim ? ", aimed" : "") +
           (spec.card.otherHeads.empty() ? "" : ", at the head " + spec.attackedHeads().front().head) +
           (spec.attackedHeads().size() > 1 ? " and others" : "");
}

std::string samplesText(const Run &run, const Tally &clean, bool hasFinished) {
    const double frames = std::max(clean.frames(), 1.0);
    const double labelled = clean[total::LabelledFrames];
    std::string text = isClassifier(run) && clean.has(total::Cells)
                           ? counted(static_cast<size_t>(clean[total::Cells]), "image")
                           : framesText(std::lround(frames));
    if (labelled > 0 && labelled < frames)
        text += " (" + framesText(std::lround(labelled)) + " labelled)";
    return text + (run.job.spec.holdsFramesOut() ? ", held out" : "") + (hasFinished ? "" : ", unfinished");
}

/// Each head's lead figure, and a 3D detector's NDS. `of` is the run, or that of the model that was transferred to.
void addFigures(std::vector<PaperRow> &rows, PaperRow row, const Run &of, const Prediction &clean,
                const Prediction &attacked, const std::optional<Bootstrap> &bootstrap) {
    row.model = modelName(of.job.spec);
    row.note = of.job.spec.card.note;
    for (const std::string &head : of.headNames()) {
        const Prediction own = attacked.ofHead(head);
        for (const Figure &figure : figureRows()) {
            if (&figure != &leadFigure(of, own) && (figure != figure::Nds || !own.has(figure.key)))
                continue;
            row.figure = &figure;
            row.figureName = figure.label + (head.empty() ? "" : " (" + head + ")");
            std::tie(row.clean, row.attacked) =
                bootstrap ? bootstrap->estimates(figure.key, head)
                          : std::pair(Estimate{clean.ofHead(head)[figure.key]}, Estimate{own[figure.key]});
            row.units = bootstrap && row.attacked.hasInterval() ? bootstrap->unitsText() : "";
            rows.push_back(row);
        }
    }
}

void addTransfers(std::vector<PaperRow> &rows, PaperRow row, const Run &run) {
    const JobSpec &spec = run.job.spec;
    const std::vector<CurvePoint> &scores = spec.isOnDataSet() ? run.curve()[row.point].transfers : run.transferred;
    row.isTransfer = true;
    row.threat = "From " + modelName(spec) + ": " + row.threat;
    for (size_t model = 0; model < std::min({scores.size(), spec.transfers.size(), transferScores(run).size()});
         ++model) {
        const Run other = runOfTransfer(run, model);
        row.modelSha256 = spec.transfers[model].sha256;
        row.samples = samplesText(other, scores[model].clean, run.hasFinished());
        if (scores[model].attacked.frames() > 0)
            addFigures(rows, row, other, predictionOf(scores[model].clean), predictionOf(scores[model].attacked),
                       spec.isOnDataSet() ? std::optional(Bootstrap(run, row.point, model)) : std::nullopt);
    }
}

/// What the attacker could do, in one line.
std::string threatText(const Run &run, size_t point) {
    const JobSpec spec = run.job.spec.atPoint(point);
    const AttackSettings &attack = spec.attack;
    const std::string pixels = selectionText(spec.selection, run.job.frame);
    const auto *sweep = spec.card.hasHistory() ? spec.as<task::Sweep>() : nullptr;
    const std::string history =
        sweep == nullptr ? "" : (sweep->history == History::Attacked ? ", history too" : ", clean history");
    if (attack.isCorruption())
        return amountLabel(attack) + ", " + pixels + history;
    if (spec.patch)
        return patchText(*spec.patch) + ", variation " + formatNumber(spec.patch->variation) + ", " + pixels + history +
               (spec.trainsPatch() ? "; " + searchSummary(run) + goalSummary(spec) : "; laid from a file");
    if (attack.method == Method::Overlay)
        return "overlay of at most " + formatNumber(attack.eps * 255) + "/255, " + pixels + history;
    const std::string bound =
        attack.isPatch ? "patch" : (attack.norm == Norm::L2 ? "L2, " : "L∞, ") + amountLabel(attack);
    return bound + ", " + pixels + history + "; " + searchSummary(run) + goalSummary(spec);
}

} // namespace

PaperRow paperRowOf(RunId id, const Run &run, size_t point) {
    const JobSpec &spec = run.job.spec;
    const bool isShard = spec.isOnDataSet() && spec.dataSet()->shardCount > 0;
    return {.run = id,
            .name = run.label.name.empty() ? "Run " + std::to_string(id) : run.label.name,
            .model = modelName(spec),
            .modelSha256 = run.modelSha256(),
            .threat = threatText(run, point) + (run.rules() < CurrentRules ? "; earlier rules" : ""),
            .split =
                (spec.split.empty() ? "none" : spec.split) + (isShard ? ", shard " + shardText(*spec.dataSet()) : ""),
            .samples = samplesText(run, spec.isOnDataSet() ? run.curve().at(point).clean : Tally(), run.hasFinished()),
            .note = spec.card.note,
            .point = point};
}

std::vector<PaperRow> paperRows(RunId id, const Run &run) {
    const JobSpec &spec = run.job.spec;
    const auto effect = run.effect();
    std::vector<PaperRow> rows;
    for (size_t point = 0; effect && point < std::max<size_t>(run.curve().size(), 1); ++point) {
        const PaperRow row = paperRowOf(id, run, point);
        if (spec.isOnDataSet()) {
            const CurvePoint &own = run.curve()[point];
            addFigures(rows, row, run, predictionOf(own.clean), predictionOf(own.attacked), Bootstrap(run, point));
        } else {
            addFigures(rows, row, run, effect->first, effect->second, {});
        }
        addTransfers(rows, row, run);
    }
    return rows;
}

} // namespace blindspot
