#include "widgets/common/legend.h"

#include "widgets/common/labels.h"

#include <QPainter>

namespace blindspot {
namespace {

constexpr int MostLines = 3;
constexpr int MarkWidth = 16;
constexpr int Gap = 9;

} // namespace

QString Legend::Entry::nameWithSign() const {
    const int sign = static_cast<int>(mark) - static_cast<int>(Mark::Ring);
    return sign < 0 ? name : name + " (" + QStringView(u"○×+").at(sign) + ')';
}

Legend::Legend() {
    setAccessibleName(tr("Legend"));
    setFixedHeight(0);
    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * 0.92);
    setFont(small);
}

void Legend::setEntries(const QList<Entry> &entries) {
    if (std::exchange(entries_, entries) == entries)
        return;
    setAccessibleDescription(names().join(", "));
    setToolTip(plainToolTip(accessibleDescription()));
    fitHeight();
    update();
}

QStringList Legend::names() const {
    QStringList all;
    for (const Entry &entry : entries_)
        all += entry.name;
    return all;
}

QList<QPoint> Legend::places(int width) const {
    QList<QPoint> corners;
    QPoint next;
    for (const Entry &entry : entries_) {
        const int length = MarkWidth + fontMetrics().horizontalAdvance(entry.name);
        if (next.x() > 0 && next.x() + length > width)
            next = {0, next.y() + fontMetrics().height()};
        corners += next;
        next.rx() += length + Gap;
    }
    return corners;
}

int Legend::heightFor(int width) const {
    return entries_.isEmpty() ? 0 : places(width).last().y() + fontMetrics().height();
}

void Legend::setLineCount(int lines) {
    lineCount_ = lines;
    fitHeight();
}

void Legend::fitHeight() {
    const int line = fontMetrics().height();
    setFixedHeight(lineCount_ > 0 ? lineCount_ * line : std::min(heightFor(width()), MostLines * line));
}

void Legend::resizeEvent(QResizeEvent * /*event*/) { fitHeight(); }

void Legend::paintEvent(QPaintEvent * /*event*/) {
    QPainter painter(this);
    draw(painter, width());
}

void Legend::draw(QPainter &painter, int width) const {
    painter.setFont(font());
    const QList<QPoint> corners = places(width);
    const int middle = fontMetrics().height() / 2;
    for (qsizetype index = 0; const Entry &entry : entries_) {
        const QPoint corner = corners[index++];
        if (entry.mark == Mark::Patch) {
            painter.setPen(palette().placeholderText().color()); // Or white would be lost on a light ground.
            painter.setBrush(entry.colour);
            painter.drawRect(corner.x() + 2, corner.y() + middle - 5, 9, 9);
        } else if (entry.mark >= Mark::Ring) {
            drawSign(painter, corner + QPointF(7, middle), entry.mark, entry.colour);
        } else {
            QPen pen(entry.colour, 2, Qt::SolidLine, Qt::FlatCap);
            if (entry.mark != Mark::Line)
                pen.setDashPattern({entry.mark == Mark::Dashes ? 2.5 : 1, 1});
            painter.setPen(pen);
            painter.drawLine(corner + QPoint(0, middle), corner + QPoint(MarkWidth - 4, middle));
        }
        painter.setPen(palette().placeholderText().color());
        painter.drawText(corner + QPoint(MarkWidth, fontMetrics().ascent()), entry.name);
    }
}

void drawSign(QPainter &painter, QPointF centre, Legend::Mark mark, const QColor &colour, double width) {
    if (mark < Legend::Mark::Ring)
        return;
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(colour, width));
    painter.setBrush(Qt::NoBrush);
    painter.translate(centre);
    painter.rotate(mark == Legend::Mark::Cross ? 45 : 0);
    if (mark == Legend::Mark::Ring)
        painter.drawEllipse(QPointF(), 3, 3);
    else
        painter.drawLines(QList<QLineF>{{-3.5, 0, 3.5, 0}, {0, -3.5, 0, 3.5}});
    painter.restore();
}

} // namespace blindspot
