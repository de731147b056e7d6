#include "window/views_pane.h"

#include "jobs/options/settings.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/panels/timeline.h"
#include "widgets/prediction/class_maps.h"
#include "widgets/prediction/ground_overlay.h"
#include "widgets/views/camera_grid.h"
#include "widgets/views/layer_bar.h"
#include "widgets/views/readout.h"

#include <QBoxLayout>
#include <QComboBox>

namespace blindspot {

ViewsPane::ViewsPane(SelectionDocument &selection, OpenInputs &open, RunViewer &viewer)
    : selection_(selection), open_(open), viewer_(viewer), tools_(new SelectionTools(selection_)),
      grid_(new CameraGrid(selection_, viewer_.drawnSelection(), *tools_)), layerBar_(new LayerBar),
      play_(new QAction(tr("Pla&y the steps"), this)), whoseSelection_(new QComboBox), boxLegend_(new Legend),
      middle_(new QVBoxLayout) {
    play_->setObjectName("play");
    play_->setCheckable(true);
    play_->setShortcut(Qt::Key_K);
    explain(*play_, {});
    timeline_ = new Timeline(*play_);
    describe(*whoseSelection_, "whoseSelection", tr("Whose selection and aim are drawn"),
             tr("The shown run was made with another selection or aim than the next will be."));
    whoseSelection_->addItems({QString(), tr("Next run's selection")});
    whoseSelection_->setFixedHeight(timeline_->sizeHint().height()); // The views stay where they are.
    auto *foot = new QHBoxLayout;
    foot->addWidget(timeline_, 1);
    foot->addWidget(whoseSelection_);
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(4);
    layout->addWidget(layerBar_);
    layout->addLayout(middle_, 1);
    middle_->addWidget(grid_);
    layout->addWidget(boxLegend_);
    layout->addLayout(foot);
    boxLegend_->setObjectName("boxLegend");
    boxLegend_->setLineCount(1); // The views stay where they are, whatever it lists.
    boxLegend_->hide();
    tools_->setParent(this); // After the grid, so that it outlives the views that use it.

    connect(&open_, &OpenInputs::inputsChanged, this, [this] {
        pointedPixel_.reset();
        if (open_.hasInputs())
            grid_->setFrame(open_.inputs().job.frame);
    });
    connect(&viewer_, &RunViewer::changed, this, &ViewsPane::showMoment);
    connect(&pictures_, &ResultPictures::ready, this, &ViewsPane::showMoment);
    connect(&preview_, &CorruptionPreview::ready, this, &ViewsPane::showMoment);
    connect(layerBar_, &LayerBar::lookChanged, this, &ViewsPane::showMoment);
    connect(layerBar_, &LayerBar::wipeMoved, grid_, &CameraGrid::setWipe);
    connect(grid_, &CameraGrid::wipeMoved, layerBar_, &LayerBar::showWipe);
    connect(timeline_, &Timeline::stepChosen, &viewer_, &RunViewer::setStep);
    connect(grid_, &CameraGrid::pointedAt, this, [this](size_t view, std::optional<QPoint> pixel) {
        pointedView_ = view;
        pointedPixel_ = pixel;
        showReadout();
    });
    DrawnSelection &drawn = viewer_.drawnSelection();
    connect(&drawn, &DrawnSelection::changed, this, &ViewsPane::showWhoseSelection);
    connect(whoseSelection_, &QComboBox::activated, this,
            [&drawn](int index) { index == 0 ? drawn.chooseRun() : drawn.chooseNext(); });
    showWhoseSelection();
    showMoment();
}

void ViewsPane::hold(QWidget &middle) {
    if (middle.parentWidget() != this)
        middle_->addWidget(&middle);
    holdsGrid_ = &middle == grid_;
    showMoment();
}

void ViewsPane::showWhoseSelection() {
    const DrawnSelection &drawn = viewer_.drawnSelection();
    whoseSelection_->setItemText(0, tr("%1's selection").arg(viewer_.namedMoment().name));
    whoseSelection_->setCurrentIndex(drawn.isOfRun() ? 0 : 1);
    whoseSelection_->setVisible(drawn.differs());
}

void ViewsPane::previewCorruption(const AttackSettings &next) {
    const auto drawn = [](const AttackSettings &of) {
        return of.isCorruption() ? std::tuple(of.corruption, of.severity, of.seed)
                                 : std::tuple(Corruption::None, Severity::Easy, int64_t{0});
    };
    if (drawn(std::exchange(previewed_, next)) == drawn(next))
        return;
    if (next.isCorruption())
        layerBar_->setLayer(Layer::Clean);
    showMoment();
}

/// Without the clean prediction, which is not of these pixels.
void ViewsPane::addPreview(LayerContent &content) {
    const Job &open = open_.inputs().job;
    const Array<uint8_t> pixels =
        preview_.pixels(open.frame, {previewed_.corruption, previewed_.severity}, {previewed_.seed, open.spec.frame});
    content.main = {.pixels = pixels.empty() ? open.frame.pixels : pixels,
                    .absence = pixels.empty() ? tr("Being drawn…") : QString()};
    content.note = tr("A preview of the next run's corruption: %1.").arg(toQt(amountLabel(previewed_)));
}

void ViewsPane::showMoment() {
    const Moment moment = viewer_.moment();
    timeline_->showMoment(moment);
    if (!open_.hasInputs())
        return;
    std::optional<NamedMoment> compared;
    if (const ListedRun *other = viewer_.compared())
        compared = {{&other->run, moment.stepIndex}, tr("Run %1").arg(other->id)};
    const Look look = layerBar_->look();
    LayerContent content = layerContent(look, viewer_.namedMoment(), compared, pictures_);
    if (look.layer == Layer::Clean && previewed_.isCorruption())
        addPreview(content);
    const JobSpec &spec = moment.run->job.spec;
    const bool has3dBoxes = std::ranges::any_of(spec.card.heads(), &OutputCard::isBoxes3d);
    boxLegend_->setVisible(has3dBoxes && holdsGrid_); // The prediction has its own.
    boxLegend_->setEntries(look.showsPredictions ? content.main.boxes.legend() : QList<Legend::Entry>());
    layerBar_->showContent(
        content, !(look.layer == Layer::Gradient ? moment.gradient() : moment.perturbation()).empty(),
        moment.clean() != nullptr && (has3dBoxes || headOverViews(*moment.clean(), spec.card).hasPicture()),
        moment.clean() != nullptr && !content.calibration.empty() &&
            headOnGround(*moment.clean(), spec.card).hasPicture());
    grid_->showContent(content);
    if (content.fromAbove.empty())
        Q_EMIT heatFromAbove({}, {});
    else
        Q_EMIT heatFromAbove(toQt(look.module), heatImage(content.fromAbove, look.colourMap, content.limit));
    showReadout();
}

void ViewsPane::showReadout() {
    Q_EMIT readoutChanged(pointedPixel_ ? readoutText(viewer_.moment(), pointedView_, *pointedPixel_) : QString());
}

} // namespace blindspot
