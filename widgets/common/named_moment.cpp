#include "widgets/common/named_moment.h"

#include "jobs/run_text.h"
#include "widgets/common/labels.h"

#include <QCoreApplication>
#include <QStringList>

namespace blindspot {
namespace {

QString tr(const char *text) { return QCoreApplication::translate("NamedMoment", text); }

} // namespace

QString NamedMoment::place() const {
    if (moment.attacked() == nullptr)
        return tr("clean frame");
    if (const Step *step = moment.predictedStep())
        return tr("before step %1").arg(step->index + 1);
    if (moment.rebuilt != nullptr)
        return tr("after step %1").arg(moment.rebuilt->step.index + 1);
    if (moment.run->job.spec.dataSet)
        return tr("result on this frame");
    return moment.isAtResult() ? tr("result") : tr("worst point so far");
}

QString NamedMoment::frameCaption() const {
    const JobSpec &spec = moment.run->job.spec;
    // The frame that a run on a data set is shown on need not be of its split.
    return joinedParts({name.isEmpty() ? tr("No run") : name, place(), spec.dataSet ? "" : splitLabel(spec)});
}

QString NamedMoment::dataSetCaption() const {
    const Run &run = *moment.run;
    const int64_t frames = run.curve().empty() ? 0 : std::lround(run.curve().back().attacked.frames);
    return joinedParts({name, frames > 0 ? toQt(framesText(frames)) + (run.isAttack() ? tr(" held out") : "") : "",
                        splitLabel(run.job.spec)});
}

QString splitLabel(const JobSpec &spec) { return spec.split.empty() ? "" : tr("%1 split").arg(toQt(spec.split)); }

QString joinedParts(QStringList parts, const QString &between) {
    parts.removeAll(QString());
    return parts.join(between);
}

} // namespace blindspot
