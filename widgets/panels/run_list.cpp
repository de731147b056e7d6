#include "widgets/panels/run_list.h"

#include "core/text.h"
#include "jobs/options/settings.h"
#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"

#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>

namespace blindspot {
namespace {

constexpr int IdRole = Qt::UserRole;
constexpr int StateRole = Qt::AccessibleDescriptionRole;
constexpr int ProgressRole = Qt::UserRole + 1;
constexpr int OriginRole = Qt::UserRole + 2;

/// A title, the model and scene if the runs differ in those, a line of state, and a bar for progress.
class RunDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem &option, const QModelIndex &index) const override {
        return {100, (index.data(OriginRole).isValid() ? 3 : 2) * option.fontMetrics.height() + 12};
    }

    void paint(QPainter *painter, const QStyleOptionViewItem &option, const QModelIndex &index) const override {
        QStyleOptionViewItem blank = option;
        initStyleOption(&blank, index);
        const QString title = std::exchange(blank.text, {});
        QColor ground = option.palette.highlight().color();
        ground.setAlpha(70);
        blank.palette.setColor(QPalette::Highlight, ground);
        const QStyle *style = option.widget->style();
        style->drawControl(QStyle::CE_ItemViewItem, &blank, painter, option.widget);

        const QColor colour = runColour(index.data(IdRole).toInt());
        const QRect text =
            style->subElementRect(QStyle::SE_ItemViewItemText, &blank, option.widget).adjusted(9, 4, -3, -6);
        painter->save();
        painter->fillRect(text.left() - 7, text.top() + 1, 3, text.height() - 1, colour);
        painter->setPen(option.palette.text().color());
        painter->drawText(text, Qt::AlignTop, option.fontMetrics.elidedText(title, Qt::ElideMiddle, text.width()));
        painter->setPen(option.palette.placeholderText().color());
        painter->drawText(
            text, Qt::AlignVCenter,
            option.fontMetrics.elidedText(index.data(OriginRole).toString(), Qt::ElideMiddle, text.width()));
        painter->drawText(
            text, Qt::AlignBottom,
            option.fontMetrics.elidedText(index.data(StateRole).toString(), Qt::ElideRight, text.width()));
        if (const QVariant progress = index.data(ProgressRole); progress.isValid()) {
            const QRectF bar(text.left(), text.bottom() + 2, text.width(), 3);
            painter->fillRect(bar, option.palette.mid());
            painter->fillRect(QRectF(bar.topLeft(), QSizeF(bar.width() * progress.toDouble(), bar.height())), colour);
        }
        painter->restore();
    }
};

QString originText(const JobSpec &spec) { return toQt(modelName(spec)) + ", " + fileName(spec.scene); }

/// On a data set, Run::steps has the frames that were scored, and a sweep's figures are those at its largest eps.
QString doneText(const Run &run) {
    const JobSpec &spec = run.job.spec;
    if (run.curve().size() > 1)
        return RunList::tr("At ε %1").arg(toQt(formatEps(run.curve().back().eps, spec.attack.norm)));
    return toQt(counted(spec.isOnDataSet() ? static_cast<size_t>(spec.attack.steps) : run.steps.size(), "step"));
}

QString outcomeText(const Run &run) {
    const Prediction *reached = run.latestPrediction();
    if (run.ended && run.ended->outcome == Outcome::Interrupted)
        return RunList::tr("Interrupted at %1 of %2").arg(run.steps.size()).arg(run.job.spec.stepCount());
    if (run.ended && run.ended->outcome != Outcome::Finished && !run.plan)
        return run.ended->outcome == Outcome::Cancelled ? RunList::tr("Cancelled") : toQt(run.ended->message);
    if (!run.ended || run.ended->outcome != Outcome::Finished || reached == nullptr)
        return toQt(progressText(run));
    const auto effect = run.effect();
    if (!effect)
        return RunList::tr("Took %1").arg(toQt(formatDuration(run.seconds())));
    reached = &effect->second;
    const QString steps = doneText(run);
    const Figure &lead = leadFigure(run, *reached);
    const double value = (*reached)[lead.key];
    if (lead == figure::BoxesLost)
        return steps + RunList::tr(", %1 of %2 boxes lost").arg(reached->count(lead.key)).arg(cleanBoxCount(*reached));
    if (lead == figure::ChangedShare)
        return steps + RunList::tr(", %1 changed").arg(toQt(formatPercent(value)));
    return steps + toQt(", " + nameInSentence(lead.label) + ' ') +
           (lead.unit == Unit::Score ? QString::number(value, 'f', 2) : toQt(cellText(lead, value)));
}

} // namespace

