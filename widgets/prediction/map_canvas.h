#pragma once

#include "widgets/common/viewport.h"
#include "widgets/prediction/voxel_image.h"

#include <QLineF>
#include <QWidget>

namespace blindspot {

/// The mouse and the keys on a map: zooming, panning, turning, pointing, clicking and dragging out a rectangle.
/// Points are shares of the map's width and height.
class MapCanvas : public QWidget {
    Q_OBJECT

public:
    /// Where the whole map lies, which when zoomed is beyond the widget.
    QRectF mapRect() const;

    const Viewport &viewport() const { return viewport_; }
    void setViewport(const Viewport &viewport);
    /// With one, dragging and the arrow keys turn the map.
    void setOrbit(const std::optional<Orbit> &orbit);
    const std::optional<Orbit> &orbit() const { return orbit_; }
    /// About the widget's middle.
    void zoomBy(double factor);

Q_SIGNALS:
    void viewportWanted(const blindspot::Viewport &viewport);
    void orbitWanted(const blindspot::Orbit &orbit);
    void pointedAt(std::optional<QPointF> point);
    void clickedAt(QPointF point);

protected:
    MapCanvas();

    /// Empty for what is no map, and fills the widget as it is.
    virtual QSizeF proportions() const = 0;
    /// In the widget's coordinates, as is drag().
    virtual void dragged(const QLineF &diagonal) = 0;
    const std::optional<QLineF> &drag() const { return drag_; }

    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void mouseReleaseEvent(QMouseEvent *event) override;
    void mouseDoubleClickEvent(QMouseEvent *event) override;
    void wheelEvent(QWheelEvent *event) override;
    void keyPressEvent(QKeyEvent *event) override;
    void leaveEvent(QEvent *event) override;

private:
    /// So that a map of few cells can be zoomed as far as an image.
    QSizeF nominalSize() const { return proportions().scaled(400, 400, Qt::KeepAspectRatio); }
    QPointF shareAt(QPointF point) const;
    void place(QPointF share, QPointF point, double factor);
    void turnBy(QPointF pixels);

    Viewport viewport_;
    std::optional<Orbit> orbit_;
    std::optional<QLineF> drag_;
    std::optional<QPointF> grabbed_; ///< The share that is being panned by.
};

} // namespace blindspot
