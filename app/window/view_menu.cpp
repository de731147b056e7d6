#include "window/view_menu.h"

#include "jobs/queue/background_requests.h"
#include "widgets/common/actions.h"
#include "widgets/common/icons.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"
#include "widgets/panels/input_panel.h"
#include "widgets/panels/timeline.h"
#include "widgets/views/camera_grid.h"
#include "widgets/views/layer_bar.h"
#include "window/pages.h"

#include <QActionGroup>
#include <QSettings>
#include <QToolBar>
#include <QToolButton>

namespace blindspot {

ViewMenu::ViewMenu(Pages &pages, ViewsPane &views, InputPanel &inputs, BackgroundRequests &requests, QToolBar &toolBar,
                   QSettings &settings, QWidget *window)
    : QMenu(tr("&View"), window) {
    pages.addCommands(*this);
    addSeparator();
    toolBar.addSeparator();
    addLayers(views.layerBar(), toolBar);
    addSwitch(*this, "showSelection", tr("Show the &selection"), {Qt::Key_S}, [&](bool isOn) {
        views.grid().setSelectionDrawn(isOn);
    })->setChecked(true);
    addReach(views.grid(), requests);
    addSwitch(*this, "showObjects", tr("Show the data set's &boxes"), {Qt::Key_X}, [&](bool isOn) {
        views.tools().setObjectsDrawn(isOn);
    })->setChecked(true);
    LayerBar &layerBar = views.layerBar();
    QAction *predictions = addSwitch(*this, "showPredictions", tr("Show the predictions"), {Qt::SHIFT | Qt::Key_X},
                                     [&layerBar](bool isOn) { layerBar.setPredictionsShown(isOn); });
    predictions->setChecked(layerBar.look().showsPredictions);
    connect(&layerBar, &LayerBar::lookChanged, predictions,
            [&layerBar, predictions] { predictions->setChecked(layerBar.look().showsPredictions); });
    QAction *ground = addSwitch(*this, "showGround", tr("Lay the map on the ground"), {Qt::Key_M},
                                [&layerBar](bool isOn) { layerBar.setGroundShown(isOn); });
    connect(&layerBar, &LayerBar::lookChanged, ground,
            [&layerBar, ground] { ground->setChecked(layerBar.look().showsGround); });
    addSeparator();
    toolBar.addSeparator();
    addZoom(views.grid(), toolBar);
    addSeparator();
    addCommand(*this, "browseFrames", tr("Choose a frame…"), {Qt::CTRL | Qt::Key_F}, [&] { inputs.browse(); });
    addCommand(*this, "nextFrame", tr("&Next frame"), {Qt::ALT | Qt::Key_Right}, [&] { inputs.stepFrame(1); });
    addCommand(*this, "previousFrame", tr("P&revious frame"), {Qt::ALT | Qt::Key_Left}, [&] { inputs.stepFrame(-1); });
    addCommand(*this, "nextStep", tr("Ne&xt step"), {Qt::Key_Period}, [&] { views.timeline().moveBy(1); });
    addCommand(*this, "previousStep", tr("Pr&evious step"), {Qt::Key_Comma}, [&] { views.timeline().moveBy(-1); });
    addAction(&views.playAction());
    addSeparator();
    QAction *light = addSwitch(*this, "lightColours", tr("Lig&ht colours"), {}, [&](bool isLight) {
        settings.setValue("light", isLight);
        applyTheme(isLight ? Theme::Light : Theme::Dark);
    });
    light->setChecked(settings.value("light").toBool());
}

void ViewMenu::addLayers(LayerBar &layerBar, QToolBar &toolBar) {
    auto *group = new QActionGroup(this);
    const auto addLayer = [&](Layer layer, const char *name, const QString &text, const QString &help) {
        const QKeySequence keys(QString("Alt+%1").arg(static_cast<int>(layer) + 1));
        QAction *action = addSwitch(*this, name, text, {keys}, [&layerBar, layer](bool) { layerBar.setLayer(layer); });
        explain(*action, help);
        group->addAction(action);
        toolBar.addAction(action);
        QWidget *button = toolBar.widgetForAction(action);
        connect(action, &QAction::toggled, button, [button](bool isChosen) { setEmphasised(*button, isChosen); });
        const auto follow = [&layerBar, action, layer] { action->setChecked(layerBar.look().layer == layer); };
        connect(&layerBar, &LayerBar::lookChanged, action, follow);
        follow();
    };
    addLayer(Layer::Clean, "cleanLayer", tr("&Clean"), tr("The frame as it is."));
    addLayer(Layer::Attacked, "attackedLayer", tr("&Attacked"), tr("The frame with the perturbation."));
    addLayer(Layer::Wipe, "wipeLayer", tr("&Wipe"),
             tr("Clean and attacked, either side of a line that can be dragged."));
    addLayer(Layer::Amplified, "amplifiedLayer", tr("Amplifie&d"),
             tr("The perturbation alone, made strong enough to see."));
    addLayer(Layer::Perturbation, "perturbationLayer", tr("&Perturbation"),
             tr("Where neighbouring pixels were pushed the same way."));
    addLayer(Layer::Gradient, "gradientLayer", tr("&Gradient"), tr("Where the loss is sensitive to the pixels."));
    addLayer(Layer::Module, "moduleLayer", tr("Mod&ule"),
             tr("Where the attack changes the outputs of the module that is chosen in the Modules panel."));
}

void ViewMenu::addReach(CameraGrid &grid, BackgroundRequests &requests) {
    const auto show = [&grid, &requests](bool isOn) {
        const CostEstimate *cost = isOn ? requests.cost() : nullptr;
        grid.showReach(cost != nullptr && cost->breakdown ? cost->breakdown->reach : std::vector<Region>());
    };
    const QAction *reach =
        addSwitch(*this, "showReach", tr("Show what a region reaches"), {Qt::SHIFT | Qt::Key_S}, show);
    connect(&requests, &BackgroundRequests::costChanged, &grid, [reach, show] { show(reach->isChecked()); });
}

void ViewMenu::addZoom(CameraGrid &grid, QToolBar &toolBar) {
    addCommand(*this, "zoomIn", tr("Zoom &in"), {QKeySequence::ZoomIn, Qt::CTRL | Qt::Key_Equal},
               [&] { grid.zoomStep(true); });
    addCommand(*this, "zoomOut", tr("Zoom &out"), {QKeySequence::ZoomOut}, [&] { grid.zoomStep(false); });
    addCommand(*this, "actualSize", tr("Ac&tual size"), {Qt::CTRL | Qt::Key_1}, [&] { grid.zoomTo(1); });
    QAction *fit = addCommand(*this, "fitViews", tr("&Fit the images"), {Qt::CTRL | Qt::Key_0}, [&] { grid.fitAll(); });
    QAction *link =
        addSwitch(*this, "linkViews", tr("&Link zoom and pan"), {Qt::Key_L}, [&](bool isOn) { grid.setLinked(isOn); });
    QAction *maximise = addSwitch(*this, "maximise", tr("&Maximise this view"), {Qt::Key_F},
                                  [&](bool isOn) { grid.setMaximised(isOn); });
    link->setChecked(true);
    fit->setIcon(iconOf(glyph::Fit));
    link->setIcon(iconOf(glyph::Link));
    maximise->setIcon(iconOf(glyph::Maximise));
    grid.addAction(maximise);
    QLabel *zoom = plainLabel();
    describe(*zoom, "zoom", tr("Zoom"));
    zoom->setContentsMargins(6, 0, 0, 0);
    toolBar.addActions({link, maximise, fit});
    toolBar.addWidget(zoom);
    connect(&grid, &CameraGrid::viewportChanged, this, [&grid, zoom, maximise] {
        maximise->setChecked(grid.isMaximised());
        zoom->setText(grid.activeView() != nullptr ? QString("%1%").arg(qRound(grid.activeView()->scale() * 100))
                                                   : QString());
    });
}

} // namespace blindspot
