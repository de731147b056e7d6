#pragma once

#include "window/views_pane.h"

#include <QMenu>

class QSettings;
class QToolBar;

namespace blindspot {

class BackgroundRequests;
class InputPanel;
class Pages;

/// Layers, zoom, moving through frames and steps, and the colours.
class ViewMenu : public QMenu {
    Q_OBJECT

public:
    ViewMenu(Pages &pages, ViewsPane &views, InputPanel &inputs, BackgroundRequests &requests, QToolBar &toolBar,
             QSettings &settings, QWidget *window);

private:
    void addLayers(LayerBar &layerBar, QToolBar &toolBar);
    void addReach(CameraGrid &grid, BackgroundRequests &requests);
    void addZoom(CameraGrid &grid, QToolBar &toolBar);
};

} // namespace blindspot
