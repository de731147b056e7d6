#pragma once

#include <QWidget>

namespace blindspot {

/// Colours and what they stand for, on as many lines as they need.
class Legend : public QWidget {
    Q_OBJECT

public:
    enum class Mark : uint8_t { Patch, Line, Dashes, Dots };

    struct Entry {
        QString name;
        QColor colour;
        Mark mark = Mark::Patch;

        bool operator==(const Entry &) const = default;
    };

    Legend();

    void setEntries(const QList<Entry> &entries);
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
};

} // namespace blindspot
