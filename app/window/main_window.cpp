#include "window/main_window.h"

#include "jobs/run_text.h"
#include "widgets/attack_panel.h"
#include "widgets/banner.h"
#include "widgets/camera_grid.h"
#include "widgets/input_panel.h"
#include "widgets/labels.h"
#include "widgets/layer_bar.h"
#include "widgets/plots.h"
#include "widgets/prediction_panel.h"
#include "widgets/selection_panel.h"
#include "widgets/theme.h"
#include "window/file_menu.h"

#include <QBoxLayout>
#include <QMenuBar>
#include <QProgressBar>
#include <QScreen>
#include <QScrollArea>
#include <QSplitter>
#include <QStatusBar>

namespace blindspot {
namespace {

QWidget *column(std::initializer_list<QWidget *> parts, int spacing) {
    auto *widget = new QWidget;
    auto *layout = new QVBoxLayout(widget);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(spacing);
    for (QWidget *part : parts)
        layout->addWidget(part);
    return widget;
}

QSplitter *splitter(Qt::Orientation orientation, std::initializer_list<QWidget *> parts, const QList<int> &shares) {
    auto *widget = new QSplitter(orientation);
    widget->setChildrenCollapsible(false);
    widget->setHandleWidth(8);
    for (QWidget *part : parts)
        widget->addWidget(part);
    widget->setSizes(shares);
    return widget;
}

} // namespace

MainWindow::MainWindow(Workspace &workspace)
    : workspace_(workspace), banner_(new Banner), inputPanel_(new InputPanel), selectionPanel_(new SelectionPanel),
      attackPanel_(new AttackPanel), layerBar_(new LayerBar), grid_(new CameraGrid), predictions_(new PredictionPanel),
      lossPlot_(new LossPlot), memoryPlot_(new MemoryPlot), status_(plainLabel()), effect_(plainLabel()),
      progress_(new QProgressBar) {
    setWindowTitle("Blindspot");
    setWindowIcon(QIcon(":/icons/blindspot.png"));
    layOut();
    addMenus();
    connectParts();
    showRun();
    resize(QSize(1560, 940).boundedTo(screen()->availableSize()));
}

void MainWindow::layOut() {
    QWidget *panels = column({inputPanel_, selectionPanel_, attackPanel_}, 16);
    static_cast<QVBoxLayout *>(panels->layout())->addStretch();
    auto *side = new QScrollArea;
    side->setWidget(panels);
    side->setWidgetResizable(true);
    side->setFrameShape(QFrame::NoFrame);
    side->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    side->setFixedWidth(fontMetrics().averageCharWidth() * 36);

    QSplitter *results = splitter(Qt::Horizontal, {predictions_, lossPlot_, memoryPlot_}, {4200, 2700, 3100});
    QSplitter *work = splitter(Qt::Vertical, {column({layerBar_, grid_}, 6), results}, {6200, 3800});
    auto *central = new QWidget;
    auto *layout = new QGridLayout(central);
    layout->setContentsMargins(12, 8, 12, 4);
    layout->setHorizontalSpacing(14);
    layout->addWidget(banner_, 0, 0, 1, 2);
    layout->addWidget(side, 1, 0);
    layout->addWidget(work, 1, 1);
    layout->setRowStretch(1, 1);
    setCentralWidget(central);

    status_->setObjectName("status");
    progress_->setFixedSize(180, 12);
    progress_->setTextVisible(false);
    statusBar()->setContentsMargins(10, 0, 6, 2);
    statusBar()->setSizeGripEnabled(false);
    statusBar()->addPermanentWidget(progress_);
    statusBar()->addPermanentWidget(status_, 1);
    statusBar()->addPermanentWidget(effect_);
}

void MainWindow::addMenus() {
    auto *files = new FileMenu(workspace_, this);
    menuBar()->addMenu(files);
    connect(inputPanel_, &InputPanel::openRequested, files, &FileMenu::askForInputs);

    QAction *light = menuBar()->addMenu(tr("&View"))->addAction(tr("&Light colours"));
    light->setCheckable(true);
    connect(light, &QAction::toggled, this, [](bool isLight) { applyTheme(isLight ? Theme::Light : Theme::Dark); });
}

void MainWindow::connectParts() {
    connect(&workspace_, &Workspace::inputsChanged, this, &MainWindow::showInputs);
    connect(&workspace_, &Workspace::runChanged, this, &MainWindow::showRun);
    connect(&workspace_, &Workspace::problem, banner_, &Banner::showProblem);
    connect(&workspace_, &Workspace::warning, banner_, &Banner::showWarning);
    connect(&workspace_, &Workspace::notice, banner_, &Banner::showNotice);

    connect(inputPanel_, &InputPanel::frameChosen, this, [this](int frame) {
        const JobSpec &spec = workspace_.inputs().job.spec;
        workspace_.openInputs({spec.model, spec.scene, frame});
    });
    connect(selectionPanel_, &SelectionPanel::selectionChosen, grid_, &CameraGrid::setSelection);
    connect(grid_, &CameraGrid::selectionChanged, this, [this] {
        selectionPanel_->showSelection(grid_->selection(), workspace_.inputs().job.frame);
        showRun();
    });
    connect(layerBar_, &LayerBar::layerChanged, this, &MainWindow::showRun);
    connect(attackPanel_, &AttackPanel::runRequested, this, &MainWindow::startAttack);
    connect(attackPanel_, &AttackPanel::cancelRequested, &workspace_, &Workspace::cancel);
}

void MainWindow::showInputs() {
    const Inputs &inputs = workspace_.inputs();
    const JobSpec &spec = inputs.job.spec;
    const bool isStoredRun = spec.task == Task::Attack;
    banner_->dismiss();
    inputPanel_->showInputs(inputs);
    // What the user has set up carries over to another frame of the same rig.
    if (const bool isSameRig = grid_->setFrame(inputs.job.frame); isStoredRun || !isSameRig)
        grid_->setSelection(spec.selection);
    if (isStoredRun)
        attackPanel_->showSettings(spec);
    layerBar_->setLayer(isStoredRun ? Layer::Gradient : Layer::Clean);
}

void MainWindow::showRun() {
    const Run &run = workspace_.run();
    const bool isAttacking = workspace_.isAttacking();
    const LayerContent content = layerContent(layerBar_->layer(), run, workspace_.attackedPixels());
    layerBar_->showContent(content);
    grid_->showContent(content);
    predictions_->showRun(run);
    lossPlot_->showRun(run);
    memoryPlot_->showRun(run);

    grid_->setEditable(!isAttacking);
    inputPanel_->setEnabled(!isAttacking);
    selectionPanel_->setEnabled(workspace_.hasInputs() && !isAttacking);
    attackPanel_->setState(isAttacking,
                           workspace_.hasInputs() && !workspace_.isOpening() && !grid_->selection().empty());

    const Run &newest = workspace_.newestRun();
    progress_->setVisible(isAttacking);
    progress_->setRange(0, newest.steps.empty() ? 0 : newest.job.spec.stepCount());
    progress_->setValue(static_cast<int>(newest.steps.size()));
    if (workspace_.hasInputs())
        status_->setText(workspace_.isCancelling() ? tr("Cancelling") : QString::fromStdString(progressText(newest)));
    effect_->setText(QString::fromStdString(effectText(run) + (run.precisionCheck ? ". " + precisionText(run) : "")));
}

void MainWindow::startAttack() {
    JobSpec spec = workspace_.inputs().job.spec;
    spec.selection = grid_->selection();
    try {
        attackPanel_->readSettings(spec);
    } catch (const std::exception &error) {
        banner_->showProblem(QString::fromUtf8(error.what()));
        return;
    }
    banner_->dismiss();
    if (!isHeatmap(layerBar_->layer()))
        layerBar_->setLayer(Layer::Gradient);
    workspace_.startAttack(std::move(spec));
}

} // namespace blindspot
