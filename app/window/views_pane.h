#pragma once

#include "widgets/views/corruption_preview.h"
#include "widgets/views/result_pictures.h"
#include "window/run_viewer.h"

#include <QWidget>

class QBoxLayout;
class QComboBox;

namespace blindspot {

class CameraGrid;
class LayerBar;
struct LayerContent;
class Legend;
class SelectionTools;
class Timeline;

/// The middle of the window: the cameras, with the layer's settings above and the timeline below.
class ViewsPane : public QWidget {
    Q_OBJECT

public:
    ViewsPane(SelectionDocument &selection, OpenInputs &open, RunViewer &viewer);

    SelectionTools &tools() const { return *tools_; }
    CameraGrid &grid() const { return *grid_; }
    LayerBar &layerBar() const { return *layerBar_; }
    Timeline &timeline() const { return *timeline_; }
    QAction &playAction() const { return *play_; }
    ResultPictures &pictures() { return pictures_; }
    /// Puts that in the place of the cameras, or of what was put there before.
    void hold(QWidget &middle);
    /// Whether a picture is still being made.
    bool isAwaitingPictures() const { return pictures_.isBusy() || preview_.isBusy(); }
    /// The layer Clean shows the next run's corruption, if it has one.
    void previewCorruption(const AttackSettings &next);

Q_SIGNALS:
    /// Of the pixel under the cursor, or empty.
    void readoutChanged(const QString &text);
    /// The heatmap of a module whose outputs lie from above. Both are empty if none is shown.
    void heatFromAbove(const QString &module, const QImage &heat);

private:
    void showMoment();
    void addPreview(LayerContent &content);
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
    QBoxLayout *middle_;
    bool holdsGrid_ = true;
    ResultPictures pictures_;
    CorruptionPreview preview_;
    AttackSettings previewed_;
    size_t pointedView_ = 0;
    std::optional<QPoint> pointedPixel_;
};

} // namespace blindspot
