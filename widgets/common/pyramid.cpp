#include "widgets/common/pyramid.h"

#include <QPainter>
#include <opencv2/imgproc.hpp>

#include <cmath>

namespace blindspot {
namespace {

template <class Action> void withPool(Pooling pooling, const Action &action) {
    if (pooling == Pooling::Mean)
        action([](uint8_t a, uint8_t b) { return static_cast<uint8_t>((a + b + 1) / 2); });
    else if (pooling == Pooling::Largest)
        action([](uint8_t a, uint8_t b) { return std::max(a, b); });
    else
        action([](uint8_t a, uint8_t b) { return std::abs(a - 128) >= std::abs(b - 128) ? a : b; });
}

/// The first and the last of the one or two places that become one.
using Pair = std::pair<int64_t, int64_t>;

std::vector<uint8_t> pooled(const Array<uint8_t> &plane, const std::vector<Pair> &rows,
                            const std::vector<Pair> &columns, Pooling pooling) {
    const int64_t stride = plane.shape()[1];
    std::vector<uint8_t> values(rows.size() * columns.size());
    if (values.empty())
        return values;
    std::vector<uint8_t> line(static_cast<size_t>(stride));
    const int64_t first = columns.front().first;
    const int64_t end = columns.back().second + 1;
    withPool(pooling, [&](const auto &pool) {
        auto next = values.begin();
        for (const auto &[firstRow, lastRow] : rows) {
            const uint8_t *upper = plane.data() + firstRow * stride;
            std::transform(upper + first, upper + end, plane.data() + lastRow * stride + first, line.begin() + first,
                           pool);
            next = std::ranges::transform(columns, next, [&pool, cells = line.data()](const Pair &pair) {
                       return pool(cells[pair.first], cells[pair.second]);
                   }).out;
        }
    });
    return values;
}

/// The largest of each two by two, in a grey image of even size.
cv::Mat largestOfFours(const cv::Mat &image) {
    const cv::Mat rowPairs = image.reshape(1, image.rows / 2);
    const cv::Mat rows = cv::max(rowPairs.colRange(0, image.cols), rowPairs.colRange(image.cols, 2 * image.cols));
    std::array<cv::Mat, 2> columns;
    cv::split(rows.reshape(2), columns.data());
    return cv::max(columns[0], columns[1]);
}

Array<uint8_t> halved(const Array<uint8_t> &plane, Pooling pooling) {
    Shape shape = plane.shape();
    // cv::Mat has no form for constant data. This one is only read.
    cv::Mat whole(static_cast<int>(shape[0]), static_cast<int>(shape[1]), shape.size() > 2 ? CV_8UC3 : CV_8UC1,
                  const_cast<uint8_t *>(plane.data()));
    if (whole.rows % 2 + whole.cols % 2 > 0)
        cv::copyMakeBorder(cv::Mat(whole), whole, 0, whole.rows % 2, 0, whole.cols % 2, cv::BORDER_REPLICATE);
    const auto half = std::make_shared<cv::Mat>();
    if (pooling == Pooling::Mean)
        cv::resize(whole, *half, whole.size() / 2, 0, 0, cv::INTER_AREA);
    else
        *half = largestOfFours(whole);
    if (pooling == Pooling::FarthestFromMiddle) {
        const cv::Mat depth = largestOfFours(~whole);
        cv::Mat(~depth).copyTo(*half, depth >= *half);
    }
    shape[0] = half->rows;
    shape[1] = half->cols;
    return {shape, std::shared_ptr<const uint8_t>(half, half->data)};
}

/// Along one axis: the cell under each screen pixel's centre, or the cells whose centres are in it if they are smaller.
std::vector<Pair> cellsUnder(int first, int count, double offset, double scale, int64_t cells) {
    const auto clamped = [&](double cell) { return std::clamp(static_cast<int64_t>(cell), int64_t{0}, cells - 1); };
    std::vector<Pair> pairs;
    for (int pixel = first; pixel < first + count; ++pixel) {
        const double centre = std::floor((pixel + 0.5 - offset) / scale);
        pairs.emplace_back(clamped(scale >= 1 ? centre : std::round((pixel - offset) / scale)),
                           clamped(scale >= 1 ? centre : std::round((pixel + 1 - offset) / scale) - 1));
    }
    return pairs;
}

} // namespace

bool Pyramid::set(const Array<uint8_t> &plane, Pooling pooling) {
    if (!levels_.empty() && levels_.front().data() == plane.data() && pooling == pooling_)
        return false;
    levels_ = {plane};
    pooling_ = pooling;
    return true;
}

const Array<uint8_t> &Pyramid::levelFor(QTransform &toScreen) {
    size_t level = 0;
    for (; toScreen.m11() <= 0.5; toScreen.scale(2, 2)) {
        if (++level == levels_.size())
            levels_.push_back(halved(levels_.back(), pooling_));
    }
    return levels_[level];
}

std::vector<uint8_t> Pyramid::sample(const QTransform &cellsToScreen, const QRect &target) {
    QTransform toScreen = cellsToScreen;
    const Array<uint8_t> &level = levelFor(toScreen);
    return pooled(level, cellsUnder(target.y(), target.height(), toScreen.dy(), toScreen.m22(), level.shape()[0]),
                  cellsUnder(target.x(), target.width(), toScreen.dx(), toScreen.m11(), level.shape()[1]), pooling_);
}

void Pyramid::draw(QPainter &painter, const QTransform &cellsToScreen, const QRect &target) {
    QTransform toScreen = cellsToScreen;
    const Array<uint8_t> &level = levelFor(toScreen);
    const int64_t columns = level.shape()[1];
    const QRect part = toScreen.inverted().mapRect(QRectF(target)).toAlignedRect().adjusted(-1, -1, 1, 1) &
                       QRect(0, 0, static_cast<int>(columns), static_cast<int>(level.shape()[0]));
    const QImage rgb(level.data() + 3 * (part.y() * columns + part.x()), part.width(), part.height(), 3 * columns,
                     QImage::Format_RGB888);
    painter.setRenderHint(QPainter::SmoothPixmapTransform, toScreen.m11() < 2);
    painter.drawImage(toScreen.mapRect(QRectF(part)), rgb.convertToFormat(QImage::Format_RGB32));
}

} // namespace blindspot
