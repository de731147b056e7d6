#pragma once

#include "core/array.h"

#include <QPixmap>
#include <QWidget>

#include <optional>

class QCheckBox;

namespace blindspot {

/// One camera's image, with its heatmap and its part of the selection. Rectangles are in image pixels.
class CameraView : public QWidget {
    Q_OBJECT

public:
    CameraView(const QString &camera, QWidget *parent);

    /// `pixels` is [height, width, 3].
    void setImage(const Array<uint8_t> &pixels);
    /// `levels` is [rows, columns], or empty for none.
    void setHeatmap(const Array<uint8_t> &levels, int cellPixels);
    void setSelection(bool isWhole, const QList<QRect> &regions);
    void setEditable(bool isEditable);

    /// From image pixels to this widget's coordinates.
    QTransform imageTransform() const;

Q_SIGNALS:
    void wholeViewChosen(bool isSelected);
    void regionDrawn(const QRect &region);
    void regionRemoved(const QRect &region);

protected:
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void mouseReleaseEvent(QMouseEvent *event) override;

private:
    struct Drag {
        QPointF from;
        QPointF to;
    };

    QSize imageSize() const;
    QRect regionOf(const Drag &drag) const;
    void paintImage(QPainter &painter);
    void paintSelection(QPainter &painter) const;

    QCheckBox *toggle_;
    Array<uint8_t> pixels_;
    QPixmap scaled_;
    Array<uint8_t> levels_;
    int cellPixels_ = 1;
    bool isWhole_ = false;
    QList<QRect> regions_;
    std::optional<Drag> drag_;
};

} // namespace blindspot
