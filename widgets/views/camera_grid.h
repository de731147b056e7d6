#pragma once

#include "widgets/views/camera_view.h"

#include <QWidget>

namespace blindspot {

/// All views, placed as the cameras are around the car.
class CameraGrid : public QWidget {
    Q_OBJECT

public:
    CameraGrid(SelectionDocument &document, DrawnSelection &drawn, SelectionTools &tools);

    /// The document must have been given this rig.
    void setFrame(const Frame &frame);
    void showContent(const LayerContent &content);
    void setSelectionDrawn(bool isDrawn);
    void showReach(const std::vector<Region> &reach);
    void showMarks(const std::vector<PlaceMark> &marks);
    /// Each view that sees the place is zoomed to it, and the others are fitted.
    void zoomOnto(const Whereabouts &place);
    /// Of every view. It emits nothing.
    void setViewport(const Viewport &viewport);
    void setWipe(double position);

    /// The one that was last clicked, zoomed or tabbed to. Null while there are none.
    CameraView *activeView() const { return active_; }
    /// In the frame's order.
    const std::vector<CameraView *> &views() const { return views_; }
    /// `place` counts in reading order, from 0.
    void toggleView(size_t place);

    void setLinked(bool isLinked);
    bool isMaximised() const { return isMaximised_; }
    void setMaximised(bool isMaximised);
    /// That view, or none.
    void maximise(std::optional<size_t> view);
    /// Before it has a frame. Otherwise its views have no check boxes, and no frames that say what is selected.
    void setSelectable(bool isSelectable) { isSelectable_ = isSelectable; }
    /// To the next power of two, up or down.
    void zoomStep(bool isIn);
    void zoomTo(double scale);
    void fitAll();

Q_SIGNALS:
    /// The active view, its scale, or whether it is maximised has changed.
    void viewportChanged();
    void wipeMoved(double position);
    void pointedAt(size_t view, std::optional<QPoint> pixel);
    void clickedAt(size_t view, QPoint pixel);

protected:
    void resizeEvent(QResizeEvent *event) override;
    void paintEvent(QPaintEvent *event) override;

private:
    CameraView *addView(size_t index, size_t place);
    void toggle(size_t index);
    void showSelection();
    void placeViews();

    SelectionDocument &document_;
    DrawnSelection &drawn_;
    SelectionTools &tools_;
    Frame frame_;
    std::vector<CameraView *> views_;
    CameraView *active_ = nullptr;
    double wipe_ = 0.5;
    bool isLinked_ = true;
    bool isSelectable_ = true;
    bool isMaximised_ = false;
    bool isSelectionDrawn_ = true;
};

} // namespace blindspot
