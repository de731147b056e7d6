#include "window/docks.h"

#include "widgets/common/actions.h"

#include <QDockWidget>
#include <QTabBar>
#include <QVBoxLayout>

namespace blindspot {

Docks::Docks(QMainWindow &window, const std::array<QWidget *, Count> &contents, QMenu &menu)
    : QObject(&window), window_(window) {
    window.setDockOptions(QMainWindow::AllowNestedDocks | QMainWindow::AllowTabbedDocks);
    window.setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
    window.setDocumentMode(true);
    window.setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
    window.setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    const std::array names{"setupDock",   "runsDock",    "predictionDock", "classesDock", "lossDock",
                           "sweepDock",   "memoryDock",  "planDock",       "figuresDock", "searchDock",
                           "objectsDock", "modulesDock", "framesDock"};
    const std::array titles{tr("Setup"),   tr("Runs"),    tr("Prediction"), tr("Classes"), tr("Loss"),
                            tr("Series"),  tr("Memory"),  tr("Plan"),       tr("Figures"), tr("Search"),
                            tr("Objects"), tr("Modules"), tr("Frames")};
    for (size_t place = 0; place < Count; ++place) {
        auto *dock = docks_[place] = new QDockWidget(titles[place], &window);
        dock->setObjectName(names[place]);
        dock->setWidget(new QWidget);
        auto *layout = new QVBoxLayout(dock->widget());
        layout->setContentsMargins(0, 0, 0, 0);
        layout->addWidget(contents[place]);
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
    if (!aside_.isEmpty())
        Q_EMIT roomWanted();
    for (QDockWidget *dock : docks_) {
        dock->setFloating(false);
        window_.removeDockWidget(dock);
    }
    window_.addDockWidget(Qt::LeftDockWidgetArea, docks_[Setup]);
    for (const Place place : {Objects, Runs})
        window_.addDockWidget(Qt::RightDockWidgetArea, docks_[place]);
    for (const Place front : {Prediction, Loss, Memory})
        window_.addDockWidget(Qt::BottomDockWidgetArea, docks_[front], Qt::Horizontal);
    for (QDockWidget *dock : docks_)
        dock->show();
    for (const std::vector<Place> &tabs : {std::vector{Prediction, Classes, Figures},
                                           {Loss, Series, Search},
                                           {Memory, Plan},
                                           {Objects, Modules, Frames}}) {
        for (size_t tab = 1; tab < tabs.size(); ++tab)
            window_.tabifyDockWidget(docks_[tabs[tab - 1]], docks_[tabs[tab]]);
        docks_[tabs.front()]->raise();
    }
    updateTitleBars();
    const int side = std::max(window_.fontMetrics().averageCharWidth() * 39, window_.width() / 7);
    const int rest = window_.width() - side * 7 / 3;
    window_.resizeDocks({docks_[Setup], docks_[Runs]}, {side, side * 4 / 3}, Qt::Horizontal);
    window_.resizeDocks({docks_[Objects], docks_[Runs]}, {window_.height() * 62 / 100, window_.height() * 28 / 100},
                        Qt::Vertical);
    window_.resizeDocks({docks_[Prediction], docks_[Loss], docks_[Memory]},
                        {rest * 46 / 100, rest * 27 / 100, rest * 27 / 100}, Qt::Horizontal);
    window_.resizeDocks({docks_[Prediction]}, {window_.height() * 36 / 100}, Qt::Vertical);
}

void Docks::hold(Place place, QWidget &content, const QString &title) {
    if (const QWidget *holder = docks_[place]->widget(); content.parentWidget() != holder)
        holder->layout()->addWidget(&content);
    docks_[place]->setWindowTitle(title);
}

void Docks::setAside(bool isAside) {
    if (isAside == !aside_.isEmpty())
        return;
    if (!isAside) {
        window_.restoreState(std::exchange(aside_, {}));
        return;
    }
    aside_ = window_.saveState();
    for (QDockWidget *dock : docks_)
        dock->hide();
}

void Docks::bringUp(Place place) {
    if (!aside_.isEmpty())
        Q_EMIT roomWanted();
    docks_[place]->show();
    docks_[place]->raise();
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
