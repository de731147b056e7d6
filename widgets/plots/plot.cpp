#include "widgets/plots/plot.h"

#include "widgets/common/actions.h"
#include "widgets/common/labels.h"

#include <qcustomplot.h>

namespace blindspot {

void applyPalette(QCustomPlot &plot, const QPalette &palette) {
    const QColor quiet = palette.placeholderText().color();
    const QPen line(palette.mid().color());
    plot.setBackground(palette.base());
    for (QCPAxis *axis : plot.axisRect()->axes()) {
        axis->setBasePen(line);
        axis->setTickPen(line);
        axis->setSubTicks(false);
        axis->setTickLabelColor(quiet);
        axis->setLabelColor(quiet);
        axis->setLabelPadding(2);
        axis->setPadding(2);
        axis->grid()->setPen(QPen(line.color(), 0, Qt::DotLine));
        axis->grid()->setZeroLinePen(Qt::NoPen);
    }
}

void Plot::Extent::include(double value) {
    if (std::isfinite(value))
        bottom = std::min(bottom, value);
    if (!std::isfinite(value) || value <= 0)
        return;
    lowest = lowest > 0 ? std::min(lowest, value) : value;
    top = std::max(top, value);
}

Plot::Plot(const char *name, const QString &spokenName, const QString &emptyText)
    : canvas_(new QCustomPlot), header_(new QHBoxLayout), summary_(new ElidedLabel), log_(new QToolButton),
      fit_(new QToolButton), legend_(new Legend), emptyText_(new QCPItemText(canvas_)),
      hoverLine_(new QCPItemStraightLine(canvas_)), hoverText_(new QCPItemText(canvas_)) {
    setObjectName(name);
    setAccessibleName(spokenName);
    canvas_->setAccessibleName(spokenName);
    describe(*log_, "log", tr("Logarithmic scale"));
    describe(*fit_, "fit", tr("Fit"),
             tr("Show everything again. Scroll to zoom, Ctrl-scroll to zoom upwards, drag to pan."));
    log_->setText(tr("Log"));
    log_->setCheckable(true);
    fit_->setText(tr("Fit"));
    fit_->setCheckable(true);
    fit_->setChecked(true);
    connect(log_, &QToolButton::toggled, this, &Plot::setLogarithmic);
    connect(fit_, &QToolButton::clicked, this, &Plot::fit);

    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 2, 6, 2);
    layout->setSpacing(2);
    header_->addWidget(summary_, 1);
    header_->addWidget(log_);
    header_->addWidget(fit_);
    layout->addLayout(header_);
    layout->addWidget(canvas_, 1);
    layout->addWidget(legend_);

    canvas_->setMinimumSize(170, 100);
    canvas_->axisRect()->setMinimumMargins({4, 8, 10, 4});
    canvas_->setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);
    canvas_->setPlottingHint(QCP::phImmediateRefresh, false);
    canvas_->installEventFilter(this);
    for (const QCPAxis *axis : {canvas_->xAxis, canvas_->yAxis}) {
        axis->ticker()->setTickCount(4);
        connect(axis, qOverload<const QCPRange &>(&QCPAxis::rangeChanged), this,
                [this] { fit_->setChecked(isFitting_); });
    }
    for (QCPItemText *text : {emptyText_, hoverText_}) {
        text->position->setType(QCPItemPosition::ptViewportRatio);
        text->position->setCoords(0.5, 0.45);
        text->setClipAxisRect(nullptr); // Or it would be hidden with the axes.
        text->setClipToAxisRect(false);
    }
    emptyText_->setText(emptyText);
    hoverText_->setTextAlignment(Qt::AlignLeft);
    hoverText_->setPadding({5, 3, 5, 3});
    hoverLine_->setLayer("overlay");
    hoverText_->setLayer("overlay");
    followPalette();
    redraw({}, {}, {});
}

QString Plot::hoverText() const { return hoverText_->visible() ? hoverText_->text() : QString(); }

void Plot::setEmptyText(const QString &text) {
    if (text == emptyText_->text())
        return;
    emptyText_->setText(text);
    canvas_->replot(QCustomPlot::rpQueuedReplot);
}

bool Plot::isLogarithmic() const { return log_->isChecked(); }

void Plot::addButton(QToolButton *button) { header_->insertWidget(1, button); }

QCPGraph *Plot::addCurve(QColor colour, Legend::Mark mark, QCPAxis *valueAxis) {
    QCPGraph *curve = canvas_->addGraph(canvas_->xAxis, valueAxis);
    const Qt::PenStyle broken = mark == Legend::Mark::Dashes ? Qt::DashLine : Qt::DotLine;
    // Wider pens are many times slower in Qt's raster engine.
    curve->setPen(QPen(colour, 0, mark == Legend::Mark::Line ? Qt::SolidLine : broken));
    return curve;
}

