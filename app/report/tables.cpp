#include "report/tables.h"

#include "core/text.h"
#include "jobs/figure_table.h"
#include "jobs/moment.h"
#include "jobs/run_text.h"
#include "jobs/settings.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"
#include "widgets/prediction/class_rows.h"

#include <cmath>

namespace blindspot::report {
namespace {

constexpr QChar Unknown = u'–';

QString number(double value) { return toQt(formatNumber(value)); }
QString percent(double share) { return std::isnan(share) ? Unknown : toQt(formatPercent(share)); }
QString fixed(std::optional<double> value, int digits) {
    return value && !std::isnan(*value) ? QString::number(*value, 'f', digits) : Unknown;
}

/// A row of a table cannot break across pages.
QString shortened(const std::string &text) {
    constexpr int Most = 200;
    const QString line = toQt(text).simplified();
    return line.size() > Most ? line.left(Most) + u'…' : line;
}

QString selectionRow(const Job &job) {
    const Selection &selection = job.spec.selection;
    std::vector<std::string> parts;
    for (const std::string &camera : job.frame.cameras) {
        if (selection.touches(camera))
            parts.push_back(camera + (selection.hasWholeView(camera) ? "" : " (in part)"));
    }
    return toQt(joined(parts)) + ": " + selectedPixelsText(job);
}

QString likeliestText(const Prediction &prediction, size_t row, const OutputCard &card) {
    if (prediction.topClasses.empty()) // Early projects have the winner alone.
        return className(card, prediction.classes.data()[row]);
    const Array<int32_t> classes = prediction.topClasses.slice(row);
    QStringList lines;
    for (size_t rank = 0; rank < std::min<size_t>(classes.elements().size(), 3); ++rank)
        lines += shortened(className(card, classes.data()[rank]).toStdString()) + ", " +
                 percent(prediction.topConfidence.slice(row).data()[rank]);
    return lines.join('\n');
}

QString boundRow(const AttackSettings &attack, const Array<float> &delta) {
    QString bound = attack.isPatch ? "None: a patch, whose colour values may be anything from 0 to 1"
                    : attack.norm == Norm::L2
                        ? "L2: the change of all selected colour values has a length of at most " + epsText(attack) +
                              ", and each stays within 0 to 1"
                        : "L∞: each colour value moves by at most " + epsText(attack) + ", and stays within 0 to 1";
    if (!delta.empty())
        bound += ". The largest change made is " + number(largestMagnitude(delta) * 255.0) + "/255";
    return bound;
}

QString goalRow(const JobSpec &spec) {
    const LossSettings &loss = spec.loss;
    const auto nameOf = [&](int index) { return shortened(className(spec.card.output, index).toStdString()); };
    const QString against = loss.against == Reference::Truth ? "the true labels" : "the model's clean prediction";
    QString name = loss.kind == LossKind::Hardest
                       ? "cross-entropy of the hardest " + percent(loss.hardestShare) + " of cells"
                       : toQt(lossName(spec));
    if (loss.kind == LossKind::SegPgd || loss.kind == LossKind::CosPgd)
        name = "cross-entropy, its gradient weighted as in " + name + ",";
    QString goal = "Untargeted: raise the mean " + name + " against " + against;
    if (spec.card.output.isLoss())
        goal = "Raise the loss that the model returns";
    else if (loss.target)
        goal = "Targeted: lower the mean " + name + " against the class " + nameOf(*loss.target) +
               ". The loss shown is its negative";
    else if (loss.vanishing)
        goal = "Make the class " + nameOf(*loss.vanishing) + " vanish: raise the mean " + name + " of its cells in " +
               against;
    if (const std::optional<Aim> &aim = spec.aim)
        goal += QString(", within output %1 from %2 to %3 across and %4 to %5 down")
                    .arg(QString::number(aim->map), percent(aim->left), percent(aim->right), percent(aim->top),
                         percent(aim->bottom));
    return goal + (loss.passes > 1 ? QString(". Averaged over %1 passes").arg(loss.passes) : QString());
}

QString searchRow(const Run &run) {
    const JobSpec &spec = run.job.spec;
    const AttackSettings &attack = spec.attack;
    if (attack.method == Method::Overlay)
        return "None: the overlay " + fileName(attack.overlay) + " is added as it is";
    QString text =
        toQt(methodName(attack)) + (attack.steps == 1 ? QString(", 1 step") : QString(", %1 steps").arg(attack.steps));
    if (attack.method != Method::Apgd)
        text += " of " + toQt(formatEps(attack.stepSize, attack.norm));
    if (attack.method == Method::Mifgsm)
        text += " with momentum " + number(attack.momentum);
    if (attack.restarts > 1)
        text += QString(", from each of %1 random starts; the best is kept").arg(attack.restarts);
    else
        text += attack.randomStart ? ", from a random start" : ", from the clean frame";
    text += QString(attack.stopsEarly ? ", until it is fooled. Seed %1" : ". Seed %1").arg(attack.seed);
    if (spec.dataSet && run.isAttack())
        text += QString(". One perturbation for all frames, trained on %1 of them, %2 a step")
                    .arg(spec.dataSet->count - spec.dataSet->heldOut)
                    .arg(spec.dataSet->batch);
    if (!spec.continuations.empty())
        text += QString(". Continued from its result after step %1, to %2 steps in all")
                    .arg(spec.ownStepCount())
                    .arg(run.steps.size());
    return text;
}

std::optional<double> iouOf(const Prediction &prediction, int index) {
    return index < std::ssize(prediction.classIou.elements()) ? std::optional(prediction.classIou.data()[index])
                                                              : std::nullopt;
}

Table dataSetClassTable(const CurvePoint &point, const OutputCard &card) {
    Table table{{"Class", "IoU before", "IoU after", "With noise"}};
    const std::array all{point.clean.figures(), point.attacked.figures(), point.noise.figures()};
    for (int index = 0; index < std::ssize(point.clean.classTrue); ++index) {
        if (point.clean.classTrue[static_cast<size_t>(index)] == 0)
            continue;
        table.rows += {shortened(className(card, index).toStdString()), fixed(iouOf(all[0], index), 2),
                       fixed(iouOf(all[1], index), 2), fixed(iouOf(all[2], index), 2)};
        table.swatches += classColour(card, index);
    }
    return table;
}

} // namespace

QString selectedPixelsText(const Job &job) {
    double views = 0;
    for (const std::string &camera : job.frame.cameras)
        views += selectedShare(job.spec.selection, job.frame, camera);
    const double share = views / static_cast<double>(job.frame.cameras.size());
    return share == 1 ? "all pixels" : (share < 0.001 ? "under 0.1%" : percent(share)) + " of the pixels";
}

QString shortModelName(const JobSpec &spec) { return shortened(modelName(spec)); }

std::pair<Prediction, Prediction> effectOf(const Run &run) {
    return run.effect().value_or(std::pair<Prediction, Prediction>());
}

QString epsText(const AttackSettings &attack) {
    return attack.method == Method::Overlay ? number(attack.eps * 255) + "/255"
                                            : toQt(formatEps(attack.eps, attack.norm));
}

Table findingTable(const Run &run) {
    const FigureTable figures = attackFigures(run);
    Table table;
    for (const std::string &name : figures.header)
        table.header += toQt(name);
    for (const std::vector<std::string> &row : figures.rows) {
        QStringList &cells = table.rows.emplace_back();
        for (const std::string &cell : row)
            cells += cell.empty() ? Unknown : toQt(cell);
    }
    return table;
}

Table threatTable(const Run &run, const Array<float> &delta) {
    const JobSpec &spec = run.job.spec;
    return {.rows = {{"Knowledge",
                      spec.precision == Precision::Float32
                          ? "White box, with exact gradients of the unchanged model"
                          : "White box, with inexact gradients. " +
                                (run.precisionCheck ? toQt(precisionText(run))
                                                    : toQt("They are taken in " + precisionName(spec.precision)))},
                     {"May change", selectionRow(run.job)},
                     {"Bound", boundRow(spec.attack, delta)},
                     {"Goal", goalRow(spec)},
                     {"Search", searchRow(run)}},
            .textColumns = 2};
}

Table setupTable(const Run &run) {
    const JobSpec &spec = run.job.spec;
    const Frame &frame = run.job.frame;
    Table table{.textColumns = 2};
    table.rows +=
        {"Model", spec.card.name.empty() ? fileName(spec.model) : shortModelName(spec) + ", " + fileName(spec.model)};
    table.rows += {"SHA-256", run.provenance.empty() ? "Not recorded" : shortened(run.modelSha256())};
    const bool hasOwnName = !frame.name.empty() && toQt(frame.name) != fileName(spec.scene);
    table.rows += {"Frame", fileName(spec.scene) + QString(", frame %1").arg(spec.frame) +
                                (hasOwnName ? " (" + shortened(frame.name) + ")" : QString()) +
                                QString(frame.cameras.size() == 1 ? ": %1 view of %2×%3" : ": %1 views of %2×%3")
                                    .arg(frame.cameras.size())
                                    .arg(frame.width())
                                    .arg(frame.height())};
    if (const std::optional<DataSet> &set = spec.dataSet)
        table.rows.last() = {
            "Frames",
            fileName(spec.scene) +
                QString(": %1, from %2 to %3")
                    .arg(set->count)
                    .arg(set->first)
                    .arg(set->first + (set->count - 1) * set->stride) +
                (set->shardCount > 0 ? toQt(". These figures are of shard " + shardText(*set) + " alone") : QString()) +
                (run.isAttack() ? QString(". The pictures are of frame %1").arg(spec.frame) : QString())};
    for (const Provenance &with : run.provenance)
        table.rows += {"Computed with",
                       shortened("Blindspot " + with.blindspot + " (build " + with.build.substr(0, 8) +
                                 ") and PyTorch " + with.torch + ", on " +
                                 (with.device == "cpu"
                                      ? "the CPU: " + with.processor + ", " + std::to_string(with.threads) + " threads"
                                      : deviceLabel(with.device) + ": " + with.processor))};
    table.rows +=
        {"Cost", toQt(costText(run) + (run.plan ? " and a budget of " + formatBytes(run.plan->budgetBytes) : ""))};
    return table;
}

Table classTable(const Run &run) {
    if (!run.curve().empty())
        return dataSetClassTable(run.curve().back(), run.job.spec.card.output);
    const Prediction *attacked = Moment{&run}.attacked();
    if (!run.clean || attacked == nullptr)
        return {};
    const bool hasIou = !run.clean->classIou.empty();
    Table table{{"Class", "Clean cells", "Attacked cells", "Kept"}};
    if (hasIou)
        table.header += {"IoU before", "IoU after", "With noise"};
    const OutputCard &card = run.job.spec.card.output;
    for (const ClassFigures &of : classFigures(*run.clean, *attacked)) {
        QStringList row{shortened(className(card, of.index).toStdString()), fixed(of.cleanCells, 0),
                        fixed(of.attackedCells, 0), percent(of.keptShare)};
        if (hasIou)
            row += {fixed(of.cleanIou, 2), fixed(of.attackedIou, 2),
                    fixed(iouOf(run.noise.value_or(Prediction{}), of.index), 2)};
        table.rows += row;
        table.swatches += classColour(card, of.index);
    }
    return table;
}

Table likeliestClassesTable(const Run &run) {
    constexpr size_t MostRows = 100;
    const Card &card = run.job.spec.card;
    const Prediction *attacked = Moment{&run}.attacked();
    if (!run.clean || attacked == nullptr || attacked->classes.empty() ||
        kindOf(*run.clean, card) != OutputKind::Classes)
        return {};
    const Prediction &clean = *run.clean;
    const bool isOfViews = isPerView(clean, card);
    Table table{.header = {isOfViews ? "View" : "Output", "Likeliest when clean", "When attacked", "Changed"},
                .textColumns = 4};
    for (size_t row = 0; row < std::min(clean.classes.elements().size(), MostRows); ++row)
        table.rows += {isOfViews ? toQt(card.cameras[row]) : QString::number(row),
                       likeliestText(clean, row, card.output), likeliestText(*attacked, row, card.output),
                       clean.classes.data()[row] != attacked->classes.data()[row] ? "Yes" : "No"};
    return table;
}

Table comparisonTable(const std::vector<ListedRun> &runs) {
    const JobSpec &subject = runs.front().run.job.spec;
    std::map<RunId, const Run *> attacks;
    for (const ListedRun &listed : runs) {
        if (listed.run.effect())
            attacks[listed.id] = &listed.run;
    }
    const bool hasMiou =
        std::ranges::any_of(attacks, [](const auto &entry) { return effectOf(*entry.second).second.miou.has_value(); });
    Table table{.header = {"Run", "Attack", "Steps", "Loss", "Changed"}, .textColumns = 2};
    if (hasMiou)
        table.header += "mIoU";
    for (const auto &[id, run] : attacks) {
        const JobSpec &spec = run->job.spec;
        const auto [clean, reached] = effectOf(*run);
        QString what = (run->label.name.empty() ? "" : shortened(run->label.name) + ": ") + toQt(jobText(run->job));
        if (spec.model != subject.model || spec.scene != subject.scene)
            what += ", " + shortModelName(spec) + " on " + fileName(spec.scene);
        QStringList row{QString::number(id), what + (id == runs.front().id ? " (this report)" : ""),
                        QString::number(run->steps.size()) +
                            (run->hasFinished() ? "" : QString(" of %1").arg(spec.stepCount())),
                        number(clean.loss) + " → " + number(reached.loss), percent(reached.changedShare)};
        if (hasMiou)
            row += reached.miou ? fixed(clean.miou, 2) + " → " + fixed(reached.miou, 2) : Unknown;
        table.rows += row;
        table.swatches += runColour(id);
    }
    return table;
}

} // namespace blindspot::report
