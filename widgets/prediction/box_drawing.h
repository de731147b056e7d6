#pragma once

#include "core/frame.h"
#include "widgets/prediction/box_marks.h"

#include <QPainter>

namespace blindspot {

/// From x and y in the grid's frame to a map of the grid on which the car faces up.
QTransform gridToMap(const GridCard &grid, const QRectF &map);

/// 3D boxes as they lie on the screen.
///
///     const BoxDrawing boxes = BoxDrawing::fromAbove(boxMarksOf(clean, attacked, head), map);
///     boxes.paint(painter);
///     QToolTip::showText(where, boxes.textAt(point));
class BoxDrawing {
public:
    /// `map` spans the head's boxGrid(). A line marks each box's front, and an arrow its travel in one second.
    static BoxDrawing fromAbove(BoxMarks marks, const QRectF &map, const QRectF &visible);
    /// Nothing is drawn outside `visible`, nor without calibration.
    static BoxDrawing inView(BoxMarks marks, const Calibration &calibration, size_t view,
                             const QTransform &imageToScreen, const QRectF &visible);

    void paint(QPainter &painter) const;
    /// A line for each of the boxes there, the smallest first. Empty if there is none.
    QString textAt(QPointF point) const;

private:
    struct Outline {
        size_t mark = 0;
        QList<QLineF> edges;
        QList<QLineF> thinLines; ///< Heading, velocity, and the way that it has moved.
        QPolygonF fill;
        std::optional<QPointF> sign; ///< At its centre, or for one that has moved, at where that was.
        QRectF bounds;
    };

    BoxDrawing(BoxMarks marks, const QRectF &visible) : marks_(std::move(marks)), visible_(visible) {}

    /// Cuts it to what is visible, and leaves it out if nothing is.
    void add(Outline outline);
    void paintLabels(QPainter &painter) const;

    BoxMarks marks_;
    QRectF visible_;
    std::vector<Outline> outlines_;
};

} // namespace blindspot
