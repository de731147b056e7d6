#include "widgets/camera_grid.h"

#include "widgets/camera_view.h"

#include <QPainter>

#include <algorithm>
#include <cmath>

namespace blindspot {
namespace {

constexpr int Gap = 6;
constexpr std::array<std::string_view, 6> AroundTheCar{"CAM_FRONT_LEFT", "CAM_FRONT", "CAM_FRONT_RIGHT",
                                                       "CAM_BACK_LEFT",  "CAM_BACK",  "CAM_BACK_RIGHT"};

/// Where a view goes, counting along the rows. Other rigs keep their own order.
int placeOf(const std::vector<std::string> &cameras, size_t view) {
    if (!std::ranges::is_permutation(cameras, AroundTheCar))
        return static_cast<int>(view);
    return static_cast<int>(std::ranges::find(AroundTheCar, cameras[view]) - AroundTheCar.begin());
}

Region toRegion(const std::string &camera, const QRect &rectangle) {
    return {camera, rectangle.x(), rectangle.y(), rectangle.width(), rectangle.height()};
}

} // namespace

CameraGrid::CameraGrid() {
    setMinimumSize(480, 200);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

bool CameraGrid::setFrame(const Frame &frame) {
    const bool isSameRig = frame.cameras == frame_.cameras && frame.pixels.shape() == frame_.pixels.shape();
    frame_ = frame;
    if (!isSameRig) {
        qDeleteAll(views_);
        views_.clear();
        for (const std::string &camera : frame.cameras)
            views_.push_back(addView(camera));
    }
    showContent({});
    placeViews();
    if (!isSameRig)
        setSelection({});
    return isSameRig;
}

CameraView *CameraGrid::addView(const std::string &camera) {
    auto *view = new CameraView(QString::fromStdString(camera), this);
    connect(view, &CameraView::wholeViewChosen, this, [this, camera](bool isSelected) {
        Selection changed = selection_;
        std::erase(changed.views, camera);
        std::erase_if(changed.regions, [&](const Region &region) { return region.camera == camera; });
        if (isSelected)
            changed.views.push_back(camera);
        setSelection(changed);
    });
    connect(view, &CameraView::regionDrawn, this, [this, camera](const QRect &rectangle) {
        Selection changed = selection_;
        std::erase(changed.views, camera); // Inside a whole view, a rectangle would add nothing.
        changed.regions.push_back(toRegion(camera, rectangle));
        setSelection(changed);
    });
    connect(view, &CameraView::regionRemoved, this, [this, camera](const QRect &rectangle) {
        Selection changed = selection_;
        std::erase(changed.regions, toRegion(camera, rectangle));
        setSelection(changed);
    });
    return view;
}

void CameraGrid::showContent(const LayerContent &content) {
    const Heatmap &heatmap = content.heatmap;
    for (size_t index = 0; index < views_.size(); ++index) {
        views_[index]->setImage((content.pixels.empty() ? frame_.pixels : content.pixels).slice(index));
        views_[index]->setHeatmap(heatmap.levels.empty() ? heatmap.levels : heatmap.levels.slice(index),
                                  heatmap.cellPixels);
    }
}

void CameraGrid::setSelection(const Selection &selection) {
    selection_ = selection;
    for (size_t index = 0; index < views_.size(); ++index) {
        QList<QRect> rectangles;
        for (const Region &region : selection_.regions) {
            if (region.camera == frame_.cameras[index])
                rectangles.append({region.x, region.y, region.width, region.height});
        }
        views_[index]->setSelection(selection_.hasWholeView(frame_.cameras[index]), rectangles);
    }
    Q_EMIT selectionChanged();
}

void CameraGrid::setEditable(bool isEditable) {
    for (CameraView *view : views_)
        view->setEditable(isEditable);
}

void CameraGrid::resizeEvent(QResizeEvent * /*event*/) { placeViews(); }

void CameraGrid::paintEvent(QPaintEvent * /*event*/) {
    if (!views_.empty())
        return;
    QPainter painter(this);
    painter.fillRect(rect(), palette().base());
    painter.setPen(palette().placeholderText().color());
    painter.drawText(rect(), Qt::AlignCenter, tr("Open a model and a scene, or the demo, from the File menu."));
}

void CameraGrid::placeViews() {
    if (views_.empty())
        return;
    const int count = static_cast<int>(views_.size());
    const int columns = count <= 3 ? count : static_cast<int>(std::ceil(std::sqrt(count)));
    const int rows = (count + columns - 1) / columns;
    const QSize room((width() + Gap) / columns - Gap, (height() + Gap) / rows - Gap);
    const QSize tile = QSize(frame_.width(), frame_.height()).scaled(room, Qt::KeepAspectRatio).expandedTo({1, 1});
    const QSize pitch = tile + QSize(Gap, Gap);
    const QPoint origin((width() + Gap - columns * pitch.width()) / 2, (height() + Gap - rows * pitch.height()) / 2);
    for (size_t index = 0; index < views_.size(); ++index) {
        const int place = placeOf(frame_.cameras, index);
        views_[index]->setGeometry(
            {origin + QPoint(place % columns * pitch.width(), place / columns * pitch.height()), tile});
        views_[index]->show();
    }
    update();
}

} // namespace blindspot
