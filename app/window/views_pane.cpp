#include "window/views_pane.h"

#include "widgets/common/actions.h"
#include "widgets/common/banner.h"
#include "widgets/panels/timeline.h"
#include "widgets/prediction/class_maps.h"
#include "widgets/views/camera_grid.h"
#include "widgets/views/layer_bar.h"
#include "widgets/views/readout.h"

#include <QBoxLayout>

namespace blindspot {

ViewsPane::ViewsPane(Workspace &workspace, Banner &banner)
    : workspace_(workspace), tools_(new SelectionTools(workspace.selection())),
      grid_(new CameraGrid(workspace.selection(), *tools_)), layerBar_(new LayerBar),
      play_(new QAction(tr("Pla&y the steps"), this)) {
    play_->setObjectName("play");
    play_->setCheckable(true);
    play_->setShortcut(Qt::Key_K);
    explain(*play_, {});
    timeline_ = new Timeline(*play_);
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 4, 6, 0);
    layout->setSpacing(4);
    layout->addWidget(&banner);
    layout->addWidget(layerBar_);
    layout->addWidget(grid_, 1);
    layout->addWidget(timeline_);
    tools_->setParent(this); // After the grid, so that it outlives the views that use it.

    connect(&workspace, &Workspace::inputsChanged, this, [this] {
        pointedPixel_.reset();
        if (workspace_.hasInputs())
            grid_->setFrame(workspace_.inputs().job.frame);
    });
    connect(&workspace, &Workspace::changed, this, &ViewsPane::showMoment);
    connect(&pictures_, &ResultPictures::ready, this, &ViewsPane::showMoment);
    connect(layerBar_, &LayerBar::lookChanged, this, &ViewsPane::showMoment);
    connect(layerBar_, &LayerBar::wipeMoved, grid_, &CameraGrid::setWipe);
    connect(grid_, &CameraGrid::wipeMoved, layerBar_, &LayerBar::showWipe);
    connect(timeline_, &Timeline::stepChosen, &workspace, &Workspace::setStep);
    connect(grid_, &CameraGrid::pointedAt, this, [this](size_t view, std::optional<QPoint> pixel) {
        pointedView_ = view;
        pointedPixel_ = pixel;
        showReadout();
    });
    showMoment();
}

void ViewsPane::showMoment() {
    const Moment moment = workspace_.moment();
    timeline_->showMoment(moment);
    if (!workspace_.hasInputs())
        return;
    const auto named = [&](const ListedRun *listed, const Run &run) {
        return NamedMoment{{&run, moment.stepIndex, moment.knownClean, &run == moment.run ? moment.rebuilt : nullptr},
                           listed != nullptr ? tr("Run %1").arg(listed->id) : QString()};
    };
    const ListedRun *compared = workspace_.compared();
    const Look look = layerBar_->look();
    const LayerContent content =
        layerContent(look, named(workspace_.shown(), *moment.run),
                     compared != nullptr ? std::optional(named(compared, compared->run)) : std::nullopt, pictures_);
    const JobSpec &spec = moment.run->job.spec;
    layerBar_->showContent(content,
                           !(look.layer == Layer::Gradient ? moment.gradient() : moment.perturbation()).empty(),
                           moment.clean() != nullptr && isPerView(*moment.clean(), spec.card));
    grid_->showContent(content);
    showReadout();
}

void ViewsPane::showReadout() {
    const ListedRun *gradient = pointedPixel_ ? workspace_.gradientRun() : nullptr;
    Q_EMIT readoutChanged(pointedPixel_
                              ? readoutText(workspace_.moment(), gradient != nullptr ? &gradient->run : nullptr,
                                            pointedView_, *pointedPixel_)
                              : QString());
}

} // namespace blindspot
