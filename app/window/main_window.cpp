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
#include "widgets/plots/series_plot.h"
#include "widgets/prediction/prediction_panel.h"
#include "widgets/views/camera_grid.h"
#include "widgets/views/layer_bar.h"
#include "window/docks.h"
#include "window/edit_menu.h"
#include "window/export_menu.h"
#include "window/file_menu.h"
#include "window/replay_menu.h"
#include "window/run_menu.h"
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
      attackPanel_(new AttackPanel),
      views_(new ViewsPane(workspace.selection, workspace.open, workspace.viewer, *banner_)),
      launcher_(workspace.queue, workspace.requests, workspace.project, workspace.selection, workspace.open,
                workspace.viewer, workspace.opener, workspace.background, *attackPanel_, *banner_),
      setup_(workspace.project, workspace.selection, workspace.open, workspace.opener, *attackPanel_),
      results_(workspace.queue, workspace.requests, workspace.project, workspace.selection, workspace.open,
               workspace.viewer, views_->pictures()),
      files_(new FileMenu(workspace.queue, workspace.project, workspace.open, workspace.viewer, workspace.opener,
                          workspace.background, workspace.messages, settings, *banner_,
                          new ExportMenu(workspace.queue, workspace.project, workspace.open, workspace.viewer,
                                         workspace.background, workspace.messages, results_, this),
                          this)) {
    showTitle();
    setWindowIcon(QIcon(":/icons/blindspot.png"));
    setAcceptDrops(true);
    setCentralWidget(views_);
    auto *status = new StatusLine(workspace.queue, workspace.open, workspace.viewer);
    setStatusBar(status);
    connect(views_, &ViewsPane::readoutChanged, status, &StatusLine::showReadout);

    QToolBar *toolBar = addToolBar(tr("Tools"));
    toolBar->setObjectName("tools");
    toolBar->setMovable(false);
    toolBar->setIconSize({18, 18});
    toolBar->toggleViewAction()->setVisible(false);
    edits_ = new EditMenu(workspace.selection, workspace.open, workspace.background, workspace.messages, *views_,
                          launcher_, *toolBar, this);
    auto *runs = new RunMenu(workspace.queue, workspace.requests, workspace.project, workspace.selection,
                             workspace.open, workspace.viewer, launcher_, this);
    auto *replays = new ReplayMenu(workspace.queue, workspace.project, workspace.open, workspace.viewer,
                                   workspace.opener, workspace.background, *banner_, this);
    connect(&launcher_, &Launcher::modelWanted, replays, &ReplayMenu::askForModel);
    connect(replays, &ReplayMenu::resumeWanted, &launcher_, &Launcher::resume);
    auto *panels = new QMenu(tr("&Panels"), this);
    for (QMenu *menu : std::initializer_list<QMenu *>{
             files_, edits_, new ViewMenu(*views_, *inputPanel_, workspace.requests, *toolBar, settings, this), runs,
             replays, panels})
        menuBar()->addMenu(menu);
    docks_ = new Docks(*this,
                       {setupColumn({inputPanel_, edits_->panel, attackPanel_}, runs->panel),
                        new RunsPane(workspace.queue, workspace.project, workspace.open, workspace.viewer, *runs),
                        results_.prediction, results_.classes, results_.loss, results_.series, results_.memory,
                        results_.plan, results_.figures},
                       *panels);
    connectParts();
    offerScreenshots();

    resize(size);
    restoreGeometry(settings.value("geometry").toByteArray());
    docks_->resetLayout();
    restoreState(settings.value("layout").toByteArray());
}

// Widgets that go can send signals, which must not reach the members that have gone before them.
MainWindow::~MainWindow() {
    docks_->disconnect();
    for (const QObject *part : std::initializer_list<QObject *>{
             &workspace_.messages, &workspace_.project, &workspace_.open, &workspace_.viewer, &workspace_.opener})
        part->disconnect();
    workspace_.queue.disconnect(&launcher_);
}

bool MainWindow::isSettled() const { return !workspace_.open.isOpening() && !views_->isAwaitingPictures(); }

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
        startAfresh(workspace_.viewer.shown() != nullptr ? Layer::Gradient : Layer::Clean);
    });
    connect(attackPanel_, &AttackPanel::leadHeadChanged, results_.prediction, &PredictionPanel::showHead);
    connect(inputPanel_, &InputPanel::openRequested, files_, &FileMenu::askForInputs);
    connect(inputPanel_, &InputPanel::frameChosen, &workspace_.open, &OpenInputs::openFrame);

    connect(&launcher_, &Launcher::started, this, [this](const JobSpec &spec) {
        if (spec.is<task::Sweep>())
            views_->layerBar().setLayer(Layer::Clean);
        else if (spec.isGradient() || views_->layerBar().look().layer == Layer::Clean)
            views_->layerBar().setLayer(Layer::Gradient);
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
    const std::array<std::tuple<const char *, Docks::Place, QWidget *>, 7> panels{
        {{"prediction", Docks::Prediction, results_.prediction},
         {"classes", Docks::Classes, results_.classes},
         {"loss", Docks::Loss, results_.loss},
         {"series", Docks::Series, results_.series},
         {"memory", Docks::Memory, results_.memory},
         {"plan", Docks::Plan, results_.plan},
         {"figures", Docks::Figures, results_.figures}}};
    for (const auto &[name, place, panel] : panels) {
        const auto bringUp = [this, place = place] {
            results_.refresh(/*includesHidden=*/true);
            return docks_->bringUp(place);
        };
        screenshots.offer(name, docks_->title(place), bringUp, panel);
    }
}

void MainWindow::closeEvent(QCloseEvent *event) {
    if (!files_->mayQuit()) {
        event->ignore();
        return;
    }
    settings_.setValue("geometry", saveGeometry());
    settings_.setValue("layout", saveState());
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
