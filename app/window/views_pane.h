#pragma once

#include "widgets/views/result_pictures.h"
#include "window/run_viewer.h"

#include <QWidget>

class QComboBox;

namespace blindspot {

class Banner;
class CameraGrid;
class LayerBar;
class Legend;
class SelectionTools;
class Timeline;

/// The middle of the window: the cameras, with the layer's settings above and the timeline below.
class ViewsPane : public QWidget {
    Q_OBJECT

public:
    ViewsPane(SelectionDocument &selection, OpenInputs &open, RunViewer &viewer, Banner &banner);

    SelectionTools &tools() const { return *tools_; }
    CameraGrid &grid() const { return *grid_; }
    LayerBar &layerBar() const { return *layerBar_; }
    Timeline &timeline() const { return *timeline_; }
    QAction &playAction() const { return *play_; }
    ResultPictures &pictures() { return pictures_; }
    /// Whether a picture is still being made.
    bool isAwaitingPictures() const { return pictures_.isBusy(); }

Q_SIGNALS:
    /// Of the pixel under the cursor, or empty.
    void readoutChanged(const QString &text);

private:
    void showMoment();
    void showReadout();
    void showWhoseSelection();

    SelectionDocument &selection_;
    OpenInputs &open_;
    RunViewer &viewer_;
    SelectionTools *tools_;
    CameraGrid *grid_;
    LayerBar *layerBar_;
    QAction *play_;
    Timeline *timeline_;
    QComboBox *whoseSelection_;
    Legend *boxLegend_;
    ResultPictures pictures_;
    size_t pointedView_ = 0;
    std::optional<QPoint> pointedPixel_;
};

} // namespace blindspot
