#include "report/comparison.h"

#include "jobs/run_basis.h"
#include "jobs/run_text.h"
#include "report/wording.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"

#include <cmath>
#include <set>

namespace blindspot::report {
namespace {

bool hasSameModel(const Run &one, const Run &other) {
    const auto reading = [](Card card) {
        card.name = card.note = "";
        card.output.colours.clear();
        return card;
    };
    // Format 1 has no hashes.
    return one.modelSha256() == other.modelSha256() &&
           (!one.modelSha256().empty() || one.job.spec.model == other.job.spec.model) &&
           reading(one.job.spec.card) == reading(other.job.spec.card);
}

/// Those that the run's effect is of.
std::set<int> scoredFrames(const Run &run) {
    if (!run.job.spec.dataSet)
        return {run.job.spec.frame};
    std::set<int> frames;
    for (const Step &step : run.steps) {
        if (step.scored && step.scored->problem.empty() && step.scored->eps == run.curve().back().eps)
            frames.insert(step.scored->frame);
    }
    return frames;
}

bool hasSameFrames(const Run &one, const Run &other) {
    const auto source = [](const JobSpec &spec) {
        const DataSet set = spec.dataSet.value_or(DataSet{});
        return std::tuple(spec.host, spec.scene, spec.split, spec.dataSet.has_value(), set.sha256, set.contentSha256);
    };
    return source(one.job.spec) == source(other.job.spec) && scoredFrames(one) == scoredFrames(other);
}

bool hasSameLoss(const Run &one, const Run &other) {
    const auto definition = [](const Run &run) {
        LossSettings loss = run.job.spec.loss;
        loss.against = Reference::Auto; // What counts is what that came to.
        return std::tuple(loss, referenceOf(run), run.job.spec.aim);
    };
    return definition(one) == definition(other);
}

/// Images can be replaced under their names, and runs are listed without their pixels. The clean figures then differ.
bool startsAlike(const Prediction &one, const Prediction &other, bool comparesLoss) {
    const auto isNear = [](std::optional<double> a, std::optional<double> b) {
        constexpr double Rounding = 0.01; // Between devices and precisions.
        return a && b ? std::abs(*a - *b) <= Rounding * std::max(std::abs(*a), 0.01) : a == b;
    };
    const auto boxes = [](const Prediction &of) {
        return static_cast<double>(of.detections.value_or(Detections{}).found);
    };
    return isNear(one.accuracy, other.accuracy) && isNear(boxes(one), boxes(other)) &&
           (!comparesLoss || isNear(one.loss, other.loss));
}

/// Of one attack: a sweep makes many.
QString stepsCell(const Run &run) {
    const JobSpec &spec = run.job.spec;
    if (spec.attack.method == Method::Overlay)
        return Unknown;
    if (spec.dataSet)
        return QString::number(spec.attack.steps * spec.attack.restarts);
    return QString::number(run.steps.size()) + (run.hasFinished() ? "" : QString(" of %1").arg(spec.stepCount()));
}

QStringList metricHeader(Metric metric) {
    const std::array<QStringList, 5> headers{
        {{}, {"Boxes lost", "Gained"}, {"Accuracy"}, {"Changed", "mIoU"}, {"Changed"}}};
    return headers.at(static_cast<size_t>(metric));
}

QStringList metricCells(Metric metric, const Prediction &clean, const Prediction &attacked) {
    const Detections boxes = attacked.detections.value_or(Detections{});
    switch (metric) {
    case Metric::Boxes:
        return {QString("%1 of %2").arg(boxes.lost).arg(clean.detections.value_or(Detections{}).found),
                QString::number(boxes.gained)};
    case Metric::Accuracy:
        return {percent(clean.accuracy.value_or(NAN)) + " → " + percent(attacked.accuracy.value_or(NAN))};
    case Metric::Miou:
        return {percent(attacked.changedShare), fixed(clean.miou, 3) + " → " + fixed(attacked.miou, 3)};
    case Metric::ChangedShare:
        return {percent(attacked.changedShare)};
    case Metric::Loss:
        break;
    }
    return {};
}

/// A sweep gets a row for each eps.
void addRows(Table &table, Metric metric, const ListedRun &listed, bool isSubject) {
    const Run &run = listed.run;
    const auto add = [&](const Job &job, const Prediction &clean, const Prediction &attacked) {
        const bool namesReference = !job.spec.loss.target && !referenceText(run).empty();
        const QString what = (run.label.name.empty() ? "" : shortened(run.label.name) + ": ") +
                             shortened(jobText(job) + (namesReference ? ", against " + referenceText(run) : "")) +
                             (isSubject ? " (this report)" : "");
        table.rows += QStringList{QString::number(listed.id), what, stepsCell(run),
                                  number(clean.loss) + " → " + number(attacked.loss)} +
                      metricCells(metric, clean, attacked);
        table.swatches += runColour(listed.id);
    };
    for (const CurvePoint &point : run.curve()) {
        Job job = run.job;
        job.spec.attack = job.spec.attack.withEps(point.eps);
        if (job.spec.dataSet)
            job.spec.dataSet->epsList = {point.eps};
        add(job, point.clean.figures(), point.attacked.figures());
    }
    if (const auto effect = run.effect(); effect && run.curve().empty())
        add(run.job, effect->first, effect->second);
}

} // namespace

bool areComparable(const Run &one, const Run &other) {
    const auto own = one.effect();
    const auto others = other.effect();
    return own && others && rulesOf(one) == rulesOf(other) && hasSameModel(one, other) && hasSameFrames(one, other) &&
           startsAlike(own->first, others->first, hasSameLoss(one, other));
}

bool hasComparableLoss(const Run &one, const Run &other) {
    const auto hasCurve = [](const Run &run) {
        return run.isAttack() && run.clean && run.job.spec.attack.method != Method::Overlay;
    };
    return hasCurve(one) && hasCurve(other) && areComparable(one, other) && hasSameLoss(one, other);
}

std::optional<Table> comparisonTable(const std::vector<ListedRun> &runs) {
    const ListedRun &subject = runs.front();
    const auto effect = subject.run.effect();
    std::map<RunId, const ListedRun *> attacks{{subject.id, &subject}};
    for (const ListedRun &listed : runs) {
        if (areComparable(subject.run, listed.run))
            attacks.emplace(listed.id, &listed);
    }
    if (!effect || attacks.size() < 2)
        return {};
    const Metric metric = metricOf(subject.run, effect->second);
    Table table{.header = QStringList{"Run", "Attack", "Steps", "Loss"} + metricHeader(metric), .textColumns = 2};
    for (const auto &[id, listed] : attacks)
        addRows(table, metric, *listed, id == subject.id);
    return table;
}

} // namespace blindspot::report
