#include "widgets/views/camera_grid.h"

#include "widgets/common/labels.h"
#include "widgets/views/rig_layout.h"

#include <cmath>

namespace blindspot {

CameraGrid::CameraGrid(SelectionDocument &document, DrawnSelection &drawn, SelectionTools &tools)
    : document_(document), drawn_(drawn), tools_(tools) {
    setAccessibleName(tr("Camera views"));
    setMinimumSize(240, 110);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    connect(&drawn, &DrawnSelection::changed, this, [this] {
        if (drawn_.isOfRun()) // Its handles would lie over another selection.
            tools_.letGo();
        showSelection();
    });
    connect(&tools, &SelectionTools::changed, this, [this](size_t view) {
        if (tools_.isBusy() || (tools_.hasPicked() && drawn_.isOfRun()))
            drawn_.chooseNext();
        if (view < views_.size())
            views_[view]->update();
    });
}

void CameraGrid::setFrame(const Frame &frame) {
    const bool isSameRig = frame.hasRigOf(frame_);
    frame_ = frame;
    tools_.setFrame(frame);
    if (isSameRig)
        return;
    active_ = nullptr;
    qDeleteAll(std::exchange(views_, {}));
    views_.resize(frame.cameras.size());
    // Made in reading order, which is then the order of tabbing.
    for (size_t place = 0; const size_t index : readingOrder(frame.cameras))
        views_[index] = addView(index, place++);
    active_ = views_.front();
    isMaximised_ = false;
    showSelection();
    placeViews();
}

CameraView *CameraGrid::addView(size_t index, size_t place) {
    auto *view =
        new CameraView(frame_, index, place < 10 ? QString::number((place + 1) % 10) : QString(), tools_, this);
    view->setWipe(wipe_);
    view->setSelectable(isSelectable_);
    connect(view, &CameraView::toggled, this, [this, index] { toggle(index); });
    connect(view, &CameraView::doubleClicked, this, [this] { setMaximised(!isMaximised_); });
    connect(view, &CameraView::wipeWanted, this, &CameraGrid::setWipe);
    connect(view, &CameraView::pointedAt, this,
            [this, index](std::optional<QPoint> pixel) { Q_EMIT pointedAt(index, pixel); });
    connect(view, &CameraView::clickedAt, this, [this, index](QPoint pixel) { Q_EMIT clickedAt(index, pixel); });
    connect(view, &CameraView::activated, this, [this, view] {
        active_ = view;
        Q_EMIT viewportChanged();
    });
    connect(view, &CameraView::viewportWanted, this, [this, view](const Viewport &viewport) {
        for (CameraView *moved : isLinked_ ? views_ : std::vector{view})
            moved->setViewport(viewport);
        Q_EMIT viewportChanged();
    });
    return view;
}

void CameraGrid::showContent(const LayerContent &content) {
    for (CameraView *view : views_)
        view->showContent(content);
}

void CameraGrid::showSelection() {
    if (document_.viewCount() != views_.size()) // The new rig's frame is about to come.
        return;
    for (CameraView *view : views_)
        view->showSelection(drawn_, isSelectionDrawn_);
}

void CameraGrid::setSelectionDrawn(bool isDrawn) {
    isSelectionDrawn_ = isDrawn;
    showSelection();
}

void CameraGrid::showReach(const std::vector<Region> &reach) {
    for (CameraView *view : views_) {
        QList<QRect> own;
        for (const Region &region : reach) {
            if (region.camera == frame_.cameras[view->index()])
                own += QRect(region.x, region.y, region.width, region.height);
        }
        view->showReach(own);
    }
}

void CameraGrid::showMarks(const std::vector<PlaceMark> &marks) {
    for (CameraView *view : views_)
        view->showMarks(marks);
}

void CameraGrid::zoomOnto(const Whereabouts &place) {
    constexpr double Surroundings = 2.5;
    setViewport({});
    for (const auto &[index, area] : place.sightings) {
        if (index >= views_.size())
            continue;
        const QSizeF room = views_[index]->size();
        const double scale = std::min({room.width() / area[2], room.height() / area[3], 20.0}) / Surroundings;
        views_[index]->setViewport(Viewport::placing({area[0] + area[2] / 2, area[1] + area[3] / 2},
                                                     QRectF({}, room).center(), scale, toQt(frame_.sizeOf(index)),
                                                     room));
    }
    Q_EMIT viewportChanged();
}

void CameraGrid::setViewport(const Viewport &viewport) {
    for (CameraView *view : views_)
        view->setViewport(viewport);
}

void CameraGrid::setWipe(double position) {
    wipe_ = position;
    for (CameraView *view : views_)
        view->setWipe(position);
    Q_EMIT wipeMoved(position);
}

void CameraGrid::toggleView(size_t place) {
    if (place < views_.size())
        toggle(readingOrder(frame_.cameras)[place]);
}

/// From what its box shows, which may be the shown run's.
void CameraGrid::toggle(size_t index) {
    if (!isSelectable_)
        return;
    if ((drawn_.share(index) > 0) == (document_.share(index) > 0))
        document_.toggleView(index);
    else
        drawn_.chooseNext();
}

void CameraGrid::setLinked(bool isLinked) {
    isLinked_ = isLinked;
    for (CameraView *view : views_)
        view->setViewport((isLinked ? active_ : view)->viewport());
}

void CameraGrid::setMaximised(bool isMaximised) {
    isMaximised_ = isMaximised && active_ != nullptr;
    placeViews();
}

void CameraGrid::maximise(std::optional<size_t> view) {
    active_ = view ? views_.at(*view) : active_;
    setMaximised(view.has_value());
}

void CameraGrid::zoomStep(bool isIn) {
    if (active_ == nullptr)
        return;
    const double exponent = std::log2(active_->scale());
    zoomTo(std::exp2(isIn ? std::floor(exponent + 1.01) : std::ceil(exponent - 1.01)));
}

void CameraGrid::zoomTo(double scale) {
    if (active_ != nullptr)
        active_->zoomTo(scale, QRectF(active_->rect()).center());
}

void CameraGrid::fitAll() {
    setViewport({});
    Q_EMIT viewportChanged();
}

void CameraGrid::resizeEvent(QResizeEvent * /*event*/) { placeViews(); }

void CameraGrid::paintEvent(QPaintEvent * /*event*/) {
    if (views_.empty())
        drawEmptyState(*this,
                       tr("Drop a model, a scene, an image or a project here,\nor open one from the File menu."));
}

void CameraGrid::placeViews() {
    if (!views_.empty()) {
        const std::vector<Extent> &sizes = frame_.viewSizes;
        const Extent commonest =
            sizes.empty() ? frame_.sizeOf(0)
                          : std::ranges::max(sizes, {}, [&](Extent of) { return std::ranges::count(sizes, of); });
        const std::vector<QRect> tiles = layOutRig(frame_.cameras, toQt(commonest), size());
        const CameraView *alone = isMaximised_ ? active_ : nullptr; // Hiding a view can move the focus.
        for (CameraView *view : views_) {
            view->setGeometry(view == alone ? rect() : tiles[view->index()]);
            view->setVisible(alone == nullptr || view == alone);
        }
        if (alone != nullptr)
            active_ = views_[alone->index()];
    }
    update();
    Q_EMIT viewportChanged();
}

} // namespace blindspot