QCPAxis *Plot::figureAxis(const QString &label) {
    QCPAxis *axis = canvas_->yAxis2;
    axis->setLabel(label);

    axis->ticker()->setTickCount(3);
    return axis;
}

void Plot::redraw(const std::optional<Extent> &extent, const QString &summary, const QList<Legend::Entry> &legend) {
    extent_ = extent;
    summary_->setText(summary);
    canvas_->setAccessibleDescription(summary);
    legend_->setEntries(legend);
    emptyText_->setVisible(!extent);
    canvas_->axisRect()->setVisible(extent.has_value());
    canvas_->yAxis2->setVisible(!canvas_->yAxis2->graphs().isEmpty());
    double highest = 1;
    for (const QCPGraph *curve : canvas_->yAxis2->graphs()) {
        bool hasValues = false;
        if (const double own = curve->getValueRange(hasValues).upper; hasValues && std::isfinite(own))
            highest = std::max(highest, own);
    }
    canvas_->yAxis2->setRange(0, 1.05 * highest);
    log_->setEnabled(extent.has_value());
    fit_->setEnabled(extent.has_value());
    if (fit_->isChecked() || !extent) {
        fit();
        return;
    }
    showHover();
    canvas_->replot(QCustomPlot::rpQueuedRefresh);
}

void Plot::fit() {
    const QScopedValueRollback fitting(isFitting_, true);
    const Extent extent = extent_.value_or(Extent{});
    const double top = extent.top > 0 ? std::max(extent.top, isLogarithmic() ? extent.logTop : extent.limitsTop) : 1;
    canvas_->xAxis->setRange(extent.left, extent.right > extent.left ? extent.right : extent.left + 1);
    if (isLogarithmic())
        canvas_->yAxis->setRange(std::max(extent.lowest / 1.5, top * 1e-6), top * 1.5);
    else
        canvas_->yAxis->setRange(extent.bottom * 1.08, extent.top > 0 || extent.bottom == 0 ? top * 1.08 : 0);
    fit_->setChecked(true);
    showHover();
    canvas_->replot(QCustomPlot::rpQueuedRefresh);
}

void Plot::setLogarithmic(bool isOn) {
    const QSharedPointer<QCPAxisTicker> ticker(isOn ? new QCPAxisTickerLog : new QCPAxisTicker);
    ticker->setTickCount(4);
    canvas_->yAxis->setTicker(ticker);
    canvas_->yAxis->setScaleType(isOn ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    fit();
}

void Plot::showHover() {
    const Hover hover = cursor_ && extent_ ? hoverAt(canvas_->xAxis->pixelToCoord(cursor_->x())) : Hover();
    hoverLine_->setVisible(!hover.text.isEmpty());
    hoverText_->setVisible(!hover.text.isEmpty());
    hoverLine_->point1->setCoords(hover.x, 1);
    hoverLine_->point2->setCoords(hover.x, 2);
    hoverText_->setText(hover.text);
    const bool goesLeft = cursor_ && cursor_->x() > canvas_->width() / 2.0;
    hoverText_->position->setCoords(goesLeft ? 0.01 : 0.99, 0.02);
    hoverText_->setPositionAlignment(Qt::AlignTop | (goesLeft ? Qt::AlignLeft : Qt::AlignRight));
}

bool Plot::eventFilter(QObject * /*watched*/, QEvent *event) {
    if (event->type() == QEvent::Wheel) {
        const bool isUpwards = static_cast<QWheelEvent *>(event)->modifiers().testFlag(Qt::ControlModifier);
        canvas_->axisRect()->setRangeZoom(isUpwards ? Qt::Vertical : Qt::Horizontal);
    } else if (event->type() == QEvent::MouseButtonDblClick) {
        fit();
        return true;
    } else if (event->type() == QEvent::MouseMove || event->type() == QEvent::Leave) {
        cursor_.reset();
        if (event->type() == QEvent::MouseMove)
            cursor_ = static_cast<QMouseEvent *>(event)->position();
        showHover();
        hoverText_->layer()->replot();
    }
    return false;
}

void Plot::changeEvent(QEvent *event) {
    if (event->type() == QEvent::PaletteChange)
        followPalette();
}

void Plot::followPalette() {
    applyPalette(*canvas_, palette());
    emptyText_->setColor(palette().placeholderText().color());
    hoverLine_->setPen(palette().placeholderText().color());
    hoverText_->setColor(palette().text().color());
    hoverText_->setBrush(palette().window());
    hoverText_->setPen(palette().mid().color());
    canvas_->replot(QCustomPlot::rpQueuedReplot);
}

} // namespace blindspot
