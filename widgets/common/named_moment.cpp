#include "widgets/common/named_moment.h"

#include "jobs/wording/run_text.h"
#include "widgets/common/labels.h"

#include <QObject>
#include <QStringList>

namespace blindspot {
namespace {} // namespace

QString NamedMoment::place() const {
    if (moment.attacked() == nullptr)
        return QObject::tr("clean frame");
    if (const Step *step = moment.predictedStep())
        return QObject::tr("before step %1").arg(step->index + 1);
    if (moment.run->job.spec.search && !moment.run->result)
        return QObject::tr("within a trial");
    if (moment.rebuilt != nullptr)
        return QObject::tr("after step %1").arg(moment.rebuilt->step.index + 1);
    if (moment.run->job.spec.isOnDataSet())
        return QObject::tr("result on this frame");
    return moment.isAtResult() ? QObject::tr("result") : QObject::tr("worst point so far");
}

QString NamedMoment::frameCaption() const {
    const JobSpec &spec = moment.run->job.spec;
    // The frame that a run on a data set is shown on need not be of its split.
    return joinedParts(
        {name.isEmpty() ? QObject::tr("No run") : name, place(), spec.isOnDataSet() ? "" : splitLabel(spec)});
}

QString NamedMoment::dataSetCaption() const {
    const Run &run = *moment.run;
    const int64_t frames = run.curve().empty() ? 0 : std::lround(run.curve().back().attacked.frames());
    return joinedParts({name,
                        frames > 0 ? toQt(framesText(frames)) + (run.isAttack() ? QObject::tr(" held out") : "") : "",
                        splitLabel(run.job.spec)});
}

QString splitLabel(const JobSpec &spec) {
    if (spec.split == "all")
        return QObject::tr("all splits");
    return spec.split.empty() ? "" : QObject::tr("%1 split").arg(toQt(spec.split));
}

QString joinedParts(QStringList parts, const QString &between) {
    parts.removeAll(QString());
    return parts.join(between);
}

} // namespace blindspot