QString stateText(const ListedRun &listed) {
    const Run &run = listed.work();
    const QString count = RunList::tr("%1 of %2").arg(run.steps.size()).arg(run.job.spec.stepCount());
    switch (listed.state) {
    case RunState::Waiting:
        return RunList::tr("Waiting");
    case RunState::Paused:
        return RunList::tr("Paused at %1").arg(count);
    case RunState::Cancelling:
        return RunList::tr("Cancelling");
    case RunState::Running:
        if (listed.replay)
            return (listed.replay->isRebuilding() ? RunList::tr("Rebuilding, %1") : RunList::tr("Verifying, %1"))
                .arg(count);
        if (run.ended) // It stays as it was until there is a new step.
            return RunList::tr("Taking it up after %1 steps").arg(run.steps.size());
        if (const std::optional<double> seconds = run.secondsLeft())
            return RunList::tr("%1, %2 left").arg(count, toQt(formatDuration(*seconds)));
        return toQt(progressText(run));
    case RunState::Ended:
        break;
    }
    return outcomeText(run);
}

RunList::RunList() {
    setObjectName("runs");
    setAccessibleName(tr("Runs"));
    setItemDelegate(new RunDelegate(this));
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setMinimumHeight(60);
    connect(this, &QListWidget::itemSelectionChanged, this, [this] {
        if (!isUpdating_)
            Q_EMIT runChosen(selectedItems().isEmpty() ? 0 : selectedItems().first()->data(IdRole).toInt());
    });
    connect(this, &QListWidget::itemChanged, this, [this](const QListWidgetItem *changed) {
        if (!isUpdating_)
            Q_EMIT overlayChosen(changed->data(IdRole).toInt(), changed->checkState() == Qt::Checked);
    });
}

void RunList::showRuns(const JobQueue &queue, RunId shown, const std::set<RunId> &overlaid) {
    const QScopedValueRollback updating(isUpdating_, true);
    const bool hasSeveralOrigins = std::ranges::any_of(queue.runs(), [&](const auto &entry) {
        const JobSpec &first = queue.runs().begin()->second.run.job.spec;
        return entry.second.run.job.spec.model != first.model || entry.second.run.job.spec.scene != first.scene;
    });
    int row = 0;
    for (const auto &[id, listed] : queue.runs()) {
        QListWidgetItem *line = row < count() ? item(row) : new QListWidgetItem(this);
        ++row;
        const Run &run = listed.run;
        const Run &work = listed.work();
        const bool isUnderWay = listed.state != RunState::Waiting && listed.state != RunState::Ended;
        const QString title = toQt(jobText(run.job));
        const QString origin = originText(run.job.spec);
        const QString state = stateText(listed);
        line->setData(IdRole, id);
        line->setText(
            QString("%1  %2").arg(id).arg(run.label.name.empty() ? title : toQt(run.label.name).simplified()));
        line->setData(OriginRole, hasSeveralOrigins ? origin : QVariant());
        line->setData(StateRole, state);
        line->setData(ProgressRole, isUnderWay ? QVariant(static_cast<double>(work.steps.size()) /
                                                          std::max(work.job.spec.stepCount(), 1))
                                               : QVariant());
        line->setToolTip(
            plainToolTip(tr("Run %1: %2. %3. %4. Tick it to lay it over the plots.")
                             .arg(QString::number(id), title, origin, state.endsWith('.') ? state.chopped(1) : state)));
        line->setCheckState(overlaid.contains(id) ? Qt::Checked : Qt::Unchecked);
        if (id == shown && !line->isSelected())
            setCurrentItem(line);
    }
    while (count() > row)
        delete item(row);
    if (std::exchange(showsOrigins_, hasSeveralOrigins) != hasSeveralOrigins)
        scheduleDelayedItemsLayout();
    if (shown == 0)
        clearSelection();
}

void RunList::paintEvent(QPaintEvent *event) {
    QListWidget::paintEvent(event);
    if (count() == 0)
        drawEmptyState(
            *viewport(),
            tr("No runs yet.\n\nGradient shows where the model is sensitive, and Run attacks what is selected."));
}

} // namespace blindspot
