#include "window/main_window.h"

#include "scene/image_file.h"
#include "widgets/common/banner.h"
#include "widgets/common/captioned.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"
#include "widgets/panels/attack_panel.h"
#include "widgets/panels/input_panel.h"
#include "widgets/panels/launch_panel.h"
#include "widgets/panels/selection_panel.h"
#include "widgets/plots/loss_plot.h"
#include "widgets/plots/memory_plot.h"
#include "widgets/plots/plan_chart.h"
#include "widgets/plots/search_plot.h"
#include "widgets/plots/series_plot.h"
#include "widgets/prediction/prediction_panel.h"
#include "widgets/views/camera_grid.h"
#include "widgets/views/layer_bar.h"
#include "window/compare_page.h"
#include "window/docks.h"
#include "window/edit_menu.h"
#include "window/export_menu.h"
#include "window/file_menu.h"
#include "window/frames_pane.h"
#include "window/help_menu.h"
#include "window/modules_pane.h"
#include "window/objects_pane.h"
#include "window/patch_dialog.h"
#include "window/replay_menu.h"
#include "window/run_menu.h"
#include "window/runs_page.h"
#include "window/runs_pane.h"
#include "window/screenshots.h"
#include "window/status_line.h"
#include "window/view_menu.h"

#include <QBoxLayout>
#include <QDropEvent>
#include <QMenuBar>
#include <QMimeData>
#include <QScrollArea>
#include <QSettings>
#include <QToolBar>
#include <QToolButton>

