#include "widgets/selection/selection_tools.h"

#include "widgets/common/theme.h"

#include <QPainter>
#include <QScopedValueRollback>

#include <cmath>

namespace blindspot {
namespace {

/// In screen pixels.
constexpr double Reach = 6;
constexpr double ShortestDrag = 3;

const std::array<Qt::Edges, 8> Handles{Qt::TopEdge | Qt::LeftEdge,
                                       Qt::BottomEdge | Qt::RightEdge,
                                       Qt::TopEdge | Qt::RightEdge,
                                       Qt::BottomEdge | Qt::LeftEdge,
                                       Qt::LeftEdge,
                                       Qt::RightEdge,
                                       Qt::TopEdge,
                                       Qt::BottomEdge};

QPointF placeOf(Qt::Edges handle, const QRectF &bounds) {
    const auto choose = [&](Qt::Edge low, Qt::Edge high, double start, double end) {
        return handle.testFlag(low) ? start : (handle.testFlag(high) ? end : (start + end) / 2);
    };
    return {choose(Qt::LeftEdge, Qt::RightEdge, bounds.left(), bounds.right()),
            choose(Qt::TopEdge, Qt::BottomEdge, bounds.top(), bounds.bottom())};
}

/// So that even the thinnest brush covers the pixel under it.
QPointF pixelCentre(QPointF point) { return {std::floor(point.x()) + 0.5, std::floor(point.y()) + 0.5}; }

/// Light on dark, to be seen on any image.
template <class Draw> void drawOutlined(QPainter &painter, const Draw &draw) {
    painter.setBrush(Qt::NoBrush);
    for (const QPen &pen : {QPen(QColor(0, 0, 0, 150), 3), QPen(Qt::white, 1)}) {
        painter.setPen(pen);
        draw();
    }
}

} // namespace

SelectionTools::SelectionTools(SelectionDocument &document) : document_(document) {
    connect(&document, &SelectionDocument::changed, this, &SelectionTools::followDocument);
}

/// After an undo or a command, the piece that was being worked on may be gone.
void SelectionTools::followDocument() {
    if (!isEditing_)
        letGo();
}

void SelectionTools::letGo() {
    gesture_ = Gesture::None;
    pick(view_, -1);
}

void SelectionTools::setTool(Tool tool) {
    abandon();
    tool_ = tool;
    if (tool != Tool::Move)
        pick(view_, -1);
    redrawAll();
}

void SelectionTools::redrawAll() {
    for (size_t view = 0; view < document_.viewCount(); ++view)
        Q_EMIT changed(view);
}

void SelectionTools::setFrame(const Frame &frame) {
    objects_ = ObjectOutlines(frame);
    redrawAll();
}

void SelectionTools::setObjectsDrawn(bool areDrawn) {
    areObjectsDrawn_ = areDrawn;
    redrawAll();
}

std::optional<size_t> SelectionTools::pointedObject() const {
    return tool_ == Tool::Object && hover_ ? objects_.objectAt(hover_->view, hover_->point) : std::nullopt;
}

void SelectionTools::selectObject(size_t object, bool erases) {
    std::map<size_t, Piece> regions;
    for (size_t view = 0; view < document_.viewCount(); ++view) {
        const Piece region = Piece::rectangle(objects_.region(view, object), erases);
        const Pieces &pieces = document_.state().views[view];
        const bool isRepeated = !pieces.isEmpty() && pieces.last() == region;
        if (!region.bounds().isEmpty() && !isRepeated)
            regions.emplace(view, region);
    }
    pick(view_, -1);
    document_.change(erases ? tr("deselect object") : tr("select object"), document_.with(regions));
}

void SelectionTools::setBrushDiameter(int pixels) {
    brushDiameter_ = pixels;
    if (hover_)
        Q_EMIT changed(hover_->view);
}

const Piece *SelectionTools::picked() const {
    return pickedIndex_ >= 0 ? &document_.state().views.at(view_).at(pickedIndex_) : nullptr;
}

void SelectionTools::pick(size_t view, qsizetype index) {
    pickedIndex_ = index;
    Q_EMIT changed(std::exchange(view_, view));
    Q_EMIT changed(view);
}

void SelectionTools::pickAt(size_t view, QPointF point) {
    abandon();
    const Pieces &pieces = document_.state().views.at(view);
    qsizetype index = pieces.size() - 1;
    while (index >= 0 && !pieces[index].contains(point))
        --index;
    pick(view, index);
}

Qt::Edges SelectionTools::handleAt(const Pointer &pointer) const {
    for (const Qt::Edges handle : Handles) {
        if (hasPicked(pointer.view) &&
            QLineF(placeOf(handle, picked()->bounds()), pointer.point).length() * pointer.scale <= Reach)
            return handle;
    }
    return {};
}

bool SelectionTools::press(const Pointer &pointer) {
    const QScopedValueRollback editing(isEditing_, true);
    if (tool_ == Tool::Object) {
        const std::optional<size_t> object = objects_.objectAt(pointer.view, pointer.point);
        if (object)
            selectObject(*object, pointer.modifiers.testFlag(Qt::ControlModifier));
        return object.has_value();
    }
    from_ = to_ = pointer.point;
    grabbedEdges_ = handleAt(pointer);
    if (!grabbedEdges_ && tool_ == Tool::Move)
        pickAt(pointer.view, pointer.point);
    if (grabbedEdges_ != Qt::Edges() || tool_ == Tool::Move) {
        if (picked() == nullptr)
            return false;
        grabbed_ = *picked();
        gesture_ = Gesture::Transform;
        return true;
    }
    if (tool_ == Tool::Polygon) {
        addCorner(pointer);
        return true;
    }
    pick(pointer.view, -1);
    erases_ = tool_ == Tool::Eraser || pointer.modifiers.testFlag(Qt::ControlModifier);
    gesture_ = tool_ == Tool::Rectangle ? Gesture::Rectangle : Gesture::Stroke;
    if (gesture_ == Gesture::Stroke)
        document_.preview(
            document_.with(view_, {Piece::Kind::Stroke, {pixelCentre(pointer.point)}, erases_, 1.0 * brushDiameter_}));
    return true;
}

void SelectionTools::addCorner(const Pointer &pointer) {
    if (gesture_ != Gesture::Polygon || pointer.view != view_) {
        pick(pointer.view, -1);
        gesture_ = Gesture::Polygon;
        erases_ = pointer.modifiers.testFlag(Qt::ControlModifier);
        corners_.clear();
    }
    if (corners_.size() >= 3 && QLineF(corners_.first(), pointer.point).length() * pointer.scale <= Reach)
        closePolygon();
    else
        corners_.append(pointer.point);
    Q_EMIT changed(view_);
}

void SelectionTools::closePolygon() {
    if (gesture_ == Gesture::Polygon && corners_.size() >= 3)
        add(tr("polygon"), {Piece::Kind::Polygon, corners_, erases_});
}

void SelectionTools::removeLastCorner() {
    if (gesture_ != Gesture::Polygon)
        return;
    corners_.removeLast();
    if (corners_.isEmpty())
        gesture_ = Gesture::None;
    Q_EMIT changed(view_);
}

void SelectionTools::add(const QString &name, const Piece &piece) {
    document_.change(name, document_.with(view_, piece));
    gesture_ = Gesture::None;
    pick(view_, document_.state().views[view_].size() - 1);
}

void SelectionTools::move(const Pointer &pointer) {
    const QScopedValueRollback editing(isEditing_, true);
    const std::optional<size_t> pointedBefore = pointedObject();
    hover_ = pointer;
    if (pointedObject() != pointedBefore)
        redrawAll();
    if (pointer.view == view_)
        to_ = pointer.point;
    if (gesture_ == Gesture::Stroke)
        document_.extendStroke(view_, pixelCentre(to_));
    else if (gesture_ == Gesture::Transform)
        document_.preview(withPickedAt(transformedBounds()));
    if (isBusy() || tool_ == Tool::Brush || tool_ == Tool::Eraser)
        Q_EMIT changed(pointer.view);
}

void SelectionTools::release(const Pointer &pointer) {
    if (gesture_ == Gesture::None || gesture_ == Gesture::Polygon)
        return;
    move(pointer);
    const QScopedValueRollback editing(isEditing_, true);
    const Gesture ended = std::exchange(gesture_, Gesture::None);
    if (ended == Gesture::Stroke)
        document_.commit(erases_ ? tr("erase") : tr("brush"));
    else if (ended == Gesture::Transform)
        document_.commit(!grabbedEdges_ ? tr("move") : tr("resize"));
    else if (QLineF(from_, to_).length() * pointer.scale >= ShortestDrag && !draggedRectangle().isEmpty())
        add(tr("rectangle"), Piece::rectangle(draggedRectangle(), erases_));
    Q_EMIT changed(view_);
}

void SelectionTools::leave() {
    if (pointedObject())
        redrawAll();
    if (const auto left = std::exchange(hover_, {}))
        Q_EMIT changed(left->view);
}

void SelectionTools::abandon() {
    if (std::exchange(gesture_, Gesture::None) == Gesture::None)
        return;
    document_.revert();
    pick(view_, -1);
}

QRectF SelectionTools::draggedRectangle() const {
    const Shape &image = document_.mask(view_).shape();
    return QRectF(from_, to_).normalized().toAlignedRect() &
           QRect(0, 0, static_cast<int>(image[1]), static_cast<int>(image[0]));
}

QRectF SelectionTools::transformedBounds() const {
    const QPointF by = (to_ - from_).toPoint(); // Whole pixels, so that rectangles stay on the grid.
    QRectF bounds = grabbed_.bounds();
    if (!grabbedEdges_)
        return bounds.translated(by);
    if (grabbedEdges_.testFlag(Qt::LeftEdge))
        bounds.setLeft(std::min(bounds.left() + by.x(), bounds.right() - 1));
    if (grabbedEdges_.testFlag(Qt::RightEdge))
        bounds.setRight(std::max(bounds.right() + by.x(), bounds.left() + 1));
    if (grabbedEdges_.testFlag(Qt::TopEdge))
        bounds.setTop(std::min(bounds.top() + by.y(), bounds.bottom() - 1));
    if (grabbedEdges_.testFlag(Qt::BottomEdge))
        bounds.setBottom(std::max(bounds.bottom() + by.y(), bounds.top() + 1));
    return bounds;
}

SelectionDocument::State SelectionTools::withPickedAt(const QRectF &place) const {
    SelectionDocument::State state = document_.state();
    state.views[view_][pickedIndex_] = grabbed_.fittedTo(place);
    return state;
}

void SelectionTools::nudgePicked(QPoint by) {
    if (picked() == nullptr || isBusy())
        return;
    const QScopedValueRollback editing(isEditing_, true);
    grabbed_ = *picked();
    document_.change(tr("move"), withPickedAt(grabbed_.bounds().translated(by)));
}

void SelectionTools::removePicked() {
    if (picked() == nullptr || isBusy())
        return;
    SelectionDocument::State state = document_.state();
    state.views[view_].remove(std::exchange(pickedIndex_, -1));
    document_.change(tr("delete shape"), state);
}

Qt::CursorShape SelectionTools::cursorAt(const Pointer &pointer) const {
    constexpr std::array ForPairsOfHandles{Qt::SizeFDiagCursor, Qt::SizeBDiagCursor, Qt::SizeHorCursor,
                                           Qt::SizeVerCursor};
    if (tool_ == Tool::Object)
        return objects_.objectAt(pointer.view, pointer.point) ? Qt::PointingHandCursor : Qt::OpenHandCursor;
    if (const auto *handle = std::ranges::find(Handles, handleAt(pointer)); handle != Handles.end())
        return ForPairsOfHandles.at(static_cast<size_t>(handle - Handles.begin()) / 2);
    if (tool_ != Tool::Move)
        return Qt::CrossCursor;
    const bool isOnPiece = std::ranges::any_of(document_.state().views.at(pointer.view),
                                               [&](const Piece &piece) { return piece.contains(pointer.point); });
    return isOnPiece ? Qt::SizeAllCursor : Qt::OpenHandCursor;
}

void SelectionTools::paint(QPainter &painter, size_t view, const QTransform &toScreen, bool hasTrueBoxes) const {
    if ((areObjectsDrawn_ && !hasTrueBoxes) || tool_ == Tool::Object)
        objects_.paint(painter, view, toScreen, pointedObject());
    if (hover_ && hover_->view == view && (tool_ == Tool::Brush || tool_ == Tool::Eraser)) {
        const double radius = brushDiameter_ * toScreen.m11() / 2;
        drawOutlined(painter, [&] { painter.drawEllipse(toScreen.map(pixelCentre(hover_->point)), radius, radius); });
    }
    if (view != view_)
        return;
    const auto drawHandle = [&](QPointF point) {
        painter.setPen(QPen(Qt::white, 1));
        painter.setBrush(colours::Selection);
        painter.drawRect(QRectF(toScreen.map(point) - QPointF(3, 3), QSizeF(6, 6)));
    };
    if (gesture_ == Gesture::Rectangle)
        drawOutlined(painter, [&] { painter.drawRect(toScreen.mapRect(draggedRectangle())); });
    if (gesture_ == Gesture::Polygon) {
        drawOutlined(painter, [&] { painter.drawPolyline(toScreen.map(QPolygonF(corners_ + QList{to_}))); });
        std::ranges::for_each(corners_, drawHandle);
    }
    if (picked() == nullptr)
        return;
    for (const Qt::Edges handle : Handles)
        drawHandle(placeOf(handle, picked()->bounds()));
}

} // namespace blindspot
