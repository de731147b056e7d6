#pragma once

#include <QWidget>

namespace blindspot {

/// Colours and what they stand for, on as many lines as they need.
class Legend : public QWidget {
    Q_OBJECT

public:
    enum class Mark : uint8_t { Patch, Line, Dashes, Dots, Ring, Cross, Plus };

    struct Entry {
        QString name;
        QColor colour;
        Mark mark = Mark::Patch;

        bool operator==(const Entry &) const = default;
        /// With its sign, if it has one, for where only its colour is drawn.
        QString nameWithSign() const;
    };

    Legend();

    void setEntries(const QList<Entry> &entries);
    /// It then keeps that height, even while it is empty.
    void setLineCount(int lines);
    QStringList names() const;
    /// For print, where all its lines have room.
    int heightFor(int width) const;
    void draw(QPainter &painter, int width) const;

protected:
    void paintEvent(QPaintEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;

private:
    QList<QPoint> places(int width) const;
    void fitHeight();

    QList<Entry> entries_;
    int lineCount_ = 0;
};

/// A ring, a cross or a plus. Other marks are no signs, and draw nothing.
void drawSign(QPainter &painter, QPointF centre, Legend::Mark mark, const QColor &colour, double width = 1.6);

} // namespace blindspot
