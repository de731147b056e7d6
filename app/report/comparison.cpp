#include "report/comparison.h"

#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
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
        for (OutputCard &head : card.otherHeads)
            head.colours.clear();
        return card;
    };
    // A run that does not know its model's hash goes by the path.
    return one.modelSha256() == other.modelSha256() &&
           (!one.modelSha256().empty() || one.job.spec.model == other.job.spec.model) &&
           reading(one.job.spec.card) == reading(other.job.spec.card);
}

/// Those that the run's effect is of.
std::set<int> scoredFrames(const Run &run) {
    if (!run.job.spec.isOnDataSet())
        return {run.job.spec.frame};
    std::set<int> frames;
    for (const Step &step : run.steps) {
        if (step.scored && step.scored->problem.empty() && step.scored->sinceAttack == 0 &&
            run.job.spec.pointOf(step) + 1 == run.job.spec.pointCount())
            frames.insert(step.scored->frame);
    }
    return frames;
}

bool hasSameFrames(const Run &one, const Run &other) {
    const auto source = [](const JobSpec &spec) {
        const DataSet set = spec.isOnDataSet() ? *spec.dataSet() : DataSet();
        return std::tuple(spec.host, spec.scene, spec.split, spec.isOnDataSet(), set.sha256, set.contentSha256);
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
    const auto isNear = [&](const char *key) {
        constexpr double Rounding = 0.01; // Between devices and precisions.
        return one.has(key) && other.has(key)
                   ? std::abs(one[key] - other[key]) <= Rounding * std::max(std::abs(one[key]), 0.01)
                   : one.has(key) == other.has(key);
    };
    return isNear(figure::Accuracy) && isNear(figure::Iou) && isNear(figure::AbsRel) && isNear(figure::Boxes) &&
           (!comparesLoss || isNear(figure::Loss));
}

/// Of one attack: a sweep makes many.
QString stepsCell(const Run &run) {
    const JobSpec &spec = run.job.spec;
    if (!infoOf(spec.attack.method).searches || spec.attack.isWorstCase())
        return Unknown;
    if (spec.isOnDataSet())
        return QString::number(spec.attack.steps * spec.attack.restarts);
    return QString::number(run.steps.size()) + (run.hasFinished() ? "" : QString(" of %1").arg(spec.stepCount()));
}

/// The columns after the loss, each as its heading and its cell.
QList<std::pair<QString, QString>> effectCells(const Figure &lead, const Prediction &clean,
                                               const Prediction &attacked) {
    if (lead == figure::BoxesLost)
        return {
            {"Boxes lost", QString("%1 of %2").arg(attacked.count(figure::BoxesLost)).arg(clean.count(figure::Boxes))},
            {"Invented", QString::number(attacked.count(figure::BoxesGained))}};
    QList<std::pair<QString, QString>> cells;
    if (lead == figure::ChangedShare || lead == figure::Miou)
        cells += {"Changed", percent(attacked[figure::ChangedShare])};
    const auto cell = [&](const Prediction &of) {
        return of.has(lead.key) ? toQt(cellText(lead, of[lead.key])) : Unknown;
    };
    if (lead != figure::ChangedShare && lead != figure::Loss)
        cells += {lead.label, cell(clean) + " → " + cell(attacked)};
    return cells;
}

/// A sweep gets a row for each eps.
void addRows(Table &table, const Figure &lead, const ListedRun &listed, bool isSubject) {
    const Run &run = listed.run;
    const auto add = [&](const Job &job, const Prediction &clean, const Prediction &attacked) {
        const bool namesReference = !job.spec.loss.target && !referenceText(run).empty();
        const QString what = (run.label.name.empty() ? "" : shortened(run.label.name) + ": ") +
                             shortened(jobText(job) + (namesReference ? ", against " + referenceText(run) : "")) +
                             (isSubject ? " (this report)" : "");
        table.rows += QStringList{QString::number(listed.id), what, stepsCell(run),
                                  number(clean.loss) + " → " + number(attacked.loss)};
        for (const auto &[heading, cell] : effectCells(lead, clean, attacked))
            table.rows.last() += cell;
        table.swatches += runColour(listed.id);
    };
    for (size_t place = 0; const CurvePoint &point : run.curve())
        add({run.job.spec.atPoint(place++), run.job.frame}, predictionOf(point.clean), predictionOf(point.attacked));
    if (const auto effect = run.effect(); effect && run.curve().empty())
        add(run.job, effect->first, effect->second);
}

} // namespace

bool areComparable(const Run &one, const Run &other) {
    const auto own = one.effect();
    const auto others = other.effect();
    return own && others && one.rules() == other.rules() && own->first.head == others->first.head &&
           hasSameModel(one, other) && hasSameFrames(one, other) &&
           startsAlike(own->first, others->first, hasSameLoss(one, other));
}

bool hasComparableLoss(const Run &one, const Run &other) {
    const auto hasCurve = [](const Run &run) {
        return run.isAttack() && run.clean && infoOf(run.job.spec.attack.method).searches;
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
    const Figure &lead = leadFigure(subject.run, effect->second);
    Table table{.header = {"Run", "Attack", "Steps", "Loss"}, .textColumns = 2};
    for (const auto &[heading, cell] : effectCells(lead, {}, {}))
        table.header += heading;
    for (const auto &[id, listed] : attacks)
        addRows(table, lead, *listed, id == subject.id);
    return table;
}

} // namespace blindspot::report
