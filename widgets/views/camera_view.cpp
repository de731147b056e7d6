#include "widgets/views/camera_view.h"

#include "jobs/wording/run_text.h"
#include "widgets/common/chips.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"
#include "widgets/prediction/ground_overlay.h"
#include "widgets/prediction/prediction_drawing.h"
#include "widgets/views/view_marks.h"

#include <QCheckBox>
#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

namespace blindspot {

CameraView::CameraView(const Frame &frame, size_t index, const QString &key, SelectionTools &tools, QWidget *parent)
    : QWidget(parent), index_(index), imageSize_(toQt(frame.sizeOf(index))), tools_(tools), key_(key),
      toggle_(new QCheckBox(this)) {
    const QString camera = toQt(frame.cameras[index]);
    setObjectName(camera);
    setAccessibleName(camera);
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
    QPalette onImage;
    onImage.setColor(QPalette::WindowText, Qt::white);
    onImage.setColor(QPalette::Text, Qt::white);
    onImage.setColor(QPalette::Base, QColor(40, 44, 50));
    toggle_->setPalette(onImage);
    toggle_->setAccessibleName(tr("Select %1").arg(camera));
    toggle_->setToolTip(key.isEmpty() ? tr("Select the whole view") : tr("Select the whole view (%1)").arg(key));
    toggle_->setCursor(Qt::ArrowCursor);
    toggle_->setFocusPolicy(Qt::NoFocus);
    toggle_->move(7, 5);
    connect(toggle_, &QCheckBox::clicked, this, &CameraView::toggled);
    showContent({.main = {.pixels = frame.pixels}});
}

void CameraView::showContent(const LayerContent &content) {
    bool hasChanged = left_.has_value() != content.left.has_value();
    const auto take = [&](Side &side, const Picture &picture) {
        const bool isNewPicture = side.renderer.setPicture(picture, index_, imageSize_);
        hasChanged = hasChanged || isNewPicture || side.label != picture.label || side.absence != picture.absence ||
                     pictureOf(side.prediction) != pictureOf(picture.prediction) || side.boxes != picture.boxes;
        if (pictureOf(std::exchange(side.ground, picture.ground)) != pictureOf(picture.ground)) {
            side.groundImage = {};
            hasChanged = true;
        }
        side.boxes = picture.boxes;
        side.prediction = picture.prediction;
        side.label = picture.label;
        side.absence = picture.absence;
    };
    if (!content.left)
        left_.reset();
    else
        take(left_ ? *left_ : left_.emplace(main_), *content.left);
    take(main_, content.main);
    card_ = content.card;
    calibration_ = content.calibration;
    const auto share = content.gradientShares.empty() ? std::nullopt : std::optional(content.gradientShares[index_]);
    gradientShare_ = share;
    if (const QString spoken = share ? shareText(*share) : main_.absence; spoken != accessibleDescription()) {
        setAccessibleDescription(spoken);
        hasChanged = true;
    }
    if (hasChanged)
        update();
}

void CameraView::showReach(const QList<QRect> &reach) {
    if (std::exchange(reach_, reach) != reach)
        update();
}

void CameraView::showMarks(const std::vector<PlaceMark> &marks) {
    std::vector<PlaceMark> own = marks;
    std::erase_if(own, [this](const PlaceMark &mark) {
        return std::ranges::count(mark.place.sightings, index_, &Sighting::view) == 0;
    });
    if (std::exchange(marks_, own) != own)
        update();
}

void CameraView::showPatches(const std::vector<PatchSighting> &sightings) {
    patches_ = sightings;
    std::erase_if(patches_, [this](const PatchSighting &sighting) { return sighting.view != index_; });
    update();
}

void CameraView::setSelectable(bool isSelectable) { toggle_->setVisible(isSelectable); }

void CameraView::showSelection(const DrawnSelection &selection, bool isDrawn) {
    const double share = selection.share(index_);
    const Array<uint8_t> mask = isDrawn ? selection.mask(index_) : Array<uint8_t>();
    toggle_->setCheckState(share == 1 ? Qt::Checked : (share == 0 ? Qt::Unchecked : Qt::PartiallyChecked));
    isFramed_ = isDrawn && share == 1 && !toggle_->isHidden();
    if (left_)
        left_->renderer.setMask(mask, share);
    if (main_.renderer.setMask(mask, share))
        update();
}

void CameraView::setWipe(double position) {
    wipe_ = position;
    update();
}

void CameraView::setViewport(const Viewport &viewport) {
    if (std::exchange(viewport_, viewport) != viewport)
        update();
}

void CameraView::zoomTo(double scale, QPointF fixed) {
    Q_EMIT viewportWanted(Viewport::placing(imageTransform().inverted().map(fixed), fixed, scale, imageSize_, size()));
}

void CameraView::panTo(QPointF imagePoint, QPointF viewPoint) {
    Q_EMIT viewportWanted(Viewport::placing(imagePoint, viewPoint, scale(), imageSize_, size()));
}

BoxDrawing CameraView::boxesOn(const Side &side, const QRectF &part) const {
    return BoxDrawing::inView(tools_.areObjectsDrawn() ? side.boxes : side.boxes.withoutTruth(), calibration_, index_,
                              imageTransform(), part & imageTransform().mapRect(QRectF({}, imageSize_)));
}

void CameraView::paintSide(QPainter &painter, Side &side, const QRectF &part) {
    const double ratio = devicePixelRatio();
    const QImage &image = side.renderer.render(imageTransform() * QTransform::fromScale(ratio, ratio), size() * ratio);
    painter.save();
    painter.setClipRect(part);
    painter.drawImage(rect(), image);
    if (side.ground.hasPicture()) {
        if (side.groundImage.isNull())
            side.groundImage = groundImage(side.ground, card_, calibration_, index_, imageSize_);
        painter.setOpacity(0.55);
        painter.drawImage(imageTransform().mapRect(QRectF({}, imageSize_)), side.groundImage);
        painter.setOpacity(1);
    }
    if (isPerView(side.prediction, card_))
        drawOverView(painter, side.prediction, card_, index_, imageTransform(), imageSize_, part);
    boxesOn(side, part).paint(painter);
    drawNoPictureText(painter, part, Qt::AlignVCenter, side.absence);
    painter.restore();
}

/// In a small view the camera's name would hide much of the image.
void CameraView::resizeEvent(QResizeEvent * /*event*/) {
    const bool hasRoom =
        fontMetrics().horizontalAdvance(objectName()) + 60 < width() && height() > 6 * fontMetrics().height();
    toggle_->setText((hasRoom ? key_ + "  " + objectName() : key_).trimmed().replace('&', "&&"));
    toggle_->adjustSize();
}

void CameraView::paintEvent(QPaintEvent * /*event*/) {
    QPainter painter(this);
    const double divide = left_ ? wipeX() : 0;
    paintSide(painter, main_, QRectF(divide, 0, width() - divide, height()));
    if (left_)
        paintSide(painter, *left_, QRectF(0, 0, divide, height()));
    drawPixelGrid(painter, imageTransform(), rect());
    drawReach(painter, imageTransform(), reach_);
    painter.setRenderHint(QPainter::Antialiasing);
    if (isFramed_) {
        painter.setPen(QPen(colours::Selection, 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
        painter.drawRect(rect().adjusted(1, 1, -1, -1));
    }
    if (left_)
        drawWipe(painter, rect(), divide, left_->label, main_.label);
    if (gradientShare_)
        drawShareBar(painter, rect().adjusted(0, 0, 0, left_ ? -fontMetrics().height() - 6 : 0), *gradientShare_);
    // A 3D detector's true boxes take the place of the data set's, and as its own boxes, stay off heatmaps.
    const bool isWithoutBoxes = !main_.boxes.head.isBoxes3d();
    tools_.paint(painter, index_, imageTransform(),
                 main_.boxes.hasTruth() ||
                     (isWithoutBoxes && std::ranges::any_of(card_.heads(), &OutputCard::isBoxes3d)));
    for (const PatchSighting &patch : patches_)
        drawPatchPlace(painter, imageTransform(), patch);
    drawMarksInView(painter, marks_, index_, imageTransform(), rect());
    if (toggle_->isHidden())
        drawCaption(painter, {}, toQt(shortCameraName(objectName().toStdString())));
    else
        drawChip(painter, toggle_->geometry().adjusted(-3, -1, 2, 1));
    if (hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange))
        drawFocusFrame(painter, rect());
}

SelectionTools::Pointer CameraView::pointerOf(const QSinglePointEvent &event) const {
    // A position names the corner of a screen pixel, and what is drawn there is what lies under its centre.
    const QPointF centre = event.position() + QPointF(0.5, 0.5) / devicePixelRatio();
    return {index_, imageTransform().inverted().map(centre), scale(), event.modifiers()};
}

bool CameraView::isOnWipe(QPointF point) const { return left_ && std::abs(point.x() - wipeX()) <= 6; }

bool CameraView::event(QEvent *event) {
    if (event->type() == QEvent::ShortcutOverride && tools_.isBusy() &&
        static_cast<QKeyEvent *>(event)->key() == Qt::Key_Escape) {
        event->accept(); // It ends the drawing, not the run.
        return true;
    }
    if (event->type() == QEvent::ToolTip) {
        const auto *help = static_cast<QHelpEvent *>(event);
        const QString text = boxesOn(left_ && help->x() < wipeX() ? *left_ : main_, rect()).textAt(help->pos());
        QToolTip::showText(help->globalPos(), text.isEmpty() ? text : plainToolTip(text), this);
        return true;
    }
    if (event->type() == QEvent::FocusIn)
        Q_EMIT activated();
    if (event->type() == QEvent::Leave) {
        tools_.leave();
        Q_EMIT pointedAt({});
    }
    return QWidget::event(event);
}

void CameraView::mousePressEvent(QMouseEvent *event) {
    if (drag_ != Drag::None)
        return;
    Q_EMIT activated();
    grabbedPixel_ = imageTransform().inverted().map(event->position());
    pressedAt_ = event->position();
    if (event->button() == Qt::RightButton)
        Q_EMIT clickedAt({qFloor(grabbedPixel_.x()), qFloor(grabbedPixel_.y())});
    if (event->button() == Qt::RightButton)
        tools_.pickAt(index_, pointerOf(*event).point);
    else if (event->button() != Qt::LeftButton || event->modifiers().testFlag(Qt::ShiftModifier))
        drag_ = Drag::Pan;
    else if (isOnWipe(event->position()))
        drag_ = Drag::Wipe;
    else
        drag_ = tools_.press(pointerOf(*event)) ? Drag::Tool : Drag::Pan;
}

void CameraView::mouseMoveEvent(QMouseEvent *event) {
    if (drag_ == Drag::Pan)
        panTo(grabbedPixel_, event->position());
    else if (drag_ == Drag::Wipe)
        Q_EMIT wipeWanted(std::clamp(event->position().x() / width(), 0.0, 1.0));
    const SelectionTools::Pointer pointer = pointerOf(*event);
    tools_.move(pointer);
    if (drag_ == Drag::Pan)
        setCursor(Qt::ClosedHandCursor);
    else if (drag_ == Drag::None)
        setCursor(isOnWipe(event->position()) ? Qt::SplitHCursor : tools_.cursorAt(pointer));
    const QPoint pixel(qFloor(pointer.point.x()), qFloor(pointer.point.y()));
    Q_EMIT pointedAt(QRect({}, imageSize_).contains(pixel) ? std::optional(pixel) : std::nullopt);
}

void CameraView::mouseReleaseEvent(QMouseEvent *event) {
    if (event->button() != Qt::RightButton && std::exchange(drag_, Drag::None) == Drag::Tool)
        tools_.release(pointerOf(*event));
    if (event->button() == Qt::LeftButton && QLineF(pressedAt_, event->position()).length() < 3 &&
        (tools_.tool() == Tool::Move || tools_.tool() == Tool::Rectangle))
        Q_EMIT clickedAt({qFloor(grabbedPixel_.x()), qFloor(grabbedPixel_.y())});
}

void CameraView::mouseDoubleClickEvent(QMouseEvent *event) {
    const Tool tool = tools_.tool();
    if (event->button() != Qt::LeftButton || tool == Tool::Brush || tool == Tool::Eraser || tool == Tool::Object)
        mousePressEvent(event);
    else if (tool == Tool::Polygon)
        tools_.closePolygon();
    else
        Q_EMIT doubleClicked();
}

void CameraView::wheelEvent(QWheelEvent *event) {
    Q_EMIT activated();
    zoomTo(scale() * std::pow(2, event->angleDelta().y() / 360.0), event->position());
}

void CameraView::keyPressEvent(QKeyEvent *event) {
    const QPoint direction = directionOfKey(event->key()) * (event->modifiers().testFlag(Qt::ShiftModifier) ? 10 : 1);
    if (event->key() == Qt::Key_Escape && tools_.isBusy())
        tools_.abandon();
    else if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)
        tools_.closePolygon();
    else if (event->key() == Qt::Key_Backspace)
        tools_.removeLastCorner();
    else if (event->key() == Qt::Key_Space)
        Q_EMIT toggled();
    else if (direction.isNull())
        QWidget::keyPressEvent(event);
    else if (tools_.hasPicked(index_))
        tools_.nudgePicked(direction);
    else
        panTo(imageTransform().inverted().map(QPointF(direction * 24)), {});
}

} // namespace blindspot
