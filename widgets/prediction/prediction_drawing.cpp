#include "widgets/prediction/prediction_drawing.h"

#include "core/input_geometry.h"
#include "jobs/wording/run_text.h"
#include "widgets/common/labels.h"
#include "widgets/prediction/value_drawing.h"

namespace blindspot {
namespace {

void drawTag(QPainter &painter, QPointF topLeft, const QString &text, const QColor &ground) {
    const QRectF tag(topLeft, QSizeF(painter.fontMetrics().size(Qt::TextSingleLine, text) + QSize(8, 0)));
    painter.fillRect(tag, ground);
    painter.setPen(qGray(ground.rgb()) > 130 ? Qt::black : Qt::white);
    painter.drawText(tag, Qt::AlignCenter, text);
}

QString labelOf(const OutputCard &card, int classIndex, double confidence) {
    return className(card, classIndex) + ' ' + toQt(formatPercent(confidence));
}

/// `rows` are a 2D detector's Prediction::trueBoxes.
void drawTrueBoxes(QPainter &painter, const Array<float> &rows, size_t view, const QRectF &area) {
    constexpr size_t Columns = 6;
    for (size_t first = 0; first + Columns <= rows.elements().size(); first += Columns) {
        const float *row = rows.data() + first;
        QRectF box(0, 0, row[4], row[5]);
        box.moveCenter({row[2], row[3]});
        if (row[0] == static_cast<float>(view))
            drawDetection(painter, {.box = box}, area, {}, QPen(Qt::white, 1));
    }
}

} // namespace

QRectF inputArea(const Card &card, QSize image) {
    const auto [left, top, width, height] = InputGeometry(card.input, {image.height(), image.width()}).area();
    return {left, top, width, height};
}

std::optional<Detection> detectionOf(const Prediction &prediction, size_t view, size_t query) {
    const int classIndex = prediction.classes.slice(view).data()[query];
    if (classIndex == std::ssize(prediction.classCells.elements()) - 1)
        return {};
    const Array<float> numbers = prediction.boxes.slice(view).slice(query);
    QRectF box(0, 0, numbers.data()[2], numbers.data()[3]);
    box.moveCenter({numbers.data()[0], numbers.data()[1]});
    return Detection{classIndex, prediction.confidence.slice(view).data()[query], box};
}

void drawDetection(QPainter &painter, const Detection &detection, const QRectF &area, const QString &label,
                   const QPen &pen) {
    const QRectF box = QTransform(area.width(), 0, 0, area.height(), area.x(), area.y()).mapRect(detection.box);
    painter.setPen(pen);
    painter.setBrush(Qt::NoBrush);
    painter.drawRect(box);
    // A small box has no label, which would bury it.
    if (!label.isEmpty() && painter.fontMetrics().horizontalAdvance(label) < 2.5 * box.width())
        drawTag(painter, {box.left() - 1, std::max(box.top() - painter.fontMetrics().height(), area.top())}, label,
                pen.color());
}

void drawOverView(QPainter &painter, const Prediction &prediction, const Card &card, size_t view,
                  const QTransform &imageToScreen, QSize image, const QRectF &visible) {
    const QRectF area = imageToScreen.mapRect(inputArea(card, image));
    const Drawing kind = drawingOf(prediction, card);
    const OutputCard &head = card.head(prediction.head);
    painter.save();
    if (kind == Drawing::ViewMaps || kind == Drawing::Depth) {
        painter.setClipRect(imageToScreen.mapRect(QRectF({}, image)), Qt::IntersectClip);
        painter.setOpacity(kind == Drawing::Depth ? 0.8 : 0.5);
        painter.drawImage(area, kind == Drawing::Depth ? depthImage(prediction, view, head)
                                                       : mapImage(flatMap(prediction, view), head));
    } else if (kind == Drawing::Boxes) {
        drawTrueBoxes(painter, prediction.trueBoxes, view, area);
        for (size_t query = 0; query < prediction.classes.slice(view).elements().size(); ++query) {
            if (const std::optional<Detection> found = detectionOf(prediction, view, query))
                drawDetection(painter, *found, area, labelOf(head, found->classIndex, found->confidence),
                              QPen(classColour(head, found->classIndex), 2));
        }
    } else if (!prediction.confidence.empty()) {
        drawTag(painter, visible.topLeft() + QPointF(4, painter.fontMetrics().height() + 16),
                labelOf(head, prediction.classes.data()[view], prediction.confidence.data()[view]),
                QColor(0, 0, 0, 170));
    }
    painter.restore();
}

std::optional<QTransform> metresToMap(const QRectF &map, const OutputCard &card, int rows) {
    if (!card.grid && !card.isPoints()) {
        const double scale = map.height() / (card.metresPerCell * rows);
        return card.metresPerCell > 0
                   ? std::optional(QTransform(0, -scale, -scale, 0, map.center().x(), map.center().y()))
                   : std::nullopt;
    }
    const GridCard grid = card.pointGrid();
    const auto [down, across, up] = grid.facingUp();
    return QTransform(0, -map.height() / grid.span(down.index), -map.width() / grid.span(across.index), 0,
                      map.left() + map.width() * grid.shareAlong(across, 0),
                      map.top() + map.height() * grid.shareAlong(down, 0));
}

void drawTruth(QPainter &painter, const Array<int32_t> &classes, const QRectF &map) {
    const int64_t rows = classes.shape().at(0);
    const int64_t columns = classes.shape().at(1);
    const QTransform toScreen(map.width() / static_cast<double>(columns), 0, 0,
                              map.height() / static_cast<double>(rows), map.left(), map.top());
    QList<QLineF> edges;
    for (int64_t cell = 0; cell < rows * columns; ++cell) {
        const std::ldiv_t at = std::div(cell, columns);
        const QPointF corner(static_cast<double>(at.rem), static_cast<double>(at.quot));
        if (at.rem > 0 && classes.data()[cell] != classes.data()[cell - 1])
            edges += toScreen.map(QLineF(corner, corner + QPointF(0, 1)));
        if (at.quot > 0 && classes.data()[cell] != classes.data()[cell - columns])
            edges += toScreen.map(QLineF(corner, corner + QPointF(1, 0)));
    }
    painter.setPen(QPen(Qt::white, 0));
    painter.drawLines(edges);
}

void drawEgoCar(QPainter &painter, const QRectF &map, const std::optional<QTransform> &metresToScreen) {
    constexpr double Length = 4.5;
    const QPointF centre = metresToScreen ? metresToScreen->map(QPointF()) : map.center();
    const double half = std::max(metresToScreen ? -metresToScreen->m12() * Length / 2 : 8, 5.0);
    const QPolygonF outline{{0, -half},
                            {0.42 * half, -0.55 * half},
                            {0.42 * half, half},
                            {-0.42 * half, half},
                            {-0.42 * half, -0.55 * half}};
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(Qt::white, 1.5));
    painter.setBrush(QColor(0, 0, 0, 150));
    painter.drawPolygon(outline.translated(centre));
}

} // namespace blindspot
