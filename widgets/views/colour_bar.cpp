#include "widgets/views/colour_bar.h"

#include <QPainter>

namespace blindspot {
namespace {

constexpr int RampHeight = 8;

} // namespace

ColourBar::ColourBar() { setAccessibleName(tr("Colour scale")); }

void ColourBar::showScale(ColourMap map, const QString &quantity, const QString &low, const QString &high) {
    map_ = map;
    quantity_ = quantity;
    low_ = low;
    high_ = high;
    setAccessibleDescription(tr("%1, from %2 to %3").arg(quantity, low, high));
    update();
}

QSize ColourBar::sizeHint() const { return {fontMetrics().averageCharWidth() * 60, minimumSizeHint().height()}; }

QSize ColourBar::minimumSizeHint() const { return {160, fontMetrics().height() + RampHeight}; }

void ColourBar::paintEvent(QPaintEvent * /*event*/) {
    QPainter painter(this);
    const int top = (height() - minimumSizeHint().height()) / 2;
    painter.drawImage(QRect(0, top, width(), RampHeight), rampOf(map_));
    const QRect labels(0, top + RampHeight, width(), fontMetrics().height());
    painter.drawText(labels, Qt::AlignLeft, low_);
    painter.drawText(labels, Qt::AlignRight, high_);
    const QRect between =
        labels.adjusted(fontMetrics().horizontalAdvance(low_) + 8, 0, -fontMetrics().horizontalAdvance(high_) - 8, 0);
    painter.setPen(palette().placeholderText().color());
    painter.drawText(between, Qt::AlignHCenter, fontMetrics().elidedText(quantity_, Qt::ElideRight, between.width()));
}

} // namespace blindspot
