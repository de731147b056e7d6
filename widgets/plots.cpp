#include "widgets/plots.h"

#include "core/text.h"
#include "jobs/run_text.h"
#include "widgets/labels.h"
#include "widgets/theme.h"

#include <qcustomplot.h>

namespace blindspot {

RunPlot::RunPlot(const QString &title, const QString &xLabel)
    : title_(headingLabel(title)), readout_(hintLabel()), plot_(new QCustomPlot) {
    readout_->setWordWrap(false);
    readout_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    readout_->setMinimumWidth(1);
    auto *layout = new QGridLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(title_, 0, 0);
    layout->addWidget(readout_, 0, 1);
    layout->addWidget(plot_, 1, 0, 1, 2);
    layout->setRowStretch(1, 1);
    layout->setColumnStretch(1, 1);

    plot_->setMinimumSize(200, 150);
    plot_->xAxis->setLabel(xLabel);
    plot_->axisRect()->insetLayout()->setInsetAlignment(0, Qt::AlignTop | Qt::AlignLeft);
    plot_->axisRect()->insetLayout()->setMargins({6, 0, 0, 0});
    plot_->legend->setVisible(true);
    plot_->legend->setFillOrder(QCPLayoutGrid::foColumnsFirst);
    plot_->legend->setBorderPen(Qt::NoPen);
    plot_->legend->setBrush(Qt::NoBrush);
    plot_->legend->setIconSize(16, 10);
    plot_->legend->setMargins({2, 0, 2, 0});
    followPalette();
}

QCPGraph *RunPlot::addCurve(const QString &name, QColor colour) {
    QCPGraph *curve = plot_->addGraph();
    curve->setName(name);
    curve->setPen(QPen(colour, 1)); // Wider pens are many times slower in Qt's raster engine.
    return curve;
}

void RunPlot::redraw(double right, double top, const QString &readout) {
    constexpr double RoomForLegend = 1.22;
    plot_->xAxis->setRange(0, right > 0 ? right : 1);
    plot_->yAxis->setRange(0, top > 0 ? top * RoomForLegend : 1);
    readout_->setText(readout);
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void RunPlot::changeEvent(QEvent *event) {
    if (event->type() == QEvent::PaletteChange)
        followPalette();
}

void RunPlot::followPalette() {
    const QColor quiet = palette().placeholderText().color();
    const QPen line(palette().mid().color());
    plot_->setBackground(palette().base());
    plot_->legend->setTextColor(quiet);
    for (QCPAxis *axis : {plot_->xAxis, plot_->yAxis}) {
        axis->setBasePen(line);
        axis->setTickPen(line);
        axis->setSubTicks(false);
        axis->setTickLabelColor(quiet);
        axis->setLabelColor(quiet);
        axis->grid()->setPen(QPen(line.color(), 0, Qt::DotLine));
        axis->grid()->setZeroLinePen(Qt::NoPen);
    }
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

LossPlot::LossPlot()
    : RunPlot(tr("Loss"), tr("Steps taken")), loss_(addCurve(tr("Attacked"), colours::Attack)),
      clean_(addCurve(tr("Clean"), colours::Selection)) {
    const auto wholeSteps = QSharedPointer<QCPAxisTickerFixed>::create();
    wholeSteps->setScaleStrategy(QCPAxisTickerFixed::ssMultiples);
    plot().xAxis->setTicker(wholeSteps);
    plot().yAxis->setLabel(tr("Cross-entropy"));
}

void LossPlot::showRun(const Run &run) {
    QVector<double> steps;
    QVector<double> losses;
    double top = run.clean ? run.clean->loss : 0;
    const auto addPoint = [&](const Prediction &prediction) {
        steps.append(static_cast<double>(steps.size()));
        losses.append(std::isfinite(prediction.loss) ? prediction.loss : qQNaN());
        top = std::fmax(top, losses.last());
    };
    for (const Step &step : run.steps)
        addPoint(step.prediction);
    if (run.result && run.result->prediction)
        addPoint(*run.result->prediction);
    const double last = std::max(run.job.spec.stepCount(), run.job.spec.attack.steps);
    loss_->setData(steps, losses, /*alreadySorted=*/true);
    loss_->setScatterStyle({last <= 50 ? QCPScatterStyle::ssDisc : QCPScatterStyle::ssNone, 5});
    clean_->data()->clear();
    if (run.clean)
        clean_->setData({0, last}, {run.clean->loss, run.clean->loss});
    redraw(last, top, losses.isEmpty() ? QString() : QString::fromStdString(formatNumber(losses.last())));
}

MemoryPlot::MemoryPlot()
    : RunPlot(tr("Memory"), tr("Seconds")), total_(addCurve({}, colours::Memory)),
      tensors_(addCurve(tr("Tensors"), colours::Caution)) {
    for (QCPGraph *curve : {total_, tensors_}) {
        QColor fill = curve->pen().color();
        fill.setAlpha(40);
        curve->setBrush(fill);
    }
}

void MemoryPlot::showRun(const Run &run) {
    const int64_t peak = run.peakBytes();
    const auto unit = static_cast<double>(peak >= 2 * GiB ? GiB : MiB);
    QVector<double> seconds;
    QVector<double> total;
    QVector<double> tensors;
    for (const MemorySample &sample : run.memory) {
        seconds.append(sample.seconds);
        total.append(static_cast<double>(sample.totalBytes) / unit);
        tensors.append(static_cast<double>(sample.tensorBytes) / unit);
    }
    total_->setData(seconds, total, /*alreadySorted=*/true);
    tensors_->setData(seconds, tensors, /*alreadySorted=*/true);
    total_->setName(run.job.spec.device == "cpu" ? tr("Whole worker") : tr("Reserved"));
    title().setText(tr("%1 memory").arg(QString::fromStdString(deviceLabel(run.job.spec.device))));
    plot().yAxis->setLabel(peak >= 2 * GiB ? "GiB" : "MiB");
    redraw(seconds.isEmpty() ? 0 : seconds.last(), static_cast<double>(peak) / unit,
           peak > 0 ? tr("peak %1").arg(QString::fromStdString(formatBytes(peak))) : QString());
}

} // namespace blindspot
