#pragma once

#include "widgets/common/viewport.h"
#include "widgets/prediction/box_drawing.h"
#include "widgets/prediction/place_marks.h"
#include "widgets/selection/drawn_selection.h"
#include "widgets/selection/selection_tools.h"
#include "widgets/views/view_renderer.h"

#include <QWidget>

class QCheckBox;
class QSinglePointEvent;

namespace blindspot {

/// One camera's image, which can be zoomed, panned and drawn on.
class CameraView : public QWidget {
    Q_OBJECT

public:
    /// `key` is the digit that toggles it, or empty.
    CameraView(const Frame &frame, size_t index, const QString &key, SelectionTools &tools, QWidget *parent);

    size_t index() const { return index_; }
    void showContent(const LayerContent &content);
    void showSelection(const DrawnSelection &selection, bool isDrawn);
    void showReach(const QList<QRect> &reach);
    void showMarks(const std::vector<PlaceMark> &marks);
    /// Where a patch is to go. It takes those of its own view.
    void showPatches(const std::vector<PatchSighting> &sightings);
    /// Without it, the view has its name and no check box.
    void setSelectable(bool isSelectable);
    /// From 0 at the left to 1 at the right.
    void setWipe(double position);

    const Viewport &viewport() const { return viewport_; }
    void setViewport(const Viewport &viewport);
    /// From image pixels to this widget's coordinates.
    QTransform imageTransform() const { return viewport_.imageToView(imageSize_, size()); }
    double scale() const { return imageTransform().m11(); }
    /// Asks for that scale, with what is at `fixed` staying there.
    void zoomTo(double scale, QPointF fixed);

Q_SIGNALS:
    void viewportWanted(const blindspot::Viewport &viewport);
    void wipeWanted(double position);
    void toggled();
    void activated();
    void doubleClicked();
    void pointedAt(std::optional<QPoint> pixel);
    /// With either button, and a tool that has no use for a click.
    void clickedAt(QPoint pixel);

protected:
    bool event(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void mouseReleaseEvent(QMouseEvent *event) override;
    void mouseDoubleClickEvent(QMouseEvent *event) override;
    void wheelEvent(QWheelEvent *event) override;
    void keyPressEvent(QKeyEvent *event) override;

private:
    enum class Drag : uint8_t { None, Pan, Wipe, Tool };

    struct Side {
        ViewRenderer renderer;
        Prediction prediction;
        QString label;
        QString absence;
        BoxMarks boxes;
        Prediction ground;
        QImage groundImage; ///< Made when it is first drawn.
    };

    SelectionTools::Pointer pointerOf(const QSinglePointEvent &event) const;
    double wipeX() const { return wipe_ * width(); }
    bool isOnWipe(QPointF point) const;
    void panTo(QPointF imagePoint, QPointF viewPoint);
    BoxDrawing boxesOn(const Side &side, const QRectF &part) const;
    void paintSide(QPainter &painter, Side &side, const QRectF &part);

    size_t index_;
    QSize imageSize_;
    SelectionTools &tools_;
    QString key_;
    QCheckBox *toggle_;
    Side main_;
    std::optional<Side> left_;
    Card card_;
    Calibration calibration_;
    std::optional<double> gradientShare_;
    QList<QRect> reach_;
    std::vector<PlaceMark> marks_; ///< Those that this view sees.
    std::vector<PatchSighting> patches_;
    QPointF pressedAt_;
    bool isFramed_ = false;
    double wipe_ = 0.5;
    Viewport viewport_;
    Drag drag_ = Drag::None;
    QPointF grabbedPixel_;
};

} // namespace blindspot
