#include "widgets/prediction/map_canvas.h"

#include <QApplication>
#include <QMouseEvent>

namespace blindspot {

MapCanvas::MapCanvas() {
    setMinimumSize(80, 70);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
}

QRectF MapCanvas::mapRect() const {
    if (proportions().isEmpty())
        return rect();
    QRectF map = viewport_.imageToView(nominalSize(), size()).mapRect(QRectF({}, nominalSize()));
    map.moveTop(std::min(map.top(), 0.0)); // It stays by its heading.
    return map.toRect();
}

void MapCanvas::setViewport(const Viewport &viewport) {
    if (std::exchange(viewport_, viewport) != viewport)
        update();
}

void MapCanvas::setOrbit(const std::optional<Orbit> &orbit) {
    if (std::exchange(orbit_, orbit) != orbit)
        update();
}

QPointF MapCanvas::shareAt(QPointF point) const {
    const QRectF map = mapRect();
    return {(point.x() - map.left()) / map.width(), (point.y() - map.top()) / map.height()};
}

void MapCanvas::place(QPointF share, QPointF point, double factor) {
    if (proportions().isEmpty())
        return;
    const QSizeF nominal = nominalSize();
    Q_EMIT viewportWanted(Viewport::placing({share.x() * nominal.width(), share.y() * nominal.height()}, point,
                                            factor * viewport_.imageToView(nominal, size()).m11(), nominal, size()));
}

void MapCanvas::zoomBy(double factor) {
    const QPointF middle = (mapRect() & QRectF(rect())).center();
    place(shareAt(middle), middle, factor);
}

void MapCanvas::turnBy(QPointF pixels) {
    const Orbit from = orbit_.value_or(Orbit());
    Q_EMIT orbitWanted({from.turn - pixels.x() / 2, std::clamp(from.tilt + pixels.y() / 2, 0.0, 90.0)});
}

void MapCanvas::mousePressEvent(QMouseEvent *event) {
    if (event->button() == Qt::MiddleButton || event->modifiers().testFlag(Qt::ShiftModifier))
        grabbed_ = shareAt(event->position());
    else if (event->button() == Qt::LeftButton)
        drag_ = QLineF(event->position(), event->position());
}

void MapCanvas::mouseMoveEvent(QMouseEvent *event) {
    if (grabbed_) {
        place(*grabbed_, event->position(), 1);
    } else if (drag_) {
        const QPointF moved = event->position() - drag_->p2();
        drag_->setP2(event->position());
        if (orbit_)
            turnBy(moved);
        update();
    } else {
        const bool isOnMap = !orbit_ && !proportions().isEmpty() && mapRect().contains(event->position());
        Q_EMIT pointedAt(isOnMap ? std::optional(shareAt(event->position())) : std::nullopt);
    }
}

void MapCanvas::mouseReleaseEvent(QMouseEvent *event) {
    grabbed_.reset();
    const std::optional<QLineF> drag = std::exchange(drag_, {});
    update();
    if (!drag || orbit_)
        return;
    if (const QLineF diagonal(drag->p1(), event->position());
        diagonal.length() >= QApplication::startDragDistance() / 2.0)
        dragged(diagonal);
    else
        Q_EMIT clickedAt(shareAt(event->position()));
}

void MapCanvas::mouseDoubleClickEvent(QMouseEvent * /*event*/) { Q_EMIT viewportWanted({}); }

void MapCanvas::wheelEvent(QWheelEvent *event) {
    place(shareAt(event->position()), event->position(), std::exp2(event->angleDelta().y() / 360.0));
}

void MapCanvas::keyPressEvent(QKeyEvent *event) {
    const QPoint step = directionOfKey(event->key()) * 24;
    if (event->key() == Qt::Key_Plus || event->key() == Qt::Key_Equal || event->key() == Qt::Key_Minus)
        zoomBy(event->key() == Qt::Key_Minus ? 0.5 : 2);
    else if (event->key() == Qt::Key_Home)
        Q_EMIT viewportWanted({});
    else if (step.isNull())
        QWidget::keyPressEvent(event);
    else if (orbit_ && !event->modifiers().testFlag(Qt::ShiftModifier))
        turnBy(step);
    else
        place(shareAt(step), {}, 1);
}

void MapCanvas::leaveEvent(QEvent * /*event*/) { Q_EMIT pointedAt({}); }

} // namespace blindspot
