#include "widgets/views/run_side.h"

namespace blindspot {

RunSide::RunSide()
    : QSplitter(Qt::Vertical), selection_(new SelectionDocument), drawn_(new DrawnSelection(*selection_)),
      tools_(new SelectionTools(*selection_)), grid_(new CameraGrid(*selection_, *drawn_, *tools_)),
      prediction_(new PredictionPanel), links_(*grid_, *prediction_) {
    addWidget(grid_);
    addWidget(prediction_);
    setChildrenCollapsible(false);
    setSizes({500, 500});
    for (QObject *part : std::initializer_list<QObject *>{tools_, drawn_, selection_})
        part->setParent(this); // After the grid, so that they outlive the views that use them.
    tools_->setTool(Tool::Move);
    grid_->setSelectable(false);
    prediction_->hideChanges();
    connect(&pictures_, &ResultPictures::ready, this, &RunSide::picturesReady);
}

bool RunSide::showMoment(const NamedMoment &shown, RunId id, const Look &look) {
    const Job &job = shown.moment.run->job;
    if (std::exchange(pixels_, job.frame.pixels).data() != job.frame.pixels.data()) {
        drawn_->setRun(0, nullptr);
        selection_->setRig(job.frame);
        grid_->setFrame(job.frame);
    }
    drawn_->setRun(id, &job);
    drawn_->chooseRun();
    grid_->showContent(layerContent(look, shown, {}, pictures_));
    prediction_->showMoment(shown, job.spec.aim, pixelsUnderPrediction(shown.moment, pictures_));
    return links_.showMoment(shown.moment);
}

void RunSide::lead(RunSide &other, const std::function<bool()> &isLinked) {
    connect(grid_, &CameraGrid::viewportChanged, &other, [this, &other] {
        const std::vector<CameraView *> &theirs = other.grid_->views();
        for (size_t view = 0; view < std::min(grid_->views().size(), theirs.size()); ++view)
            theirs[view]->setViewport(grid_->views()[view]->viewport());
        if (grid_->isMaximised() != other.grid_->isMaximised() && grid_->activeView()->index() < theirs.size())
            other.grid_->maximise(grid_->isMaximised() ? std::optional(grid_->activeView()->index()) : std::nullopt);
    });
    connect(prediction_, &PredictionPanel::viewportChanged, other.prediction_, &PredictionPanel::setViewport);
    connect(prediction_, &PredictionPanel::viewChosen, other.prediction_, &PredictionPanel::turnToView);
    connect(prediction_, &PredictionPanel::headChosen, &other,
            [this, &other] { other.prediction_->showHead(prediction_->head()); });
    connect(&links_, &PlaceLinks::pointed, &other, [this, &other, isLinked] {
        if (isLinked())
            other.links_.mirror(links_);
    });
}

} // namespace blindspot
