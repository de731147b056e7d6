#include "widgets/tables/run_state.h"

#include "core/text.h"
#include "jobs/options/settings.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
#include "jobs/wording/search_text.h"
#include "widgets/common/labels.h"

namespace blindspot {
namespace {

/// On a data set, Run::steps has the frames that were scored, and a sweep's figures are those at its largest eps.
QString doneText(const Run &run) {
    const JobSpec &spec = run.job.spec;
    if (run.curve().size() > 1)
        return (spec.attack.isCorruption() ? QObject::tr("Under %1") : QObject::tr("At %1"))
            .arg(toQt(amountLabel(spec.attack)));
    if (spec.attack.isWorstCase() || spec.attack.isCorruption())
        return spec.attack.isWorstCase() ? QObject::tr("Worst case") : QObject::tr("Corrupted");
    return toQt(counted(spec.isOnDataSet() ? static_cast<size_t>(spec.attack.steps) : run.steps.size(), "step"));
}

QString outcomeText(const Run &run) {
    const Prediction *reached = run.latestPrediction();
    if (run.ended && run.ended->outcome == Outcome::Interrupted)
        return QObject::tr("Interrupted at %1 of %2").arg(run.steps.size()).arg(run.job.spec.stepCount());
    if (run.ended && run.ended->outcome != Outcome::Finished && !run.plan)
        return run.ended->outcome == Outcome::Cancelled ? QObject::tr("Cancelled") : toQt(run.ended->message);
    if (!run.ended || run.ended->outcome != Outcome::Finished || reached == nullptr)
        return toQt(progressText(run));
    if (const Trial *held = run.heldTrial(); held != nullptr && !run.job.spec.isLadder())
        return (held->isFooled ? QObject::tr("Fooled with %1") : QObject::tr("Not fooled with %1"))
            .arg(toQt(amountText(run, held->amount)));
    const auto effect = run.effect();
    if (!effect)
        return QObject::tr("Took %1").arg(toQt(formatDuration(run.seconds())));
    reached = &effect->second;
    const QString steps = doneText(run);
    const Figure &lead = leadFigure(run, *reached);
    const double value = (*reached)[lead.key];
    if (lead == figure::BoxesLost)
        return steps + QObject::tr(", %1 of %2 boxes lost").arg(reached->count(lead.key)).arg(cleanBoxCount(*reached));
    if (lead == figure::ChangedShare)
        return steps + QObject::tr(", %1 changed").arg(toQt(formatPercent(value)));
    return steps + toQt(", " + nameInSentence(lead.label) + ' ') +
           (lead.unit == Unit::Score ? QString::number(value, 'f', 2) : toQt(cellText(lead, value)));
}

} // namespace

QString stateText(const ListedRun &listed) {
    const Run &run = listed.work();
    const QString count = QObject::tr("%1 of %2").arg(run.steps.size()).arg(run.job.spec.stepCount());
    switch (listed.state) {
    case RunState::Waiting:
        return QObject::tr("Waiting");
    case RunState::Paused:
        return QObject::tr("Paused at %1").arg(count);
    case RunState::Cancelling:
        return QObject::tr("Cancelling");
    case RunState::Running:
        if (listed.replay && listed.replay->isTracing())
            return QObject::tr("Measuring the modules");
        if (listed.replay)
            return (listed.replay->isRebuilding() ? QObject::tr("Rebuilding, %1") : QObject::tr("Verifying, %1"))
                .arg(count);
        if (run.ended) // It stays as it was until there is a new step.
            return QObject::tr("Taking it up after %1 steps").arg(run.steps.size());
        if (const std::optional<double> seconds = run.secondsLeft())
            return QObject::tr("%1, %2 left").arg(count, toQt(formatDuration(*seconds)));
        return toQt(progressText(run));
    case RunState::Ended:
        break;
    }
    return outcomeText(run);
}

} // namespace blindspot
