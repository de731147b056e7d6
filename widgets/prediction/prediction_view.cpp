#include "widgets/prediction/prediction_view.h"

#include "jobs/wording/run_text.h"
#include "widgets/common/chips.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"
#include "widgets/prediction/box_drawing.h"
#include "widgets/prediction/changes.h"
#include "widgets/prediction/prediction_drawing.h"
#include "widgets/prediction/value_drawing.h"

#include <QApplication>
#include <QMouseEvent>
#include <QToolTip>

#include <cmath>

namespace blindspot {

PredictionView::PredictionView(QString placeholder) : placeholder_(std::move(placeholder)) {}

void PredictionView::showContent(Content content) {
    const Content all = content;
    content.card = all.card.ofHead(all.head.empty() ? all.prediction.head : all.head);
    content.prediction = all.prediction.ofHead(all.head);
    content.clean = all.clean.ofHead(all.head);
    if (content.card.output.isBoxes())
        content.prediction.trueBoxes = content.clean.trueBoxes;
    if (all.changedFrom)
        content.changedFrom = all.changedFrom->ofHead(all.head);
    const auto identity = [](const Content &of) {
        return std::tuple(pictureOf(of.prediction), of.changedFrom ? pictureOf(*of.changedFrom) : nullptr,
                          of.image.data(), of.map, of.cut, of.aim, of.card.output, of.lacksPixels, pictureOf(of.clean));
    };
    if (identity(content) == identity(content_))
        return;
    picture_ = {};
    voxels_.reset();
    content_ = std::move(content);
    cells_ = changes_ = {};
    plans_ = plansOnMap(all);
    if (kind() == Drawing::Maps || kind() == Drawing::Voxels || kind() == Drawing::ViewMaps) {
        cells_ = flatMap(content_.changedFrom.value_or(content_.prediction), content_.map, content_.cut);
        const VoxelCut cut =
            kind() == Drawing::Voxels ? content_.cut : VoxelCut{.emptyClass = content_.card.output.emptyClass};
        if (content_.changedFrom)
            changes_ = changedMap(*content_.changedFrom, content_.prediction, content_.map, cut);
    }
    boxes_ = {};
    if (kind() == Drawing::Boxes3d)
        boxes_ =
            boxMarksOf(content_.clean, content_.isAttacked ? content_.prediction : Prediction(), content_.card.output);
    QStringList spoken;
    for (const Legend::Entry &entry : boxes_.legend())
        spoken += entry.name;
    if (content_.changedFrom)
        boxes_ = boxes_.changesOnly();
    for (const Row &row : listRows())
        spoken += row.name + ' ' + row.figure;
    setAccessibleDescription(kind() == Drawing::None ? placeholder_ : spoken.join(", "));
    setCursor(kind() == Drawing::None || kind() == Drawing::Path ? Qt::ArrowCursor : Qt::CrossCursor);
    update();
}

std::pair<Prediction, Prediction> PredictionView::plansOnMap(const Content &all) const {
    std::pair<Prediction, Prediction> plans;
    for (const OutputCard &head : all.card.heads()) {
        // The lidar is a metre ahead of the car's origin, so a plan lies only on a map in its own frame.
        const std::optional<GridCard> grid =
            kind() == Drawing::Boxes3d ? content_.card.output.boxGrid() : content_.card.output.grid;
        const bool liesOnMap = kind() == Drawing::Path
                                   ? head.name == content_.card.output.name
                                   : !grid || head.frame == (grid->frame == "level" ? "ego" : grid->frame);
        if (head.isTrajectory() && liesOnMap)
            plans = {all.clean.ofHead(head.name), all.prediction.ofHead(head.name)};
    }
    return plans;
}

void PredictionView::showMarks(const PlaceMarks &marks) {
    const bool wereFilled = hasFilledMarks();
    if (std::exchange(marks_, marks) != marks)
        update();
    if (wereFilled != hasFilledMarks())
        picture_ = {};
}

void PredictionView::showHeat(const QImage &heat) {
    if (std::exchange(heat_, heat) == heat)
        return;
    picture_ = {};
    update();
}

Whereabouts PredictionView::whereaboutsOf(QPointF point, const Frame &frame) const {
    const QRectF map = mapRect();
    const QPointF place(map.left() + point.x() * map.width(), map.top() + point.y() * map.height());
    const Aim cell = aimBetween(place, place);
    if (!content_.image.empty()) {
        const QRectF input = inputArea(content_.card, imageSize());
        return {.sightings = {{content_.map,
                               {input.x() + cell.left * input.width(), input.y() + cell.top * input.height(),
                                (cell.right - cell.left) * input.width(), (cell.bottom - cell.top) * input.height()}}}};
    }
    const auto geometry = MapGeometry::of(content_.card.output, content_.prediction, frame.calibration);
    if (!geometry)
        return {.bounds = cell};
    const std::vector<double> corners = geometry->cornersOver({cell.left, cell.top}, {cell.right, cell.bottom}, 0.5);
    return {corners, sightingsOf(corners, frame)};
}

void PredictionView::setPlaceholder(const QString &text) {
    if (std::exchange(placeholder_, text) == text || kind() != Drawing::None)
        return;
    setAccessibleDescription(text);
    update();
}

QImage PredictionView::cellImage() const {
    const OutputCard &card = content_.card.output;
    if (kind() == Drawing::Depth)
        return content_.changedFrom ? depthChangeImage(*content_.changedFrom, content_.prediction, content_.map)
                                    : depthImage(content_.prediction, content_.map, card);
    return changes_.empty() ? mapImage(cells_, card)
                            : changedImage(changes_, cells_, card, (mapRect().size() * devicePixelRatio()).toSize());
}

QSize PredictionView::imageSize() const {
    return {static_cast<int>(content_.image.shape().at(1)), static_cast<int>(content_.image.shape().at(0))};
}

QSize PredictionView::cellCounts() const {
    if (kind() == Drawing::Boxes3d) { // They have no cells, so an aim's edges are rounded to half a percent.
        const GridCard grid = content_.card.output.boxGrid();
        const QSizeF metres(grid.span(grid.facingUp()[1].index), grid.span(grid.facingUp()[0].index));
        return metres.scaled(200, 200, Qt::KeepAspectRatio).toSize().expandedTo({2, 2});
    }
    if (!cells_.empty())
        return {static_cast<int>(cells_.shape()[1]), static_cast<int>(cells_.shape()[0])};
    if (const Shape &depths = content_.prediction.values.shape(); !depths.empty())
        return {static_cast<int>(depths[2]), static_cast<int>(depths[1])};
    return kind() == Drawing::Boxes && !content_.image.empty() ? imageSize() : QSize(1, 1);
}

QSizeF PredictionView::proportions() const {
    if (kind() == Drawing::None || kind() == Drawing::Classes)
        return {};
    const QSizeF own = content_.image.empty() ? cellCounts() : inputArea(content_.card, imageSize()).size();
    return own.height() == 1 && kind() != Drawing::Path ? QSizeF(4, 1) : own;
}

QList<PredictionView::Row> PredictionView::listRows() const {
    const Prediction &now = content_.prediction;
    const Card &card = content_.card;
    QList<Row> rows;
    if (kind() != Drawing::Classes)
        return rows;
    if (content_.changedFrom) {
        for (size_t map = 0; const int32_t winner : now.classes.elements()) {
            const bool hasChanged = content_.changedFrom->classes.data()[map] != winner;
            rows += {isPerView(now, card) ? toQt(shortCameraName(card.cameras[map])) : tr("Output %1").arg(map),
                     hasChanged ? tr("changed") : tr("same"), 0, hasChanged};
            ++map;
        }
        return rows;
    }
    const bool hasTop = !now.topClasses.empty(); // Early projects have the winner alone.
    const Array<int32_t> classes = (hasTop ? now.topClasses : now.classes).slice(content_.map);
    for (size_t rank = 0; rank < classes.elements().size() && (hasTop || !now.confidence.empty()); ++rank) {
        const double confidence = (hasTop ? now.topConfidence : now.confidence).slice(content_.map).data()[rank];
        rows += {className(card.output, classes.data()[rank]), toQt(formatPercent(confidence)), confidence};
    }
    return rows;
}

void PredictionView::paintEvent(QPaintEvent * /*event*/) {
    if (kind() == Drawing::None) {
        drawEmptyState(*this, content_.card.output.isLoss() ? tr("This model returns only its loss") : placeholder_);
        return;
    }
    QPainter painter(this);
    painter.setClipRect(mapRect());
    painter.fillRect(rect(), palette().base());
    if (kind() == Drawing::Classes) {
        paintList(painter);
    } else {
        drawPicture(painter.deviceTransform().m11()); // A report's is larger than the screen's.
        painter.drawImage(QPointF(), picture_);
        if (orbit())
            return;
        paintMarks(painter);
    }
    if (hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange))
        drawFocusFrame(painter, mapRect() & QRectF(rect()));
    if (const std::optional<QLineF> &diagonal = drag(); diagonal && kind() != Drawing::Path && diagonal->length() > 2)
        paintAim(painter, aimBetween(diagonal->p1(), diagonal->p2()));
    else if (content_.aim && std::cmp_equal(content_.aim->map, content_.map))
        paintAim(painter, *content_.aim);
}

