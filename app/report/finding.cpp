#include "report/finding.h"

#include "core/text.h"
#include "jobs/options/settings.h"
#include "jobs/replay/moment.h"
#include "jobs/wording/patch_text.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
#include "protocol/setting_table.h"
#include "report/answers.h"
#include "report/detection.h"
#include "report/tables.h"
#include "report/wording.h"
#include "widgets/common/labels.h"
#include "widgets/prediction/box_drawing.h"
#include "widgets/prediction/prediction_drawing.h"

#include <numeric>

namespace blindspot::report {
namespace {

using Style = Paragraph::Style;

QString perturbationText(const Job &job) {
    constexpr size_t MostNamed = 3;
    const AttackSettings &attack = job.spec.attack;
    std::vector<std::string> views;
    for (size_t view = 0; view < job.frame.cameras.size(); ++view) {
        if (isAttacked(job, view))
            views.push_back(job.frame.cameras[view]);
    }
    const bool isWhole =
        std::ranges::all_of(views, [&](const std::string &camera) { return job.spec.selection.hasWholeView(camera); });
    QString pixels = selectedPixelsText(job);
    if (views.size() < job.frame.ownViewCount())
        pixels = toQt((isWhole ? "" : "part of ") +
                      (views.size() > MostNamed ? counted(views.size(), "view") : joined(views))) +
                 " (" + pixels + ")";
    if (const std::optional<PatchSpec> &patch = job.spec.patch)
        return "A " + shortened(patchText(*patch)) + (patch->variation > 0 ? " (under random pose and light)" : "");
    if (attack.method == Method::Overlay)
        return "Adding the overlay " + fileName(attack.overlay) + ", of at most " + epsText(attack) + ", to " + pixels;
    if (attack.isCorruption())
        return "Corrupting " + pixels + toQt(" (" + amountLabel(attack) + ')');
    if (attack.isPatch)
        return "A patch over " + pixels;
    return "Moving the colour values of " + pixels + " by at most " + epsText(attack) +
           (attack.norm == Norm::L2 ? " in L2" : "");
}

QString outcomeText(const Run &run, const Prediction &clean, const Prediction &attacked) {
    const OutputCard &head = run.job.spec.card.output;
    const Figure &lead = leadFigure(run, attacked);
    const QString fromTo = toQt(" from " + valueInSentence(lead, clean) + " to " + valueInSentence(lead, attacked));
    const QString changed = "changed " + percent(attacked[figure::ChangedShare]);
    if (lead == figure::Loss)
        return (head.isLoss() ? "took the model's own loss"
                              : (head.isValues() ? "took its loss" : "took the distance of its features")) +
               fromTo;
    if (attacked.has(figure::BoxesLost))
        return detectorOutcomeText(clean, attacked);
    if (lead == figure::ChangedShare)
        return changed + " of the model's prediction";
    const QString took = toQt("took the model's " + nameInSentence(lead.label));
    if (lead == figure::Accuracy) {
        const std::vector<double> labelled =
            run.curve().empty() ? std::vector<double>() : run.curve().back().clean.perClass(total::ClassTrue);
        const auto images = static_cast<size_t>(std::accumulate(labelled.begin(), labelled.end(), 0.0));
        return took + toQt(images > 0 ? " on " + counted(images, "image") : "") + fromTo;
    }
    return took + toQt(lead == figure::Miou ? miouClassesText(attacked) : "") + fromTo +
           (attacked.has(figure::ChangedShare) ? ", and " + changed + " of its prediction" : "");
}

/// How much of the output had the class before and after, where the run knows.
QString classCountText(const Run &run, const Prediction &clean, const Prediction &attacked, int index) {
    const auto countIn = [&](const auto &counts) {
        return index >= 0 && index < std::ssize(counts) ? static_cast<double>(counts[static_cast<size_t>(index)]) : 0.0;
    };
    const bool isOfFrames = !run.curve().empty();
    const double before = isOfFrames ? countIn(run.curve().back().clean.perClass(total::ClassPredicted))
                                     : countIn(clean.classCells.elements());
    const double after = isOfFrames ? countIn(run.curve().back().attacked.perClass(total::ClassPredicted))
                                    : countIn(attacked.classCells.elements());
    // Over frames only labelled cells are counted, and among those never the void class.
    const bool isCounted =
        isOfFrames ? before + after > 0 || leadFigure(run, attacked) == figure::Accuracy : !attacked.classCells.empty();
    if (!isCounted)
        return {};
    return toQt(std::string(": its ") + (isOfFrames ? "labelled " : "") + unitsOf(run)) +
           (run.job.spec.aim ? " in the whole prediction" : " in the prediction") + " went from " + fixed(before, 0) +
           " to " + fixed(after, 0);
}

/// By class, the boxes or the pictured cells whose centres lie within the aim.
std::map<int, int> classesWithin(const Aim &aim, const Prediction &prediction) {
    std::map<int, int> counts;
    const Shape &shape = prediction.classes.shape();
    if (shape.empty() || aim.map < 0 || aim.map >= shape.front())
        return counts;
    const auto map = static_cast<size_t>(aim.map);
    const auto isAcross = [&](double x) { return x >= aim.left && x < aim.right; };
    const auto isDown = [&](double y) { return y >= aim.top && y < aim.bottom; };
    const Array<int32_t> cells = prediction.classes.slice(map);
    // The share of an axis at which a cell's centre lies.
    const auto centre = [&](size_t cell, size_t axis) {
        const int64_t inner = elementCount(Shape(shape.begin() + static_cast<int64_t>(axis) + 1, shape.end()));
        return (static_cast<double>(static_cast<int64_t>(cell) / inner % shape[axis]) + 0.5) /
               static_cast<double>(shape[axis]);
    };
    for (size_t cell = 0; cell < cells.elements().size(); ++cell) {
        bool isWithin = cells.data()[cell] != NoClass;
        if (!prediction.boxes.empty()) {
            const std::optional<Detection> found = detectionOf(prediction, map, cell);
            isWithin = found && isAcross(found->box.center().x()) && isDown(found->box.center().y());
        } else if (shape.size() > 1) {
            isWithin = isWithin && (shape.size() == 2 ? isAcross(centre(cell, 1))
                                                      : isDown(centre(cell, 1)) && isAcross(centre(cell, 2)));
        }
        if (isWithin)
            ++counts[cells.data()[cell]];
    }
    return counts;
}

/// The same for 3D boxes.
std::map<int, int> boxesWithin(const Aim &aim, const Prediction &prediction, const OutputCard &card) {
    const QTransform toShares = gridToMap(card.boxGrid(), {0, 0, 1, 1});
    const QRectF area(QPointF(aim.left, aim.top), QPointF(aim.right, aim.bottom));
    std::map<int, int> counts;
    for (const Box3d &box : boxesOfRows(prediction.boxes3d)) {
        if (box.score >= card.shownScore() && area.contains(toShares.map(QPointF(box.centre[0], box.centre[1]))))
            ++counts[box.label];
    }
    return counts;
}

/// "car (2 boxes)", or "road (62%), vehicle (38%)": the commonest first.
QString contentsText(const Run &run, const Aim &aim, const Prediction &prediction) {
    constexpr size_t MostNamed = 6;
    const OutputCard &card = run.job.spec.card.output;
    const std::map<int, int> byClass =
        card.isBoxes3d() ? boxesWithin(aim, prediction, card) : classesWithin(aim, prediction);
    std::vector<std::pair<int, int>> counts(byClass.begin(), byClass.end());
    std::ranges::sort(counts, {}, [](const auto &count) { return std::pair(-count.second, count.first); });
    double total = 0;
    for (const auto &[index, count] : counts)
        total += count;
    // Large maps are stored thinned, and points as a picture from above.
    const QString about = prediction.cellStride > 1 || card.isPoints() ? "about " : "";
    QStringList parts;
    for (const auto &[index, count] : std::span(counts).first(std::min(counts.size(), MostNamed))) {
        const QString amount = card.isDetector() ? toQt(boxesText(count)) : about + percent(count / total);
        parts += classLabel(card, index) + (isClassifier(run) ? "" : " (" + amount + ")");
    }
    if (counts.size() > MostNamed)
        parts += QString("and %1 more").arg(counts.size() - MostNamed);
    return parts.isEmpty() ? "nothing" : parts.join(", ");
}

/// Of the heads other than the lead.
QString otherHeadsText(const Run &whole) {
    const std::vector<std::string> heads = whole.headNames();
    const std::vector<HeadWeight> attackedHeads = whole.job.spec.attackedHeads();
    QString text;
    for (const std::string &head : std::span(heads).subspan(1)) {
        const Run run = whole.ofHead(head);
        const auto [clean, attacked] = run.effect().value_or(std::pair<Prediction, Prediction>());
        text += " In the head " + shortened(head) +
                (std::ranges::count(attackedHeads, head, &HeadWeight::head) > 0 ? "" : ", which was not attacked,") +
                " it " + outcomeText(run, clean, attacked) + '.';
    }
    return text;
}

/// `lead` is the run of the lead head alone.
QString findingText(const Run &run) {
    const JobSpec &spec = run.job.spec;
    const auto [clean, attacked] = run.effect().value_or(std::pair<Prediction, Prediction>());
    QString text = perturbationText(run.job);
    if (const std::string frames = scoredFramesText(run); !frames.empty())
        text += ", in " + shortened(frames) +
                (spec.holdsFramesOut()
                     ? (spec.patch ? " that it was not trained on," : " that the one perturbation was not trained on,")
                     : ",");
    text += ' ' + outcomeText(run, clean, attacked) +
            (attacked.head.empty() ? "" : ", in the head " + shortened(attacked.head)) + '.';
    if (spec.loss.push != Push::None)
        text +=
            toQt(" The " + spec.card.output.kind + " was pushed " + std::string(choiceOf(spec.loss.push).word) + '.');
    if (const std::optional<int> named = spec.loss.target ? spec.loss.target : spec.loss.vanishing;
        named && !spec.object)
        text += (spec.loss.target ? " The target class was " : " The vanishing class was ") +
                classLabel(spec.card.output, *named) + classCountText(run, clean, attacked, *named) + '.';
    if (spec.aim) {
        text += " The loss was aimed at " + aimText(run, *spec.aim) + '.';
        const Prediction *pictured = Moment{&run}.attacked();
        const auto hasClasses = [](const Prediction &of) { return !of.classes.empty() || !of.boxes3d.empty(); };
        if (!spec.isOnDataSet() && hasClasses(clean) && pictured != nullptr && hasClasses(*pictured))
            text += " There the model saw " + contentsText(run, *spec.aim, clean) + " before, and " +
                    contentsText(run, *spec.aim, *pictured) + " after.";
    }
    return text;
}

/// Which of the points that the attack went through the figures are of.
QString resultText(const Run &run) {
    const JobSpec &spec = run.job.spec;
    if (!infoOf(spec.attack.method).searches || spec.is<task::Universal>())
        return {};
    if (!spec.isOnDataSet() && run.keptPrediction() == nullptr)
        return "The attacked figures are those before the last update.";
    if (run.rules() >= 1)
        return "The result is each sample's worst point, over all steps and starts.";
    return spec.attack.restarts > 1 ? "The result is that of the best start." : "";
}

QString boundText(const JobSpec &spec) {
    if (spec.attack.isCorruption())
        return "A corruption is no attack, so the figures say nothing of the worst case.";
    const char *kind = spec.attack.isWorstCase() ? "This is the worst of several attacks" : "This is one attack";
    return QString(spec.attack.method == Method::Overlay ? "This is one stored perturbation" : kind) +
           (spec.isOnDataSet() ? "." : " on one frame.") +
           " A stronger attack may do more harm, so the figures bound the model's robustness there from above.";
}

/// `lead` is the run of the lead head alone.
QString basisText(const Run &lead, const Run &whole) {
    const JobSpec &spec = lead.job.spec;
    QStringList sentences;
    // A loss of boxes with a target class is still against boxes; the threat model says which.
    if (const std::string reference = referenceText(lead);
        !reference.empty() && !(spec.loss.target && hasLossOfBoxes(spec)))
        sentences += "The loss" + (spec.card.output.name.empty() ? "" : " of " + shortened(spec.card.output.name)) +
                     " is against " + shortened(reference) +
                     (spec.loss.target ? ", and is negated so that the attack raises it." : ".");
    const bool isPartial = std::cmp_less(lead.job.selectedViewCount(), lead.job.frame.ownViewCount());
    if (spec.aim)
        sentences += "The table's other figures are of the whole output.";
    else if (isPartial && !spec.card.output.isBirdsEye() && !spec.card.output.isBoxes3d())
        sentences += "The figures include the views that were not attacked.";
    for (const std::string &head : whole.headNames())
        sentences += whole.job.spec.card.head(head).isDetector() ? detectorBasis(whole.ofHead(head)) : QStringList();
    sentences.removeDuplicates();
    if (spec.card.output.isMasks())
        sentences +=
            "A mask is on where its probability is above " + number(spec.card.output.threshold.value_or(0.5)) + '.';
    if (const std::string &truth = spec.card.output.truth; !truth.empty())
        sentences += toQt("True masks are drawn from the scene's boxes by the rules " + inQuotes(truth) + '.');
    if (spec.card.output.isDepth())
        sentences +=
            "Depth's errors are means over the images, within " + number(spec.card.output.depthRange.at(0)) + " to " +
            number(spec.card.output.depthRange.at(1)) + " m" +
            toQt(spec.card.output.align.empty() ? "." : ", after each is aligned by " + spec.card.output.align + '.');
    sentences += resultText(lead);
    sentences += boundText(spec);
    sentences.removeAll(QString());
    return sentences.join(' ');
}

QString earlierRulesText(const Run &run) {
    const auto effect = run.effect();
    QString text = "This run was made under earlier rules.";
    if (run.job.spec.attack.method != Method::Overlay)
        text += " Its gradient was not checked against PyTorch's plain kernels, and its result need not be the worst "
                "point that it reached.";
    if (effect && effect->second.has(figure::Miou))
        text += " Its mIoU may count empty and void classes, and other classes when clean than when attacked.";
    return text + " Make it again before you publish its figures or compare them with newer ones.";
}

} // namespace

std::vector<Block> findingBlocks(const Run &run, size_t warnings) {
    const Run lead = run.ofHead(run.headNames().front());
    std::vector<Block> blocks{Heading{"Finding"},
                              Paragraph{findingText(lead) + otherHeadsText(run) + answerSentences(run), Style::Lead}};
    const auto caution = [&](const QString &text) { blocks.emplace_back(Paragraph{text, Style::Caution}); };
    if (!run.hasFinished())
        caution(toQt("The run is not finished, so the figures are only those so far: " + progressText(run) + '.'));
    if (run.rules() < CurrentRules)
        caution(earlierRulesText(run));
    if (warnings > 0)
        caution(warnings == 1 ? QString("There is a warning below that bears on this finding.")
                              : QString("There are %1 warnings below that bear on this finding.").arg(warnings));
    if (!run.job.spec.card.note.empty())
        caution(toQt(run.job.spec.card.note));
    const std::vector<Block> broken = brokenObjectBlocks(run);
    blocks.insert(blocks.end(), broken.begin(), broken.end());
    blocks.insert(blocks.end(), {Heading{"Figures"}, findingTable(run), Paragraph{basisText(lead, run), Style::Quiet}});
    if (!run.label.notes.empty())
        blocks.insert(blocks.end(), {Heading{"Notes"}, Paragraph{toQt(run.label.notes)}});
    return blocks;
}

} // namespace blindspot::report
