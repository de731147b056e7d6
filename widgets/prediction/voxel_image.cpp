#include "widgets/prediction/voxel_image.h"

#include "widgets/common/colour_maps.h"
#include "widgets/prediction/class_maps.h"

#include <QHash>
#include <QPainter>
#include <QVector3D>
#include <QtMath>

namespace blindspot {
namespace {

/// Without perspective every cube looks the same, so one is drawn, and stamped.
struct Stamp {
    struct Dot {
        int x;
        int y;
        uint32_t light; ///< Out of 256.
    };
    std::vector<Dot> dots;
    int reach = 0;
};

/// `across` and `down` take a point to the screen.
Stamp cubeStamp(const QVector3D &across, const QVector3D &down, const QVector3D &towards, float height) {
    const QVector3D half(0.5F, 0.5F, height / 2);
    Stamp stamp{.reach = qCeil(across.length() * half.length()) + 1};
    QImage faces(2 * stamp.reach + 1, 2 * stamp.reach + 1, QImage::Format_RGB32);
    faces.fill(Qt::black);
    QPainter painter(&faces);
    painter.translate(stamp.reach + 0.5, stamp.reach + 0.5);
    for (int axis = 0; const int light : {150, 195, 255}) {
        QPolygonF face;
        for (const auto &[one, other] : {std::pair(-1.0F, -1.0F), {1.0F, -1.0F}, {1.0F, 1.0F}, {-1.0F, 1.0F}}) {
            QVector3D corner;
            corner[axis] = std::copysign(1.0F, towards[axis]);
            corner[(axis + 1) % 3] = one;
            corner[(axis + 2) % 3] = other;
            face += QPointF(QVector3D::dotProduct(corner * half, across), QVector3D::dotProduct(corner * half, down));
        }
        painter.setPen(QPen(QColor(light, light, light), 0)); // So that no gaps open between cubes.
        painter.setBrush(painter.pen().color());
        painter.drawPolygon(face);
        ++axis;
    }
    for (int y = 0; y < faces.height(); ++y) {
        for (int x = 0; x < faces.width(); ++x) {
            if (const int light = qRed(faces.pixel(x, y)); light > 0)
                stamp.dots.push_back({x - stamp.reach, y - stamp.reach, static_cast<uint32_t>(light)});
        }
    }
    return stamp;
}

} // namespace

VoxelSurface::VoxelSurface(const Prediction &prediction, size_t map, const OutputCard &card, int emptyClass,
                           const Prediction *before) {
    const Array<int32_t> now = prediction.classes.slice(map);
    const Array<int32_t> was = before != nullptr ? before->classes.slice(map) : now;
    const int64_t rows = now.shape().at(0);
    const int64_t columns = now.shape().at(1);
    const int64_t heights = elementCount(now.shape()) / (rows * columns);
    columns_ = static_cast<double>(columns);
    if (card.grid) {
        const auto [back, right, up] = card.grid->facingUp();
        height_ = std::clamp(card.grid->span(up.index) / static_cast<double>(heights) * columns_ /
                                 card.grid->span(right.index),
                             0.1, 10.0);
    }
    const auto isEmpty = [&](int32_t label) { return label == emptyClass || label == NoClass; };
    const auto isOpen = [&](int64_t at) { return isEmpty(now.data()[at]) && isEmpty(was.data()[at]); };
    QHash<int, QRgb> colours;
    for (int64_t at = 0; at < rows * columns * heights; ++at) {
        if (isOpen(at))
            continue;
        const int64_t height = at % heights;
        const int64_t column = at / heights % columns;
        const int64_t row = at / heights / columns;
        const bool isAtEdge =
            height + 1 == heights || column == 0 || column + 1 == columns || row == 0 || row + 1 == rows;
        if (!isAtEdge &&
            std::ranges::none_of(
                std::array{at + 1, at - heights, at + heights, at - heights * columns, at + heights * columns}, isOpen))
            continue;
        const int32_t label = isEmpty(was.data()[at]) ? now.data()[at] : was.data()[at];
        QRgb &colour = colours[label];
        colour = colour != 0 ? colour : classColour(card, label).rgb();
        const int grey = 40 + qGray(colour) / 6;
        voxels_.push_back({static_cast<float>(column) - static_cast<float>(columns - 1) / 2,
                           static_cast<float>(row) - static_cast<float>(rows - 1) / 2,
                           static_cast<float>(static_cast<double>(height) * height_),
                           before != nullptr && was.data()[at] == now.data()[at] ? qRgb(grey, grey, grey) : colour});
    }
}

QImage VoxelSurface::image(const Orbit &orbit, const QRectF &place, QSize size) const {
    constexpr double LargestCube = 120;
    const auto scale = static_cast<float>(std::min(place.width() / columns_ * 0.8, LargestCube));
    const auto turn = static_cast<float>(qDegreesToRadians(orbit.turn));
    const auto tilt = static_cast<float>(qDegreesToRadians(orbit.tilt));
    const QVector3D back(std::sin(turn), std::cos(turn), 0);
    const QVector3D across = QVector3D(back.y(), -back.x(), 0) * scale;
    const QVector3D down = (back * std::sin(tilt) - QVector3D(0, 0, std::cos(tilt))) * scale;
    const QVector3D towards = back * std::cos(tilt) + QVector3D(0, 0, std::sin(tilt));
    const Stamp stamp = cubeStamp(across, down, towards, static_cast<float>(height_));

    QImage image(size, QImage::Format_RGB32);
    image.fill(classColour({}, NoClass));
    auto *pixels = reinterpret_cast<QRgb *>(image.bits());
    std::vector<float> nearness(static_cast<size_t>(size.width()) * static_cast<size_t>(size.height()), -HUGE_VALF);
    const QRect all = image.rect();
    const QRect reached = all.adjusted(-stamp.reach, -stamp.reach, stamp.reach, stamp.reach);
    for (const Voxel &voxel : voxels_) {
        const QVector3D point(voxel.right, voxel.back, voxel.up);
        const QPoint centre =
            (place.center() + QPointF(QVector3D::dotProduct(point, across), QVector3D::dotProduct(point, down)))
                .toPoint();
        if (!reached.contains(centre))
            continue;
        const float own = QVector3D::dotProduct(point, towards);
        for (const auto &[right, below, light] : stamp.dots) {
            const int x = centre.x() + right;
            const int y = centre.y() + below;
            const int64_t at = int64_t{y} * size.width() + x;
            if (x < 0 || y < 0 || x >= size.width() || y >= size.height() || nearness[static_cast<size_t>(at)] >= own)
                continue;
            nearness[static_cast<size_t>(at)] = own;
            pixels[at] = darkened(voxel.colour, light);
        }
    }
    return image;
}

} // namespace blindspot
