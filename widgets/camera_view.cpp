#include "widgets/camera_view.h"

#include "widgets/theme.h"

#include <QApplication>
#include <QCheckBox>
#include <QMouseEvent>
#include <QPainter>

namespace blindspot {
namespace {

/// Shares the array's memory.
QImage imageOf(const Array<uint8_t> &array, QImage::Format format) {
    const Shape &shape = array.shape();
    return {array.data(), static_cast<int>(shape[1]), static_cast<int>(shape[0]), elementCount(shape) / shape[0],
            format};
}

} // namespace

CameraView::CameraView(const QString &camera, QWidget *parent)
    : QWidget(parent), toggle_(new QCheckBox(QString(camera).replace('&', "&&"), this)) {
    setObjectName(camera);
    setAccessibleName(camera);
    QPalette onImage = toggle_->palette();
    onImage.setColor(QPalette::WindowText, Qt::white);
    toggle_->setPalette(onImage);
    toggle_->setCursor(Qt::ArrowCursor);
    toggle_->adjustSize();
    toggle_->move(9, 7);
    connect(toggle_, &QCheckBox::clicked, this, [this] { Q_EMIT wholeViewChosen(!isWhole_ && regions_.isEmpty()); });
    setEditable(true);
}

void CameraView::setImage(const Array<uint8_t> &pixels) {
    if (pixels.data() == pixels_.data())
        return;
    pixels_ = pixels;
    scaled_ = {};
    update();
}

void CameraView::setHeatmap(const Array<uint8_t> &levels, int cellPixels) {
    if (levels.data() == levels_.data())
        return;
    levels_ = levels;
    cellPixels_ = cellPixels;
    update();
}

void CameraView::setSelection(bool isWhole, const QList<QRect> &regions) {
    isWhole_ = isWhole;
    regions_ = regions;
    toggle_->setCheckState(isWhole ? Qt::Checked : (regions.isEmpty() ? Qt::Unchecked : Qt::PartiallyChecked));
    update();
}

void CameraView::setEditable(bool isEditable) {
    toggle_->setEnabled(isEditable);
    setCursor(isEditable ? Qt::CrossCursor : Qt::ArrowCursor);
    if (!isEditable)
        drag_.reset();
}

QSize CameraView::imageSize() const {
    return {static_cast<int>(pixels_.shape().at(1)), static_cast<int>(pixels_.shape().at(0))};
}

QTransform CameraView::imageTransform() const {
    return QTransform::fromScale(static_cast<double>(width()) / imageSize().width(),
                                 static_cast<double>(height()) / imageSize().height());
}

QRect CameraView::regionOf(const Drag &drag) const {
    const QRectF dragged = imageTransform().inverted().mapRect(QRectF(drag.from, drag.to).normalized());
    return dragged.toAlignedRect().intersected({{}, imageSize()});
}

void CameraView::paintEvent(QPaintEvent * /*event*/) {
    QPainter painter(this);
    paintImage(painter);
    paintSelection(painter);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(QColor(0, 0, 0, 170));
    painter.drawRoundedRect(toggle_->geometry().adjusted(-4, -2, 2, 2), 4, 4);
}

void CameraView::paintImage(QPainter &painter) {
    const QSize deviceSize = size() * devicePixelRatio();
    if (scaled_.size() != deviceSize) {
        const QImage image = imageOf(pixels_, QImage::Format_RGB888);
        scaled_ = QPixmap::fromImage(image.scaled(deviceSize, Qt::IgnoreAspectRatio, Qt::SmoothTransformation));
    }
    painter.drawPixmap(rect(), scaled_);
    if (levels_.empty())
        return;
    QImage heat = imageOf(levels_, QImage::Format_Indexed8);
    QList<QRgb> colours = heatColours();
    for (int level = 0; QRgb &colour : colours) // The scene shows through where there is little to see.
        colour = qRgba(qRed(colour), qGreen(colour), qBlue(colour), std::min(125 + level++, 240));
    heat.setColorTable(colours);
    painter.save();
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    painter.drawImage(imageTransform().mapRect(QRectF({}, QSizeF(heat.size()) * cellPixels_)), heat);
    painter.restore();
}

void CameraView::paintSelection(QPainter &painter) const {
    QList<QRect> outlines;
    for (const QRect &region : drag_ ? regions_ + QList{regionOf(*drag_)} : regions_)
        outlines.append(imageTransform().mapRect(region));
    if (isWhole_)
        outlines.append(rect());

    QRegion unselected(rect());
    for (const QRect &outline : outlines)
        unselected -= outline;
    for (const QRect &part : unselected)
        painter.fillRect(part, QColor(0, 0, 0, levels_.empty() ? 120 : 40));
    painter.setPen(QPen(colours::Selection, 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
    for (const QRect &outline : outlines) {
        if (!outline.isEmpty())
            painter.drawRect(outline.adjusted(1, 1, -1, -1));
    }
}

void CameraView::mousePressEvent(QMouseEvent *event) {
    if (!toggle_->isEnabled())
        return;
    if (event->button() == Qt::LeftButton) {
        drag_ = Drag{event->position(), event->position()};
    } else if (event->button() == Qt::RightButton) {
        const QPointF pixel = imageTransform().inverted().map(event->position());
        for (qsizetype index = regions_.size(); index-- > 0;) {
            if (const QRect region = regions_.at(index); QRectF(region).contains(pixel)) {
                Q_EMIT regionRemoved(region);
                return;
            }
        }
    }
}

void CameraView::mouseMoveEvent(QMouseEvent *event) {
    if (drag_) {
        drag_->to = event->position();
        update();
    }
}

void CameraView::mouseReleaseEvent(QMouseEvent *event) {
    if (!drag_ || event->button() != Qt::LeftButton)
        return;
    const Drag drag{drag_->from, event->position()};
    drag_.reset();
    update();
    if ((drag.to - drag.from).manhattanLength() >= QApplication::startDragDistance() / 2.0) {
        if (!regionOf(drag).isEmpty())
            Q_EMIT regionDrawn(regionOf(drag));
    } else if (regions_.isEmpty()) { // A stray click must not throw rectangles away.
        Q_EMIT wholeViewChosen(!isWhole_);
    }
}

} // namespace blindspot
