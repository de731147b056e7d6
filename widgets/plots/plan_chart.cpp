#include "widgets/plots/plan_chart.h"

#include "core/text.h"
#include "jobs/wording/run_text.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"
#include "widgets/plots/plot.h"

#include <qcustomplot.h>

namespace blindspot {

PlanChart::PlanChart()
    : summary_(new ElidedLabel), scroller_(new QScrollArea), canvas_(new QCustomPlot),
      plain_(new QCPBars(canvas_->yAxis, canvas_->xAxis2)), kept_(new QCPBars(canvas_->yAxis, canvas_->xAxis2)),
      legend_(new Legend) {
    setObjectName("planChart");
    for (QWidget *part : std::initializer_list<QWidget *>{this, scroller_})
        part->setAccessibleName(tr("Memory by module"));
    canvas_->xAxis->setVisible(false);
    canvas_->xAxis2->setVisible(true);
    canvas_->xAxis2->grid()->setVisible(true);
    canvas_->xAxis2->ticker()->setTickCount(3);
    canvas_->yAxis->setRangeReversed(true);
    canvas_->yAxis->grid()->setVisible(false);
    canvas_->axisRect()->setMinimumMargins({4, 4, 14, 4});
    for (const auto &[bars, colour] : {std::pair(plain_, colours::Attack), std::pair(kept_, colours::Memory)}) {
        bars->setPen(Qt::NoPen);
        bars->setBrush(colour);
        bars->setWidth(0.38);
    }
    applyPalette(*canvas_, palette());
    connect(canvas_, &QCustomPlot::mouseMove, this, [this](QMouseEvent *event) { showValuesAt(event->position()); });
    connect(canvas_, &QCustomPlot::mouseWheel, this, [this](QWheelEvent *event) {
        QCoreApplication::sendEvent(scroller_->verticalScrollBar(), event); // QCustomPlot would swallow it.
    });
    scroller_->setWidget(canvas_);
    scroller_->setWidgetResizable(true);
    scroller_->setFrameShape(QFrame::NoFrame);
    scroller_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scroller_->hide();

    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 6, 6, 2);
    layout->setSpacing(4);
    layout->addWidget(summary_);
    layout->addWidget(scroller_, 1);
    layout->addWidget(legend_);
}

void PlanChart::showPlan(const QString &subject, const std::vector<ModuleMemory> &modules) {
    summary_->setText(modules.empty() ? QString() : tr("%1: kept for the backward pass").arg(subject));
    if (std::exchange(modules_, modules) == modules)
        return;
    int64_t most = 1;
    int64_t plainTotal = 0;
    int64_t keptTotal = 0;
    for (const ModuleMemory &module : modules) {
        most = std::max({most, module.plainBytes, module.keptBytes});
        plainTotal += module.plainBytes;
        keptTotal += module.keptBytes;
    }
    const auto unit = static_cast<double>(most >= 2 * GiB ? GiB : MiB);
    const auto names = QSharedPointer<QCPAxisTickerText>::create();
    plain_->data()->clear();
    kept_->data()->clear();
    double row = 0;
    for (const ModuleMemory &module : modules) {
        names->addTick(
            row, fontMetrics().elidedText(toQt(module.name), Qt::ElideLeft, fontMetrics().averageCharWidth() * 18));
        plain_->addData(row - 0.19, static_cast<double>(module.plainBytes) / unit);
        kept_->addData(row + 0.19, static_cast<double>(module.keptBytes) / unit);
        row += 1;
    }
    canvas_->yAxis->setTicker(names);
    canvas_->yAxis->setRange(-0.5, row - 0.5);
    canvas_->xAxis2->setRange(0, static_cast<double>(most) / unit * 1.03);
    canvas_->xAxis2->setLabel(most >= 2 * GiB ? "GiB" : "MiB");
    canvas_->setMinimumHeight(static_cast<int>(row + 3) * (fontMetrics().height() + 2));
    canvas_->replot(QCustomPlot::rpQueuedRefresh);
    scroller_->setVisible(!modules.empty());
    legend_->setEntries(
        modules.empty()
            ? QList<Legend::Entry>()
            : QList<Legend::Entry>{{tr("Plain autograd %1").arg(toQt(formatBytes(plainTotal))), colours::Attack},
                                   {tr("This plan %1").arg(toQt(formatBytes(keptTotal))), colours::Memory}});
    update();
}

void PlanChart::showValuesAt(QPointF place) {
    const int row = qRound(canvas_->yAxis->pixelToCoord(place.y()));
    if (row < 0 || row >= std::ssize(modules_))
        return;
    const ModuleMemory &module = modules_[static_cast<size_t>(row)];
    canvas_->setToolTip(
        plainToolTip(tr("%1: plain autograd keeps %2. This plan keeps %3, and recomputes %4.")
                         .arg(toQt(module.name), toQt(formatBytes(module.plainBytes)),
                              toQt(formatBytes(module.keptBytes)), toQt(formatPercent(module.recomputedShare)))));
}

void PlanChart::changeEvent(QEvent *event) {
    if (event->type() == QEvent::PaletteChange) {
        applyPalette(*canvas_, palette());
        canvas_->replot(QCustomPlot::rpQueuedReplot);
    }
}

void PlanChart::paintEvent(QPaintEvent * /*event*/) {
    if (modules_.empty())
        drawEmptyState(*this,
                       tr("Once a selection's cost is known, this shows which modules its gradient needs memory for."));
}

} // namespace blindspot