void PredictionView::drawPicture(double ratio) {
    const std::pair now(mapRect(), orbit());
    if (std::exchange(picturedAt_, now) == now && picture_.size() == size() * ratio)
        return;
    if (picture_.size() != size() * ratio)
        picture_ = QImage(size() * ratio, QImage::Format_RGB32);
    picture_.setDevicePixelRatio(ratio);
    picture_.fill(Qt::black);
    QPainter painter(&picture_);
    painter.setFont(font());
    painter.setClipRect(mapRect());
    if (orbit() && kind() == Drawing::Voxels) {
        paintVoxels(painter);
    } else if (!content_.image.empty()) {
        paintOverImage(painter);
        paintTruth(painter);
    } else if (kind() != Drawing::Boxes) {
        paintFromAbove(painter);
    }
}

void PredictionView::paintMarks(QPainter &painter) const {
    if (content_.image.empty())
        drawMarksOnMap(painter, marks_,
                       MapGeometry::of(content_.card.output, content_.prediction, content_.calibration), content_.map,
                       mapRect(), rect());
    else
        drawMarksInView(painter, marks_.places, content_.map, imageToScreen(), mapRect() & QRectF(rect()));
}

void PredictionView::paintVoxels(QPainter &painter) {
    if (!voxels_)
        voxels_.emplace(content_.prediction, content_.map, content_.card.output, content_.cut.emptyClass,
                        content_.changedFrom ? &*content_.changedFrom : nullptr);
    const double ratio = picture_.devicePixelRatio();
    const QRectF map = mapRect();
    const QRect part = map.toRect() & rect();
    painter.drawImage(part, voxels_->image(orbit().value_or(Orbit()),
                                           {(map.topLeft() - part.topLeft()) * ratio, map.size() * ratio},
                                           part.size() * ratio));
}

