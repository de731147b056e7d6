#include "widgets/common/icons.h"

#include <QApplication>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QSvgRenderer>

namespace blindspot {
namespace {

class GlyphEngine : public QIconEngine {
public:
    explicit GlyphEngine(Glyph glyph) : glyph_(glyph) {}

    QIconEngine *clone() const override { return new GlyphEngine(glyph_); }

    void paint(QPainter *painter, const QRect &rect, QIcon::Mode mode, QIcon::State /*state*/) override {
        const QColor colour = QApplication::palette().color(
            mode == QIcon::Disabled ? QPalette::Disabled : QPalette::Active, QPalette::ButtonText);
        const QString svg = R"(<svg viewBox="0 0 16 16"><path d="%1" stroke="%2" stroke-opacity="%3" fill="none" )"
                            R"(stroke-width="1.3" stroke-linecap="round" stroke-linejoin="round"/></svg>)";
        QSvgRenderer(svg.arg(glyph_.path, colour.name()).arg(colour.alphaF()).toUtf8()).render(painter, rect);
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
