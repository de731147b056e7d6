#include "report/detection.h"

#include "jobs/options/settings.h"
#include "jobs/replay/moment.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
#include "report/wording.h"
#include "widgets/common/labels.h"
#include "widgets/prediction/box_marks.h"
#include "widgets/prediction/class_metrics.h"

namespace blindspot::report {
namespace {

QString figureChangeText(const char *key, const Prediction &clean, const Prediction &attacked) {
    const Figure &row = *std::ranges::find(figureRows(), std::string_view(key), &Figure::key);
    return toQt(row.label + (" from " + valueInSentence(row, clean)) + " to " + valueInSentence(row, attacked));
}

QString boxLossText(const JobSpec &spec) {
    const LossSettings &loss = spec.loss;
    const QString target = loss.target ? classLabel(spec.card.output, *loss.target) : QString();
    if (loss.kind == LossKind::Invent)
        return "Invent boxes" + (loss.target ? " of " + target : "") + " (the loss invent)";
    if (loss.kind == LossKind::BoxPlace)
        return "Misplace the matched boxes (the loss box-place), in " +
               (loss.boxParts.empty() ? "all their parts"
                                      : "their " + toQt(listText(loss.boxParts, blindspot::Scale::Parts, spec, ", ")));
    if (loss.kind == LossKind::BoxClass || loss.target)
        return "Give the matched boxes " + (loss.target ? "the class " + target : "another class") +
               " (the loss box-class)";
    if (loss.kind == LossKind::Vanish || loss.vanishing)
        return "Make boxes" + (loss.vanishing ? " of " + classLabel(spec.card.output, *loss.vanishing) : "") +
               " vanish (the loss vanish)";
    return QString(loss.objects.empty() ? "Make boxes vanish and invent others" : "Make boxes vanish") +
           " (the loss detection)";
}

Table fateTable(const BoxMarks &marks) {
    using Role = BoxMark::Role;
    std::map<int, std::map<Role, int>> byClass;
    for (const BoxMark &mark : marks.all) {
        if (mark.role != Role::Unscored)
            ++byClass[mark.box.label][mark.role];
    }
    Table table{{"Class", "Clean boxes", "Kept", "Moved", "Lost", "Invented"}};
    if (marks.hasTruth())
        table.header.insert(1, "True boxes");
    for (auto &[label, counts] : byClass) {
        QStringList &row = table.rows.emplace_back(QStringList{classLabel(marks.head, label)});
        if (marks.hasTruth())
            row += QString::number(counts[Role::True]);
        row += QString::number(counts[Role::Kept] + counts[Role::Moved] + counts[Role::Lost]);
        for (const Role role : {Role::Kept, Role::Moved, Role::Lost, Role::Invented})
            row += QString::number(counts[role]);
    }
    return table;
}

/// Clean, attacked, and with noise if the run has come so far.
std::vector<Prediction> stagesOf(const Run &run) {
    const auto [clean, attacked] = run.effect().value_or(std::pair<Prediction, Prediction>());
    const Prediction noise =
        run.curve().empty() ? run.noise.value_or(Prediction()) : predictionOf(run.curve().back().noise);
    return noise.classMetrics.empty() ? std::vector{clean, attacked} : std::vector{clean, attacked, noise};
}

/// nuScenes has too many figures for one row a class, so each stage has its own.
Table metricTable(const std::vector<Prediction> &stages, const OutputCard &card) {
    const QStringList names = metricNames(stages.front());
    const QStringList stageNames = QStringList{"clean", "attacked", "noise"}.first(std::ssize(stages));
    Table table{names.isEmpty()
                    ? QStringList{"Class", "AP before", "AP after", "With noise"}.first(1 + std::ssize(stages))
                    : QStringList{"Class", "Images", "AP"} + names};
    table.textColumns = names.isEmpty() ? 1 : 2;
    const int64_t count = std::max(std::ssize(card.classes), std::ssize(stages.front().classMetrics.elements()));
    for (int index = 0; index < count; ++index) {
        if (std::ranges::none_of(stages, [&](const Prediction &of) { return hasMetrics(of, card, index); }))
            continue;
        for (qsizetype place = 0; const Prediction &stage : stages) {
            if (!names.isEmpty())
                table.rows += QStringList{classLabel(card, index), stageNames[place]};
            else if (place == 0)
                table.rows += QStringList{classLabel(card, index)};
            table.rows.last() += fixed(apOfClass(stage, card, index), 3);
            for (const double value : names.isEmpty() ? std::vector<double>() : metricsOfClass(stage, card, index))
                table.rows.last() += fixed(value, 3);
            ++place;
        }
    }
    return table;
}

QString metricCaption(const Run &run, const Prediction &clean) {
    const JobSpec &spec = run.job.spec;
    QString text = clean.has(figure::Map)
                       ? "AP is the mean of the four that follow it, which match centres within those distances. The "
                         "errors are of the matches within 2 m: ATE of the centre in metres, ASE of the size as 1 − "
                         "IoU, AOE of the heading in radians, AVE of the velocity in m/s, and AAE of the attribute as "
                         "the share that is wrong. A dash marks one that nuScenes leaves out. The classes that are not "
                         "listed have AP 0 and errors of 1 throughout."
                       : "AP is COCO's, over IoUs from 0.5 to 0.95. A class without a true box has none.";
    if (!spec.isOnDataSet())
        return text;
    return toQt("Of " + scoredFramesText(run)) +
           (spec.epsList().size() > 1 ? ", " + toQt(atAmountText(spec.attack)) : "") + ". " + text;
}

} // namespace

QString detectorOutcomeText(const Prediction &clean, const Prediction &attacked) {
    const QString gained = QString::number(attacked.count(figure::BoxesGained));
    const QString fates =
        toQt(" lose " + std::to_string(attacked.count(figure::BoxesLost)) + " of its " +
             boxesText(clean.count(figure::Boxes))) +
        (attacked.isOfBoxes3d() ? QString(", move %1 and invent ").arg(attacked.count(figure::BoxesMoved))
                                : " and invent ") +
        gained;
    QStringList changes;
    for (const char *key : {figure::Map, figure::Nds, figure::Ap}) {
        if (clean.has(key) && attacked.has(key))
            changes += figureChangeText(key, clean, attacked);
    }
    return changes.isEmpty() ? "made the model" + fates
                             : "took the model's " + changes.join(" and its ") + toQt(absentClassesText(attacked)) +
                                   ", and made it" + fates;
}

QStringList detectorBasis(const Run &run) {
    const OutputCard &card = run.job.spec.card.output;
    const Prediction clean = run.effect().value_or(std::pair<Prediction, Prediction>()).first;
    QStringList sentences;
    if (clean.has(figure::Map))
        sentences += "mAP, NDS and the five errors are by nuScenes' rules, over all boxes whatever their score.";
    if (clean.has(figure::Ap))
        sentences += "AP is by COCO's rules, against the true boxes.";
    if (card.isBoxes())
        sentences += QString(clean.has(figure::Ap) ? "Lost and invented boxes" : "Boxes") +
                     " are compared with the clean prediction's, not with true ones: one is kept if the attacked "
                     "prediction has a box of its class with an IoU of a half or more.";
    if (card.isBoxes3d())
        sentences += "Boxes with a score of " + number(card.shownScore()) +
                     " or more are counted, and compared with the clean prediction's: one is kept if the attacked "
                     "prediction has a box of its class within 0.5 m, moved if within 4 m, and otherwise lost.";
    return sentences;
}

QString detectorGoalText(const Run &run) {
    const JobSpec &spec = run.job.spec;
    const LossSettings &loss = spec.loss;
    // A target class does not say what the boxes are matched to.
    Run untargeted{.job = {spec}, .clean = run.clean, .result = Result{.curve = run.curve()}};
    untargeted.job.spec.loss.target.reset();
    QString text = boxLossText(spec);
    if (const std::string reference = referenceText(untargeted); !reference.empty())
        text += ", against " + shortened(reference);
    if (!loss.classes.empty())
        text += ". Only the classes " + shortened(listText(loss.classes, blindspot::Scale::Classes, spec, ", "));
    if (!loss.objects.empty())
        text += ". Only the objects " + shortened(listText(loss.objects, blindspot::Scale::Numbers, spec, ", "));
    return spec.aim ? text + ". Only within " + aimText(run, *spec.aim) : text;
}

std::vector<Block> detectorClassBlocks(const Run &run) {
    const OutputCard &card = run.job.spec.card.output;
    const Prediction *attacked = Moment{&run}.attacked();
    std::vector<Block> blocks;
    if (card.isBoxes3d() && !run.job.spec.isOnDataSet() && run.clean && attacked != nullptr) {
        if (const Table fates = fateTable(boxMarksOf(*run.clean, *attacked, card)); !fates.rows.isEmpty())
            blocks.emplace_back(fates);
    }
    const std::vector<Prediction> stages = stagesOf(run);
    if (const Table metrics = metricTable(stages, card); !metrics.rows.isEmpty())
        blocks.insert(blocks.end(), {metrics, Paragraph{metricCaption(run, stages.front()), Paragraph::Style::Quiet}});
    return blocks;
}

} // namespace blindspot::report
