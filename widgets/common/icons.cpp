#include "widgets/common/icons.h"

#include <QApplication>
#include <QIconEngine>
#include <QPainter>
#include <QPainterPath>
#include <QPalette>

namespace blindspot {
namespace {

/// In a square of 16.
QPainterPath outlineOf(Glyph glyph) {
    QPainterPath path;
    const auto line = [&](const QPolygonF &points) { path.addPolygon(points); };
    const auto loop = [&](const QPolygonF &points) {
        path.addPolygon(points);
        path.closeSubpath();
    };
    switch (glyph) {
    case Glyph::Move:
        loop({{4, 2}, {13, 9}, {8.7, 9.7}, {6, 13.5}});
        break;
    case Glyph::Rectangle:
        path.addRect(2, 3.5, 12, 9);
        break;
    case Glyph::Polygon:
        loop({{2, 6}, {8, 2}, {14, 5}, {12, 13.5}, {7.5, 10}, {3.5, 13}});
        break;
    case Glyph::Brush:
        loop({{14, 2}, {9, 10}, {6.3, 7.5}});
        path.moveTo(7.5, 11);
        path.quadTo(7, 14.5, 2, 14);
        path.quadTo(3.5, 13, 3.6, 11);
        path.quadTo(5.5, 8, 7.5, 11);
        break;
    case Glyph::Eraser:
        loop({{9.5, 2.5}, {14, 7}, {7.5, 13.5}, {4.5, 13.5}, {1.5, 10.5}});
        line({{5.5, 6.5}, {10, 11}});
        line({{7.5, 13.5}, {14, 13.5}});
        break;
    case Glyph::Box:
        loop({{8, 1.5}, {14, 4.5}, {14, 11.5}, {8, 14.5}, {2, 11.5}, {2, 4.5}});
        line({{2, 4.5}, {8, 7.5}, {14, 4.5}});
        line({{8, 7.5}, {8, 14.5}});
        break;
    case Glyph::Undo:
    case Glyph::Redo:
        line({{5.5, 2.5}, {2.5, 5.5}, {5.5, 8.5}});
        line({{2.5, 5.5}, {9.5, 5.5}});
        path.arcTo(5.5, 5.5, 8, 8, 90, -180);
        path.lineTo(6, 13.5);
        return glyph == Glyph::Undo ? path : QTransform(-1, 0, 0, 1, 16, 0).map(path);
    case Glyph::Link:
        path.addRoundedRect(1, 5, 8.5, 6, 3, 3);
        path.addRoundedRect(6.5, 5, 8.5, 6, 3, 3);
        break;
    case Glyph::Fit:
        for (const QPointF corner : {QPointF(2, 3), QPointF(14, 3), QPointF(2, 13), QPointF(14, 13)})
            line({{(corner.x() + 8) / 2, corner.y()}, corner, {corner.x(), (corner.y() + 8) / 2}});
        break;
    case Glyph::Maximise:
        line({{9.5, 2.5}, {13.5, 2.5}, {13.5, 6.5}});
        line({{6.5, 13.5}, {2.5, 13.5}, {2.5, 9.5}});
        line({{13.5, 2.5}, {2.5, 13.5}});
        break;
    case Glyph::Play:
        loop({{4.5, 3}, {13, 8}, {4.5, 13}});
        break;
    case Glyph::Pause:
        path.addRect(4, 3, 2.5, 10);
        path.addRect(9.5, 3, 2.5, 10);
        break;
    case Glyph::Stop:
        path.addRect(3.5, 3.5, 9, 9);
        break;
    case Glyph::More:
        line({{3, 3.5}, {7.5, 8}, {3, 12.5}});
        line({{8.5, 3.5}, {13, 8}, {8.5, 12.5}});
        break;
    case Glyph::Search:
        path.addEllipse(2, 2, 9, 9);
        line({{9.8, 9.8}, {14, 14}});
        break;
    case Glyph::Copy:
        path.addRect(5.5, 5.5, 8, 8);
        line({{2.5, 10.5}, {2.5, 2.5}, {10.5, 2.5}});
        break;
    case Glyph::Remove:
        line({{2.5, 4.5}, {13.5, 4.5}});
        line({{6, 4.5}, {6, 2}, {10, 2}, {10, 4.5}});
        line({{4, 4.5}, {4.7, 14}, {11.3, 14}, {12, 4.5}});
        break;
    }
    return path;
}

class GlyphEngine : public QIconEngine {
public:
    explicit GlyphEngine(Glyph glyph) : glyph_(glyph) {}

    QIconEngine *clone() const override { return new GlyphEngine(glyph_); }

    void paint(QPainter *painter, const QRect &rect, QIcon::Mode mode, QIcon::State /*state*/) override {
        const QColor colour = QApplication::palette().color(
            mode == QIcon::Disabled ? QPalette::Disabled : QPalette::Active, QPalette::ButtonText);
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->translate(rect.topLeft());
        painter->scale(rect.width() / 16.0, rect.height() / 16.0);
        painter->strokePath(outlineOf(glyph_), QPen(colour, 1.3, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
        painter->restore();
    }

    QPixmap pixmap(const QSize &size, QIcon::Mode mode, QIcon::State state) override {
        QPixmap drawn(size);
        drawn.fill(Qt::transparent);
        QPainter painter(&drawn);
        paint(&painter, drawn.rect(), mode, state);
        return drawn;
    }

private:
    Glyph glyph_;
};

} // namespace

QIcon iconOf(Glyph glyph) { return QIcon(new GlyphEngine(glyph)); }

} // namespace blindspot