void PredictionView::paintTruth(QPainter &painter) const {
    if (const Array<int32_t> &truth = content_.clean.trueClasses; truth.shape().size() == 3 && !content_.changedFrom)
        drawTruth(painter, truth.slice(content_.map), mapRect());
}

void PredictionView::paintFromAbove(QPainter &painter) const {
    const OutputCard &head = content_.card.output;
    std::optional<QTransform> metresToScreen;
    if (kind() == Drawing::Path) {
        metresToScreen = pathMapTransform(content_.clean, mapRect());
        drawPathGround(painter, mapRect(), *metresToScreen);
    } else if (kind() == Drawing::Boxes3d) {
        metresToScreen = metresToMap(mapRect(), {.grid = head.boxGrid()}, 0);
        drawPathGround(painter, mapRect(), metresToScreen.value_or(QTransform()));
    } else {
        painter.drawImage(mapRect(), cellImage());
        paintTruth(painter);
        if (!head.isBirdsEye())
            return;
        metresToScreen = metresToMap(mapRect(), head, cellCounts().height() * content_.prediction.cellStride);
    }
    if (!heat_.isNull() && head.isGridFromAbove())
        painter.drawImage(mapRect(), heat_);
    drawEgoCar(painter, mapRect(), metresToScreen);
    if (kind() == Drawing::Boxes3d && !hasFilledMarks())
        BoxDrawing::fromAbove(boxes_, mapRect(), rect()).paint(painter);
    if (metresToScreen && !plans_.second.path.empty())
        drawPaths(painter, plans_.first, plans_.second, *metresToScreen, content_.changedFrom.has_value());
}

void PredictionView::paintList(QPainter &painter) const {
    const QList<Row> rows = listRows();
    const int line = fontMetrics().height();
    const int pitch = std::clamp(height() / std::max(static_cast<int>(rows.size()), 1), line, line + 12);
    for (int top = 0; const Row &row : rows) {
        const QRect place(6, std::exchange(top, top + pitch), width() - 12, pitch);
        QColor bar = colours::Memory;
        bar.setAlpha(80);
        painter.fillRect(QRectF(0, place.top() + 1, width() * row.bar, pitch - 2), bar);
        painter.setPen(row.isMarked ? colours::Attack : palette().text().color());
        const int nameWidth = place.width() - fontMetrics().horizontalAdvance(row.figure) - 4;
        painter.drawText(place, Qt::AlignVCenter, fontMetrics().elidedText(row.name, Qt::ElideMiddle, nameWidth));
        painter.drawText(place, Qt::AlignVCenter | Qt::AlignRight, row.figure);
    }
}

QTransform PredictionView::imageToScreen() const {
    const QRectF area = mapRect();
    const QRectF input = inputArea(content_.card, imageSize());
    const double scale = area.width() / input.width();
    return {scale, 0, 0, scale, area.x() - scale * input.x(), area.y() - scale * input.y()};
}