namespace blindspot {
namespace {

/// A layout that was saved with other panels is not restored.
constexpr int LayoutVersion = 1;

/// The panels scroll where the screen is small, and the buttons under them stay in sight.
QWidget *setupColumn(std::initializer_list<QWidget *> panels, QWidget *launch) {
    auto *stack = new QWidget;
    auto *stacked = new QVBoxLayout(stack);
    stacked->setContentsMargins(8, 4, 4, 0);
    stacked->setSpacing(10);
    for (QWidget *panel : panels)
        stacked->addWidget(panel);
    stacked->addStretch();
    auto *scroller = new QScrollArea;
    scroller->setWidget(stack);
    scroller->setWidgetResizable(true);
    scroller->setFrameShape(QFrame::NoFrame);
    scroller->setFocusPolicy(Qt::NoFocus);
    auto *column = new QWidget;
    auto *layout = new QVBoxLayout(column);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(scroller, 1);
    layout->addWidget(launch);
    launch->setContentsMargins(8, 0, 4, 4);
    return column;
}

QStringList localPaths(const QMimeData &dropped) {
    QStringList paths;
    for (const QUrl &url : dropped.urls()) {
        if (url.isLocalFile())
            paths += url.toLocalFile();
    }
    return paths;
}

} // namespace

MainWindow::MainWindow(Workspace &workspace, QSettings &settings, QSize size)
    : workspace_(workspace), settings_(settings), banner_(new Banner), inputPanel_(new InputPanel),
      attackPanel_(new AttackPanel), views_(new ViewsPane(workspace.selection, workspace.open, workspace.viewer)),
      launcher_(workspace.queue, workspace.requests, workspace.project, workspace.selection, workspace.open,
                workspace.viewer, workspace.opener, workspace.background, *attackPanel_, *banner_),
      setup_(workspace.project, workspace.selection, workspace.open, workspace.opener, *attackPanel_),
      results_(workspace.queue, workspace.requests, workspace.project, workspace.selection, workspace.open,
               workspace.viewer, views_->pictures()),
      links_(views_->grid(), *results_.prediction),
      objectLauncher_(workspace.queue, workspace.background, workspace.messages, launcher_),
      runEdits_(workspace.queue, workspace.project, workspace.viewer), runs_(workspace.queue),
      pages_(new Pages(*banner_, views_, [this](Pages::Page page) { return makePage(page); })),
      files_(new FileMenu(workspace.queue, workspace.project, workspace.open, workspace.viewer, workspace.opener,
                          workspace.background, workspace.messages, settings, *banner_,
                          new ExportMenu(workspace.queue, workspace.project, workspace.open, workspace.viewer,
                                         workspace.background, workspace.messages, results_, this),
                          this)) {
    showTitle();
    setWindowIcon(QIcon(":/icons/blindspot.png"));
    setAcceptDrops(true);
    setCentralWidget(pages_);
    menuBar()->setCornerWidget(pages_->tabs());
    auto *status = new StatusLine(workspace.queue, workspace.open, workspace.viewer);
    setStatusBar(status);
    connect(views_, &ViewsPane::readoutChanged, status, &StatusLine::showReadout);

    QToolBar *toolBar = addToolBar(tr("Tools"));
    toolBar->setObjectName("tools");
    toolBar->setMovable(false);
    toolBar->setIconSize({18, 18});
    toolBar->toggleViewAction()->setVisible(false);
    addMenusAndDocks(*toolBar);
    connectParts();
    offerScreenshots();

    resize(size);
    restoreGeometry(settings.value("geometry").toByteArray());
    docks_->resetLayout();
    restoreState(settings.value("layout").toByteArray(), LayoutVersion);
}

void MainWindow::addMenusAndDocks(QToolBar &toolBar) {
    Workspace &workspace = workspace_;
    edits_ = new EditMenu(workspace.selection, workspace.open, workspace.background, workspace.messages, *views_,
                          launcher_, toolBar, this);
    auto *runs = new RunMenu(workspace.queue, workspace.requests, workspace.selection, workspace.open, workspace.viewer,
                             launcher_, runEdits_, this);
    auto *replays = new ReplayMenu(workspace.queue, workspace.project, workspace.open, workspace.viewer,
                                   workspace.opener, workspace.background, *banner_, this);
    connect(&launcher_, &Launcher::modelWanted, replays, &ReplayMenu::askForModel);
    connect(replays, &ReplayMenu::resumeWanted, &launcher_, &Launcher::resume);
    connect(runs->patch, &QAction::triggered, this, [this] {
        pages_->turnTo(Pages::Cameras);
        auto *open = findChild<PatchDialog *>();
        (open != nullptr && open->isVisible() ? open
                                              : new PatchDialog(workspace_.open, launcher_, views_->grid(), this))
            ->show();
    });
    auto *objects =
        new ObjectMenu(workspace.open, workspace.viewer, objectLauncher_, links_, views_->grid(), *edits_->panel, this);
    views_->grid().addActions({objects->depends, objects->attacks->menuAction()});
    auto *panels = new QMenu(tr("&Panels"), this);
    auto *help = new HelpMenu(*menuBar(), this);
    for (QMenu *menu : std::initializer_list<QMenu *>{
             files_, edits_, new ViewMenu(*pages_, *views_, *inputPanel_, workspace.requests, toolBar, settings_, this),
             objects, runs, replays, panels, help})
        menuBar()->addMenu(menu);

    auto *objectsPane = new ObjectsPane(workspace.open, workspace.viewer, links_, *objects, settings_);
    auto *modules = new ModulesPane(workspace.queue, workspace.viewer, views_->layerBar(), *objects->why);
    auto *frames = new FramesPane(workspace.queue, workspace.project, workspace.open, workspace.viewer,
                                  workspace.background, workspace.messages, launcher_);
    docks_ =
        new Docks(*this,
                  {setupColumn({inputPanel_, edits_->panel, attackPanel_}, runs->panel),
                   new RunsPane(workspace.queue, workspace.project, workspace.open, workspace.viewer, runs_, *runs),
                   results_.prediction, results_.classes, results_.loss, results_.series, results_.memory,
                   results_.plan, results_.figures, results_.search, objectsPane, modules, frames},
                  *panels);
    connect(objectsPane, &ObjectsPane::objectClicked, this, [this] { docks_->bringUp(Docks::Objects); });
    connect(modules, &ModulesPane::asked, this, [this] { docks_->bringUp(Docks::Modules); });
    connect(frames, &FramesPane::frameOpened, this, [this] { views_->layerBar().setLayer(Layer::Attacked); });
    connect(help, &HelpMenu::hintWanted, this, [this, objectsPane] {
        docks_->bringUp(Docks::Objects);
        objectsPane->showHint();
    });
}

// Widgets that go can send signals, which must not reach the members that have gone before them.
MainWindow::~MainWindow() {
    docks_->disconnect();
    pages_->turnTo(Pages::Cameras); // The views must go before their tools, which stay in the middle.
    pages_->disconnect();
    delete comparison_;
    runEdits_.history().disconnect();
    for (const QObject *part : std::initializer_list<QObject *>{
             &workspace_.messages, &workspace_.project, &workspace_.open, &workspace_.viewer, &workspace_.opener})
        part->disconnect();
    workspace_.queue.disconnect(&launcher_);
}

bool MainWindow::isSettled() const {
    return !workspace_.open.isOpening() && !views_->isAwaitingPictures() &&
           (comparison_ == nullptr || !comparison_->isAwaitingPictures());
}

QWidget *MainWindow::makePage(Pages::Page page) {
    RunViewer &viewer = workspace_.viewer;
    if (page == Pages::SideBySide)
        return comparison_ = new ComparePage(workspace_.queue, viewer, runs_, views_->layerBar());
    auto *table = new RunsPage(runs_, runEdits_);
    connect(table, &RunsPage::showWanted, this, [this, &viewer](RunId id) {
        viewer.show(id);
        pages_->turnTo(Pages::Cameras);
    });
    connect(table, &RunsPage::sideBySideWanted, this, [this, &viewer](RunId one, RunId other) {
        viewer.setSideBySide({one, other});
        pages_->turnTo(Pages::SideBySide);
    });
    return table;
}

/// The cameras and the prediction change places, so that pointing at one can still be seen in the other.
void MainWindow::showPage(Pages::Page page) {
    paintInNextTurn();
    docks_->setAside(page >= Pages::SideBySide);
    if (page == Pages::SideBySide)
        views_->layerBar().setLayer(Layer::Attacked);
    if (page >= Pages::SideBySide)
        return;
    std::array<QWidget *, 2> middleAndDock{&views_->grid(), results_.prediction};
    if (page == Pages::Prediction)
        std::ranges::reverse(middleAndDock);
    views_->hold(*middleAndDock[0]);
    docks_->hold(Docks::Prediction, *middleAndDock[1], page == Pages::Prediction ? tr("Views") : tr("Prediction"));
    if (page == Pages::Prediction)
        docks_->bringUp(Docks::Prediction);
}

/// Turns to the layer and the panel that show the most of that kind of run.
void MainWindow::showStart(const JobSpec &spec) {
    LayerBar &layers = views_->layerBar();
    if (spec.is<task::Sweep>())
        layers.setLayer(Layer::Clean);
    else if (!spec.isGradient() && (spec.object || spec.search || spec.patch || spec.attack.isCorruption()))
        layers.setLayer(Layer::Attacked);
    else if (spec.isGradient() || layers.look().layer == Layer::Clean || layers.look().layer == Layer::Module)
        layers.setLayer(Layer::Gradient);
    if (spec.search)
        docks_->bringUp(Docks::Search);
    if (spec.attack.isWorstCase() || !spec.transfers.empty())
        docks_->bringUp(Docks::Figures);
    if (spec.is<task::Sweep, task::Universal>())
        docks_->bringUp(Docks::Frames);
}

void MainWindow::showTitle() {
    const ProjectDocument &project = workspace_.project;
    QString name = project.path().empty() ? tr("Untitled") : fileName(project.path()).replace("[*]", "[*][*]");
    if (!project.path().empty() && !project.canSaveInPlace())
        name += tr(" (read-only)");
    setWindowTitle(name + "[*] – Blindspot");
    setWindowModified(project.isModified());
}

void MainWindow::connectParts() {
    connect(&workspace_.project, &ProjectDocument::changed, this, &MainWindow::showTitle);
    connect(&workspace_.messages, &Messages::problem, banner_,
            [this](const QString &message) { banner_->showProblem(message); });
    connect(&workspace_.messages, &Messages::warning, banner_,
            [this](const QString &message) { banner_->showWarning(message); });
    connect(&workspace_.messages, &Messages::runWarning, banner_, &Banner::showRunWarning);
    connect(&workspace_.messages, &Messages::notice, banner_, &Banner::showNotice);
    for (const auto signal : {&OpenInputs::inputsChanged, &OpenInputs::sceneFound})
        connect(&workspace_.open, signal, this, [this] {
            const JobSpec &open = workspace_.open.inputs().job.spec;
            attackPanel_->setHost(open.isHostChosen ? open.host : "");
            attackPanel_->setCard(open.card);
            if (workspace_.open.hasInputs())
                inputPanel_->showInputs(workspace_.open.inputs());
        });
    const auto startAfresh = [this](Layer layer) {
        banner_->dismiss();
        views_->layerBar().setLayer(layer);
        if (workspace_.open.hasInputs()) // So that the keys for tools and views work at once.
            views_->grid().activeView()->setFocus();
    };
    connect(&workspace_.open, &OpenInputs::inputsOpened, this, [startAfresh] { startAfresh(Layer::Clean); });
    connect(&workspace_.opener, &ProjectOpener::projectOpened, this, [this, startAfresh] {
        paintInNextTurn();
        const JobSpec &spec = workspace_.viewer.run().job.spec;
        const Layer ofRun = spec.patch || spec.attack.isCorruption() ? Layer::Attacked : Layer::Gradient;
        startAfresh(workspace_.viewer.shown() != nullptr ? ofRun : Layer::Clean);
    });
    connect(attackPanel_, &AttackPanel::leadHeadChanged, results_.prediction, &PredictionPanel::showHead);
    // After the launcher's own, which has read the settings by then.
    connect(attackPanel_, &AttackPanel::changed, this,
            [this] { views_->previewCorruption(launcher_.costedSpec().attack); });
    connect(inputPanel_, &InputPanel::openRequested, files_, &FileMenu::askForInputs);
    connect(inputPanel_, &InputPanel::frameChosen, &workspace_.open, &OpenInputs::openFrame);

    connect(&launcher_, &Launcher::started, this, &MainWindow::showStart);
    connect(pages_, &Pages::turned, this, &MainWindow::showPage);
    connect(docks_, &Docks::roomWanted, this, [this] { pages_->turnTo(Pages::Cameras); });
    connect(views_, &ViewsPane::heatFromAbove, results_.prediction, &PredictionPanel::showHeat);
    connect(&runs_, &RunModel::renamed, this, [this](RunId id, const QString &name) {
        if (const ListedRun *listed = workspace_.queue.find(id))
            runEdits_.relabel(id, name.toStdString(), listed->run.label.notes);
    });
    connect(&runEdits_, &RunEdits::removed, this, [this](const QString &message) {
        if (pages_->page() != Pages::AllRuns) // That has a button for it.
            banner_->showNotice(message + tr(" The Run menu has the command."));
    });
    connect(&launcher_, &Launcher::seriesStarted, this, [this] { docks_->bringUp(Docks::Series); });
    connect(&launcher_, &Launcher::dataSetStarted, this, [this] { docks_->bringUp(Docks::Figures); });
    connect(&launcher_, &Launcher::settingsWanted, this, [this] { docks_->bringUp(Docks::Setup); });
    connect(docks_, &Docks::visibilityChanged, &results_, [this] { results_.refresh(); });
}

void MainWindow::offerScreenshots() {
    Screenshots &screenshots = files_->screenshots();
    CameraGrid &grid = views_->grid();
    screenshots.offer("window", tr("The window"), [this] { return this; }, nullptr);
    screenshots.offer("views", tr("All views"), [&grid] { return &grid; }, nullptr);
    screenshots.offer("view", tr("This view"), [&grid] { return grid.activeView(); }, &grid);
    const std::array<std::tuple<const char *, Docks::Place, QWidget *>, 8> panels{
        {{"prediction", Docks::Prediction, results_.prediction},
         {"classes", Docks::Classes, results_.classes},
         {"loss", Docks::Loss, results_.loss},
         {"series", Docks::Series, results_.series},
         {"search", Docks::Search, results_.search},
         {"memory", Docks::Memory, results_.memory},
         {"plan", Docks::Plan, results_.plan},
         {"figures", Docks::Figures, results_.figures}}};
    for (const auto &[name, place, panel] : panels) {
        const auto bringUp = [this, place = place, panel = panel] {
            results_.refresh(/*includesHidden=*/true);
            docks_->bringUp(place);
            return panel;
        };
        screenshots.offer(name, docks_->title(place), bringUp, panel);
    }
}

/// Laying the whole window out and painting it are each long enough for one turn of the event loop.
void MainWindow::paintInNextTurn() {
    if (std::exchange(isPaintHeld_, true))
        return;
    QTimer::singleShot(1, this, [this] {
        isPaintHeld_ = false;
        QCoreApplication::postEvent(this, new QEvent(QEvent::UpdateRequest));
    });
}

// Not setUpdatesEnabled(), after which Qt takes the window for dirty already, and asks for no more paints.
bool MainWindow::event(QEvent *event) {
    return (isPaintHeld_ && event->type() == QEvent::UpdateRequest) || QMainWindow::event(event);
}

void MainWindow::closeEvent(QCloseEvent *event) {
    if (!files_->mayQuit()) {
        event->ignore();
        return;
    }
    settings_.setValue("geometry", saveGeometry());
    pages_->turnTo(Pages::Cameras);
    settings_.setValue("layout", saveState(LayoutVersion));
}

void MainWindow::dragEnterEvent(QDragEnterEvent *event) {
    if (!localPaths(*event->mimeData()).isEmpty())
        event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent *event) {
    const QStringList paths = localPaths(*event->mimeData());
    if (paths.isEmpty())
        return;
    const auto *view = qobject_cast<const CameraView *>(childAt(event->position().toPoint()));
    // Where the scene is a photograph that fills the window, the next one is more likely than a mask for it.
    const bool takesMasks = workspace_.open.inputs().job.frame.cameras != std::vector{std::string(LoneView)};
    if (view != nullptr && takesMasks && paths.size() == 1 && hasImageExtension(paths.first().toStdString()))
        edits_->importMask(paths.first().toStdString(), view->index());
    else
        files_->openDropped(paths);
    event->setDropAction(Qt::CopyAction); // A file manager deletes what it thinks has been moved.
    event->accept();
}

} // namespace blindspot
