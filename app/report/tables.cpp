#include "report/tables.h"

#include "core/text.h"
#include "jobs/replay/moment.h"
#include "jobs/wording/figure_table.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
#include "report/wording.h"
#include "widgets/common/labels.h"
#include "widgets/plots/aftermath_rows.h"
#include "widgets/prediction/class_rows.h"

#include <cmath>
#include <set>

namespace blindspot::report {
namespace {

QString likeliestText(const Prediction &prediction, size_t row, const OutputCard &card) {
    if (prediction.topClasses.empty()) // A stored prediction may have the winner alone.
        return className(card, prediction.classes.data()[row]);
    const Array<int32_t> classes = prediction.topClasses.slice(row);
    QStringList lines;
    for (size_t rank = 0; rank < std::min<size_t>(classes.elements().size(), 3); ++rank)
        lines +=
            classLabel(card, classes.data()[rank]) + ", " + percent(prediction.topConfidence.slice(row).data()[rank]);
    return lines.join('\n');
}

std::optional<double> iouOf(const Prediction &prediction, int index) {
    return index < std::ssize(prediction.classIou.elements()) ? std::optional(prediction.classIou.data()[index])
                                                              : std::nullopt;
}

/// A classifier's classes are judged by the share of their images that it gets right, and others by IoU.
Table dataSetClassTable(const Run &run) {
    const CurvePoint &point = run.curve().back();
    const OutputCard &card = run.job.spec.card.output;
    const bool isOfImages = isClassifier(run);
    Table table{isOfImages ? QStringList{"Class", "Images", "Accuracy before", "Accuracy after", "With noise"}
                           : QStringList{"Class", "Labelled cells", "IoU before", "IoU after", "With noise"}};
    const std::array tallies{&point.clean, &point.attacked, &point.noise};
    const std::array all{predictionOf(point.clean), predictionOf(point.attacked), predictionOf(point.noise)};
    for (int index = 0; const double labelled : point.clean.perClass(total::ClassTrue)) {
        const int own = index++;
        const auto counts = [&](const Prediction &of) { return !std::isnan(iouOf(of, own).value_or(NAN)); };
        if (labelled == 0 && (isOfImages || std::ranges::none_of(all, counts)))
            continue;
        QStringList row{classLabel(card, own), fixed(labelled, 0)};
        for (size_t stage = 0; stage < all.size(); ++stage) {
            const std::vector<double> &right = tallies.at(stage)->perClass(total::ClassRight);
            row += isOfImages ? percent(own < std::ssize(right) ? right[static_cast<size_t>(own)] / labelled : NAN)
                              : fixed(iouOf(all.at(stage), own), 2);
        }
        table.rows += row;
        table.swatches += classColour(card, own);
    }
    return table;
}

QString frameRow(const Job &job) {
    const Frame &frame = job.frame;
    const bool hasOwnName = !frame.name.empty() && toQt(frame.name) != fileName(job.spec.scene);
    return fileName(job.spec.scene) + QString(", frame %1").arg(job.spec.frame) +
           (hasOwnName ? " (" + shortened(frame.name) + ")" : QString()) + ": " +
           toQt(counted(frame.ownViewCount(), "view")) + " of " + toQt(frame.sizesText()).replace('x', "×");
}

QString framesRow(const Run &run, const DataSet &set) {
    DataSet whole = set;
    whole.shard = whole.shardCount = 0;
    QString text = fileName(run.job.spec.scene) + QString(", frame %1").arg(whole.frameAt(0));
    if (set.count > 1)
        text += QString(" to %1: %2 frames").arg(whole.frameAt(set.count - 1)).arg(set.count) +
                (set.listed.empty() && set.stride > 1 ? QString(", in strides of %1").arg(set.stride) : QString());
    if (set.shardCount > 0)
        text += toQt(". These figures are of shard " + shardText(set) + " alone, which has " + framesText(set.size()));
    std::set<int> skipped;
    for (const Step &step : run.steps) {
        if (step.scored && !step.scored->problem.empty())
            skipped.insert(step.scored->frame);
    }
    return skipped.empty() ? text : text + toQt(". " + framesText(std::ssize(skipped)) + " could not be used");
}

Table tableOfFigures(const FigureTable &figures) {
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

} // namespace

Table findingTable(const Run &run) { return tableOfFigures(attackFigures(run)); }

Table afterAttackTable(const Run &run) { return tableOfFigures(aftermathTable(run)); }

Table setupTable(const Run &run) {
    const JobSpec &spec = run.job.spec;
    Table table{.textColumns = 2};
    table.rows +=
        {"Model", spec.card.name.empty() ? fileName(spec.model) : shortModelName(spec) + ", " + fileName(spec.model)};
    table.rows += {"SHA-256", run.provenance.empty() ? "Not recorded" : shortened(run.modelSha256())};
    table.rows += spec.isOnDataSet() ? QStringList{"Frames", framesRow(run, *spec.dataSet())}
                                     : QStringList{"Frame", frameRow(run.job)};
    if (!spec.split.empty())
        table.rows += {"Split", shortened(spec.split)};
    for (const Provenance &with : run.provenance)
        table.rows +=
            {"Computed with", shortened("Blindspot " + with.blindspot + " (build " + with.build.substr(0, 8) +
                                        ") and PyTorch " + with.torch + ", on " +
                                        (with.device == "cpu" ? "the CPU: " + with.processor + ", " +
                                                                    counted(static_cast<size_t>(with.threads), "thread")
                                                              : deviceLabel(with.device) + ": " + with.processor))};
    table.rows +=
        {"Cost", toQt(costText(run) + (run.plan ? " and a budget of " + formatBytes(run.plan->budgetBytes) : ""))};
    return table;
}

Table classTable(const Run &run) {
    if (!run.curve().empty())
        return dataSetClassTable(run);
    const Prediction *attacked = Moment{&run}.attacked();
    if (!run.clean || attacked == nullptr || run.job.spec.card.output.isBoxes3d())
        return {};
    const OutputCard &card = run.job.spec.card.output;
    const bool hasIou = !run.clean->classIou.empty() && !isClassifier(run);
    const QString unit = toQt(unitsOf(run));
    Table table{{"Class", "Clean " + unit, "Attacked " + unit}};
    if (!card.isBoxes()) // A query that keeps its class need not keep its box.
        table.header += "Kept";
    if (hasIou)
        table.header += {"IoU before", "IoU after", "With noise"};
    for (const ClassFigures &of : classFigures(*run.clean, *attacked, card)) {
        const bool isNoObject = card.isBoxes() && of.index + 1 == std::ssize(run.clean->classCells.elements());
        if (isNoObject || (!hasIou && of.cleanCells == 0 && of.attackedCells == 0))
            continue;
        QStringList row{classLabel(card, of.index), fixed(of.cleanCells, 0), fixed(of.attackedCells, 0)};
        if (!card.isBoxes())
            row += percent(of.keptShare);
        if (hasIou)
            row += {fixed(of.cleanScore, 2), fixed(of.attackedScore, 2),
                    fixed(iouOf(run.noise.value_or(Prediction{}), of.index), 2)};
        table.rows += row;
        table.swatches += classColour(card, of.index);
    }
    return table;
}

QString classTableCaption(const Run &run, const Table &table) {
    const JobSpec &spec = run.job.spec;
    QStringList sentences;
    if (spec.isOnDataSet())
        sentences += toQt("Of " + scoredFramesText(run)) +
                     (spec.epsList().size() > 1 ? ", " + toQt(atAmountText(spec.attack)) : QString()) + '.';
    if (table.header.contains("Kept"))
        sentences += toQt("Kept is the share of a class's " + unitsOf(run) +
                          " in the clean prediction that still have it after the attack.");
    const qsizetype ious = table.header.indexOf("IoU after");
    if (ious >= 0 && std::ranges::any_of(table.rows, [&](const QStringList &row) { return row[ious] == Unknown; }))
        sentences += "A dash in place of an IoU marks a class that mIoU leaves out.";
    return sentences.join(' ');
}

Table likeliestClassesTable(const Run &run) {
    constexpr size_t MostRows = 100;
    const Card &card = run.job.spec.card;
    const Frame &frame = run.job.frame;
    const Prediction *attacked = Moment{&run}.attacked();
    if (!run.clean || attacked == nullptr || attacked->classes.empty() ||
        drawingOf(*run.clean, card) != Drawing::Classes)
        return {};
    const Prediction &clean = *run.clean;
    const bool isOfViews = isPerView(clean, card);
    const bool hasTruth = clean.has(figure::Accuracy) && frame.viewClasses.shape() == clean.classes.shape();
    Table table{.header = {isOfViews ? "View" : "Output", "Likeliest when clean", "When attacked", "Changed"},
                .textColumns = hasTruth ? 5 : 4};
    if (hasTruth)
        table.header.insert(1, "True class");
    const size_t count = isOfViews ? frame.ownViewCount() : clean.classes.elements().size();
    for (size_t row = 0; row < std::min(count, MostRows); ++row) {
        QStringList cells{isOfViews ? toQt(card.cameras[row]) + (isAttacked(run.job, row) ? "" : " (not attacked)")
                                    : QString::number(row),
                          likeliestText(clean, row, card.output), likeliestText(*attacked, row, card.output),
                          clean.classes.data()[row] != attacked->classes.data()[row] ? "Yes" : "No"};
        if (hasTruth)
            cells.insert(1, classLabel(card.output, frame.viewClasses.data()[row]));
        table.rows += cells;
    }
    if (count > MostRows)
        table.rows +=
            QStringList{QString("and %1 more").arg(count - MostRows)} + QStringList(table.header.size() - 1, QString());
    return table;
}

} // namespace blindspot::report