void PredictionView::paintOverImage(QPainter &painter) {
    const QRectF area = mapRect();
    const QTransform toScreen = imageToScreen();
    const QRectF place = toScreen.mapRect(QRectF({}, imageSize()));
    if (content_.lacksPixels) {
        painter.fillRect(area, NoPictureGround);
        drawNoPictureText(painter, area, Qt::AlignBottom, tr("No pixels to show"));
    } else {
        const double ratio = picture_.devicePixelRatio();
        painter.save();
        painter.scale(1 / ratio, 1 / ratio);
        image_.set(content_.image, Pooling::Mean);
        image_.draw(painter, toScreen * QTransform::fromScale(ratio, ratio), picture_.rect());
        painter.restore();
    }
    if (!content_.changedFrom) {
        drawOverView(painter, content_.prediction, content_.card, content_.map, toScreen, imageSize(), area);
    } else if (kind() == Drawing::Boxes) {
        painter.fillRect(place, QColor(0, 0, 0, 130));
        if (!hasFilledMarks())
            paintChangedBoxes(painter, *content_.changedFrom);
    } else {
        painter.setOpacity(0.75);
        painter.drawImage(area, cellImage());
        painter.setOpacity(1);
    }
}

void PredictionView::paintChangedBoxes(QPainter &painter, const Prediction &before) const {
    const BoxMatches matches = changedBoxes(before, content_.prediction);
    const size_t queries = before.classes.slice(content_.map).elements().size();
    for (size_t query = 0; query < queries; ++query) {
        const std::optional<Detection> was = detectionOf(before, content_.map, query);
        const std::optional<Detection> is = detectionOf(content_.prediction, content_.map, query);
        if (was && matches.isLost[content_.map * queries + query])
            drawDetection(painter, *was, mapRect(), tr("lost"), QPen(colours::Attack, 2, Qt::DotLine));
        if (is && matches.isGained[content_.map * queries + query])
            drawDetection(painter, *is, mapRect(), tr("new"), QPen(colours::Memory, 2));
    }
}

void PredictionView::paintAim(QPainter &painter, const Aim &aim) const {
    const QRectF map = mapRect();
    const QRectF area = QTransform(map.width(), 0, 0, map.height(), map.x(), map.y())
                            .mapRect(QRectF(QPointF(aim.left, aim.top), QPointF(aim.right, aim.bottom)));
    painter.setBrush(Qt::NoBrush);
    for (const QPen &pen : {QPen(Qt::black, 4), QPen(colours::Selection, 2)}) {
        painter.setPen(pen);
        painter.drawRect(area & map.adjusted(1, 1, -1, -1));
    }
}

/// Outwards to whole cells.
Aim PredictionView::aimBetween(QPointF from, QPointF to) const {
    const QRectF map = mapRect();
    const QSize cells = cellCounts();
    const auto span = [](double a, double b, double start, double length, int count) {
        const auto cellAt = [&](double at) {
            return std::clamp(std::floor((at - start) / length * count), 0.0, count - 1.0);
        };
        return std::pair(cellAt(std::min(a, b)) / count, (cellAt(std::max(a, b)) + 1) / count);
    };
    const auto [left, right] = span(from.x(), to.x(), map.left(), map.width(), cells.width());
    const auto [top, bottom] = span(from.y(), to.y(), map.top(), map.height(), cells.height());
    return {static_cast<int>(content_.map), left, top, right, bottom};
}

void PredictionView::dragged(const QLineF &diagonal) {
    if (kind() != Drawing::None && kind() != Drawing::Path)
        Q_EMIT aimed(aimBetween(diagonal.p1(), diagonal.p2()));
}

bool PredictionView::event(QEvent *event) {
    if (event->type() != QEvent::ToolTip || kind() == Drawing::None || kind() == Drawing::Path)
        return QWidget::event(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    QToolTip::showText(help->globalPos(), plainToolTip(toolTipAt(help->pos())), this);
    return true;
}

QString PredictionView::toolTipAt(QPoint point) const {
    if (orbit())
        return tr("Drag to turn, and scroll to zoom.");
    QString text = tr("Drag to aim the loss here. Scroll to zoom.");
    if (kind() == Drawing::Boxes3d)
        return (BoxDrawing::fromAbove(boxes_, mapRect(), rect()).textAt(point) + '\n' + text).trimmed();
    const Aim cell = aimBetween(point, point);
    const auto row = static_cast<size_t>(qRound(cell.top * cellCounts().height()));
    const int column = qRound(cell.left * cellCounts().width());
    if (kind() == Drawing::Depth && content_.card.output.align.empty())
        text.prepend(tr("%1 m. ").arg(
            toQt(formatNumber(content_.prediction.values.slice(content_.map).slice(row).data()[column]))));
    if (!cells_.empty()) {
        const int32_t index = (changes_.empty() ? cells_ : changes_).slice(row).data()[column];
        const QString name = className(content_.card.output, index);
        text.prepend((changes_.empty() ? name : (index == NoClass ? tr("Unchanged") : tr("Changed: %1").arg(name))) +
                     ". ");
    }
    return text;
}

} // namespace blindspot
