#pragma once

#include "widgets/selection/object_outlines.h"
#include "widgets/selection/selection_document.h"

class QPainter;

namespace blindspot {

enum class Tool : uint8_t { Move, Rectangle, Polygon, Brush, Eraser, Object };

/// Turns the mouse and the keys in any view into changes of the selection.
class SelectionTools : public QObject {
    Q_OBJECT

public:
    struct Pointer {
        size_t view = 0;
        QPointF point;    ///< In image pixels.
        double scale = 1; ///< Screen pixels to an image pixel.
        Qt::KeyboardModifiers modifiers;
    };

    explicit SelectionTools(SelectionDocument &document);

    Tool tool() const { return tool_; }
    void setTool(Tool tool);
    int brushDiameter() const { return brushDiameter_; }
    void setBrushDiameter(int pixels);
    /// For its boxes. The Object tool draws them even while they are hidden.
    void setFrame(const Frame &frame);
    void setObjectsDrawn(bool areDrawn);
    bool areObjectsDrawn() const { return areObjectsDrawn_; }

    /// False if the tool has no use for the press.
    bool press(const Pointer &pointer);
    void move(const Pointer &pointer);
    void release(const Pointer &pointer);
    void leave();
    /// Whether a drag or a polygon is under way.
    bool isBusy() const { return gesture_ != Gesture::None; }
    void closePolygon();
    void removeLastCorner();
    void abandon();
    /// Forgets the gesture and the picked piece, and leaves the selection as it is.
    void letGo();

    /// The picked piece is the one with handles.
    void pickAt(size_t view, QPointF point);
    bool hasPicked() const { return pickedIndex_ >= 0; }
    bool hasPicked(size_t view) const { return picked() != nullptr && view == view_; }
    void nudgePicked(QPoint by);
    void removePicked();

    Qt::CursorShape cursorAt(const Pointer &pointer) const;
    /// Where a detector's true boxes are drawn already, the data set's are left to the Object tool.
    void paint(QPainter &painter, size_t view, const QTransform &toScreen, bool hasTrueBoxes) const;

Q_SIGNALS:
    /// What paint() draws there, or the tool, has changed.
    void changed(size_t view);

private:
    enum class Gesture : uint8_t { None, Rectangle, Polygon, Stroke, Transform };

    const Piece *picked() const;
    void pick(size_t view, qsizetype index);
    Qt::Edges handleAt(const Pointer &pointer) const;
    void addCorner(const Pointer &pointer);
    void add(const QString &name, const Piece &piece);
    QRectF draggedRectangle() const;
    SelectionDocument::State withPickedAt(const QRectF &place) const;
    QRectF transformedBounds() const;
    void followDocument();
    std::optional<size_t> pointedObject() const;
    void selectObject(size_t object, bool erases);
    void redrawAll();

    SelectionDocument &document_;
    Tool tool_ = Tool::Rectangle;
    int brushDiameter_ = 24;
    std::optional<Pointer> hover_;
    ObjectOutlines objects_;
    bool areObjectsDrawn_ = true;

    size_t view_ = 0; ///< Of the gesture, and of the picked piece.
    qsizetype pickedIndex_ = -1;
    Gesture gesture_ = Gesture::None;
    QPointF from_;
    QPointF to_;
    bool erases_ = false;
    QPolygonF corners_;
    Piece grabbed_;
    Qt::Edges grabbedEdges_; ///< None moves the piece.
    bool isEditing_ = false;
};

} // namespace blindspot
