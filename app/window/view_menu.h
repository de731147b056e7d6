#pragma once

#include "window/views_pane.h"

#include <QMenu>

class QSettings;
class QToolBar;

namespace blindspot {

class InputPanel;

/// Layers, zoom, moving through frames and steps, and the colours.
class ViewMenu : public QMenu {
    Q_OBJECT

public:
    ViewMenu(ViewsPane &views, InputPanel &inputs, QToolBar &toolBar, QSettings &settings, QWidget *window);

private:
    void addLayers(LayerBar &layerBar, QToolBar &toolBar);
    void addZoom(CameraGrid &grid, QToolBar &toolBar);
};

} // namespace blindspot
