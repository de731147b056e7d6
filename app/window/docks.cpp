#include "window/docks.h"

#include "widgets/common/actions.h"

#include <QDockWidget>
#include <QTabBar>

namespace blindspot {

Docks::Docks(QMainWindow &window, const std::array<QWidget *, Count> &contents, QMenu &menu)
    : QObject(&window), window_(window) {
    window.setDockOptions(QMainWindow::AllowNestedDocks | QMainWindow::AllowTabbedDocks);
    window.setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
    window.setDocumentMode(true);
    window.setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
    const std::array names{"setupDock", "runsDock",   "predictionDock", "classesDock", "lossDock",
                           "sweepDock", "memoryDock", "planDock",       "figuresDock"};
    const std::array titles{tr("Setup"),  tr("Runs"),   tr("Prediction"), tr("Classes"), tr("Loss"),
                            tr("Series"), tr("Memory"), tr("Plan"),       tr("Figures")};
    for (size_t place = 0; place < Count; ++place) {
        auto *dock = docks_[place] = new QDockWidget(titles[place], &window);
        dock->setObjectName(names[place]);
        dock->setWidget(contents[place]);
        menu.addAction(dock->toggleViewAction());
        // Later, when Qt has finished moving it.
        connect(dock, &QDockWidget::visibilityChanged, this, &Docks::updateTitleBars, Qt::QueuedConnection);
        connect(dock, &QDockWidget::dockLocationChanged, this, &Docks::updateTitleBars, Qt::QueuedConnection);
        connect(dock, &QDockWidget::visibilityChanged, this, &Docks::visibilityChanged, Qt::QueuedConnection);
    }
    menu.addSeparator();
    rearrange_ = addSwitch(menu, "rearrange", tr("Show all &title bars, to move panels"), {},
                           [this](bool) { updateTitleBars(); });
    addCommand(menu, "resetLayout", tr("&Reset the layout"), {}, [this] { resetLayout(); });
}

void Docks::resetLayout() {
    for (QDockWidget *dock : docks_) {
        dock->setFloating(false);
        window_.removeDockWidget(dock);
    }
    window_.addDockWidget(Qt::LeftDockWidgetArea, docks_[Setup]);
    window_.addDockWidget(Qt::RightDockWidgetArea, docks_[Runs]);
    for (const Place front : {Prediction, Loss, Memory})
        window_.addDockWidget(Qt::BottomDockWidgetArea, docks_[front], Qt::Horizontal);
    for (QDockWidget *dock : docks_)
        dock->show();
    for (const Place front : {Prediction, Loss, Memory}) {
        window_.tabifyDockWidget(docks_[front], docks_[front + 1]);
        docks_[front]->raise();
    }
    window_.tabifyDockWidget(docks_[Classes], docks_[Figures]);
    docks_[Prediction]->raise();
    updateTitleBars();
    const int side = std::max(window_.fontMetrics().averageCharWidth() * 39, window_.width() / 7);
    const int rest = window_.width() - side;
    window_.resizeDocks({docks_[Setup], docks_[Runs]}, {side, side * 9 / 10}, Qt::Horizontal);
    window_.resizeDocks({docks_[Prediction], docks_[Loss], docks_[Memory]},
                        {rest * 44 / 100, rest * 26 / 100, rest * 30 / 100}, Qt::Horizontal);
    window_.resizeDocks({docks_[Prediction]}, {window_.height() * 36 / 100}, Qt::Vertical);
}

QWidget *Docks::bringUp(Place place) const {
    docks_[place]->show();
    docks_[place]->raise();
    return docks_[place]->widget();
}

QString Docks::title(Place place) const { return docks_[place]->windowTitle(); }

/// A tab already names its panel, and on a small screen the line that a title bar takes is missed.
void Docks::updateTitleBars() {
    for (QDockWidget *dock : docks_) {
        const bool hasTab =
            !dock->isFloating() && std::ranges::any_of(window_.tabifiedDockWidgets(dock),
                                                       [](const QDockWidget *other) { return !other->isHidden(); });
        const bool hidesTitle = hasTab && !rearrange_->isChecked();
        if (const QWidget *blank = dock->titleBarWidget(); hidesTitle == (blank == nullptr)) {
            dock->setTitleBarWidget(hidesTitle ? new QWidget : nullptr);
            delete blank;
        }
    }
    for (QTabBar *tabs : window_.findChildren<QTabBar *>(Qt::FindDirectChildrenOnly)) {
        tabs->setAccessibleName(tr("Panels"));
        tabs->setExpanding(false);
    }
}

} // namespace blindspot
