#include "widgets/prediction/value_drawing.h"

#include "widgets/common/colour_maps.h"
#include "widgets/common/theme.h"

#include <QCoreApplication>

namespace blindspot {
namespace {

/// The colours span this factor of depth.
constexpr double DepthSpan = 40;
constexpr QColor TruthColour(150, 155, 165);

QString valueText(const char *text) { return QCoreApplication::translate("Prediction", text); }

QRgb colourAt(ColourMap map, double share) {
    return coloursOf(map).at(std::isnan(share) ? 0 : std::lround(std::clamp(share, 0.0, 1.0) * 255));
}

/// A depth without a scale has its median in the middle of the range.
double farthestDrawn(const OutputCard &card) {
    return card.align.empty() ? card.depthRange.at(1)
                              : std::sqrt(card.depthRange.at(0) * card.depthRange.at(1) * DepthSpan);
}

QRgb depthColour(double depth, const OutputCard &card) {
    return colourAt(ColourMap::Inferno, std::log(farthestDrawn(card) / depth) / std::log(DepthSpan));
}
QRgb ratioColour(double ratio) { return colourAt(ColourMap::Diverging, (1 + std::log2(ratio)) / 2); }

QImage imageOfCells(const Array<float> &map, const auto &colourOf) {
    QImage image(static_cast<int>(map.shape()[1]), static_cast<int>(map.shape()[0]), QImage::Format_RGB32);
    for (size_t cell = 0; QRgb &pixel : std::span(reinterpret_cast<QRgb *>(image.bits()), map.elements().size()))
        pixel = colourOf(cell++);
    return image;
}

/// From the car on.
QPolygonF pointsOf(const Array<float> &path) {
    QPolygonF points{QPointF()};
    for (size_t place = 0; place + 1 < path.elements().size(); place += 2) {
        const auto bounded = [&](size_t at) { return std::fmax(std::fmin(path.data()[at], 1e4), -1e4); };
        points += QPointF(bounded(place), bounded(place + 1));
    }
    return points;
}

void drawPath(QPainter &painter, const QPolygonF &points, const QPen &pen) {
    painter.setPen(pen);
    painter.drawPolyline(points);
    painter.setPen(Qt::NoPen);
    painter.setBrush(pen.color());
    for (const QPointF point : points.mid(1))
        painter.drawEllipse(point, 2.5, 2.5);
}

} // namespace

QImage depthImage(const Prediction &prediction, size_t view, const OutputCard &card) {
    const Array<float> map = prediction.values.slice(view);
    return imageOfCells(map, [&](size_t cell) { return depthColour(map.data()[cell], card); });
}

QImage depthChangeImage(const Prediction &clean, const Prediction &attacked, size_t view) {
    const Array<float> was = clean.values.slice(view);
    const Array<float> now = attacked.values.slice(view);
    return imageOfCells(now, [&](size_t cell) { return ratioColour(now.data()[cell] / was.data()[cell]); });
}

QTransform pathMapTransform(const Prediction &clean, const QRectF &map) {
    const QRectF bounds = QPolygonF(pointsOf(clean.path) + pointsOf(clean.truePath)).boundingRect();
    const double scale = map.height() / std::max({1.6 * bounds.width(), 1.6 * bounds.height(), 20.0});
    const QPointF middle = bounds.center();
    return {0, -scale, -scale, 0, map.center().x() + scale * middle.y(), map.center().y() + scale * middle.x()};
}

void drawPathGround(QPainter &painter, const QRectF &map, const QTransform &metresToScreen) {
    painter.fillRect(map, classColour({}, NoClass));
    const QRectF seen = metresToScreen.inverted().mapRect(map);
    const double gap = 5 * std::exp2(std::max(std::floor(std::log2(seen.width() / 25)), 0.0));
    painter.setPen(QColor(255, 255, 255, 36));
    for (auto line = std::lround(seen.left() / gap); static_cast<double>(line) * gap <= seen.right(); ++line)
        painter.drawLine(
            metresToScreen.map(QLineF(0, seen.top(), 0, seen.bottom()).translated(static_cast<double>(line) * gap, 0)));
    for (auto line = std::lround(seen.top() / gap); static_cast<double>(line) * gap <= seen.bottom(); ++line)
        painter.drawLine(
            metresToScreen.map(QLineF(seen.left(), 0, seen.right(), 0).translated(0, static_cast<double>(line) * gap)));
    painter.setPen(TruthColour);
    painter.drawText(map.adjusted(4, 2, -4, -2), Qt::AlignBottom, valueText("%1 m squares").arg(gap));
}

void drawPaths(QPainter &painter, const Prediction &clean, const Prediction &shown, const QTransform &metresToScreen,
               bool marksChange) {
    const QPolygonF before = metresToScreen.map(pointsOf(clean.path));
    const QPolygonF after = metresToScreen.map(pointsOf(shown.path));
    const bool isClean = shown.path.data() == clean.path.data();
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    drawPath(painter, metresToScreen.map(pointsOf(clean.truePath)), QPen(TruthColour, 2, Qt::DashLine));
    painter.setPen(QPen(Qt::white, 1));
    for (qsizetype place = 0; marksChange && place < std::min(before.size(), after.size()); ++place)
        painter.drawLine(before[place], after[place]);
    painter.setOpacity(isClean || marksChange ? 1 : 0.35);
    drawPath(painter, before, QPen(colours::Memory, 2));
    painter.setOpacity(1);
    if (!isClean)
        drawPath(painter, after, QPen(colours::Attack, 2));
    painter.restore();
}

QList<Legend::Entry> valueLegend(const Prediction &clean, const OutputCard &card) {
    QList<Legend::Entry> entries;
    if (!clean.path.empty())
        entries += {{valueText("clean plan"), colours::Memory, Legend::Mark::Line},
                    {valueText("attacked plan"), colours::Attack, Legend::Mark::Line}};
    if (!clean.truePath.empty())
        entries += {valueText("true drive"), TruthColour, Legend::Mark::Dashes};
    if (clean.values.empty())
        return entries;
    for (const auto &[part, word] :
         {std::pair(20.0, "near"), std::pair(8.0, ""), std::pair(4.0, ""), std::pair(1.0, "far")}) {
        const double depth = farthestDrawn(card) / part;
        if (const QString name = card.align.empty() ? valueText("%1 m").arg(depth, 0, 'g', 3) : valueText(word);
            !name.isEmpty())
            entries += {name, depthColour(depth, card)};
    }
    return entries + QList<Legend::Entry>{{valueText("now half as far"), ratioColour(0.5)},
                                          {valueText("now twice as far"), ratioColour(2)}};
}

} // namespace blindspot
