#include "widgets/views/rig_layout.h"

#include "core/text.h"

#include <algorithm>
#include <numeric>

namespace blindspot {
namespace {

constexpr int ViewGap = 4;
/// Front above back is worth tiles this much narrower than the largest that would fit.
constexpr double WorthKeepingRows = 0.7;

struct Direction {
    bool isBack = false;
    int across = 0;

    auto operator<=>(const Direction &) const = default;
};

Direction directionOf(const std::string &camera) {
    const auto says = [name = lowerCase(camera)](const char *word) { return name.find(word) != std::string::npos; };
    const bool isBack = says("back") || says("rear");
    const int reach = isBack || says("front") ? 1 : 2;
    return {isBack, says("left") ? -reach : (says("right") ? reach : 0)};
}

/// `rows` holds the number of tiles in each.
QSize tileFor(const std::vector<int> &rows, QSize image, QSize room) {
    const QSize cell((room.width() + ViewGap) / std::ranges::max(rows) - ViewGap,
                     (room.height() + ViewGap) / static_cast<int>(rows.size()) - ViewGap);
    return image.scaled(cell.expandedTo({1, 1}), Qt::KeepAspectRatio).expandedTo({1, 1});
}

std::vector<int> chooseRows(int count, int backCount, QSize image, QSize room) {
    std::vector<int> best{count};
    for (int rowCount = 2; rowCount <= count; ++rowCount) {
        std::vector<int> rows(static_cast<size_t>(rowCount), count / rowCount);
        std::fill_n(rows.begin(), count % rowCount, count / rowCount + 1);
        if (tileFor(rows, image, room).width() > tileFor(best, image, room).width())
            best = rows;
    }
    const std::vector<int> frontAndBack{count - backCount, backCount};
    const bool keepsRows =
        backCount > 0 && backCount < count &&
        tileFor(frontAndBack, image, room).width() >= WorthKeepingRows * tileFor(best, image, room).width();
    return keepsRows ? frontAndBack : best;
}

} // namespace

std::vector<size_t> readingOrder(const std::vector<std::string> &cameras) {
    std::vector<size_t> order(cameras.size());
    std::iota(order.begin(), order.end(), size_t{0});
    std::ranges::sort(order, {}, [&](size_t view) { return std::pair(directionOf(cameras[view]), view); });
    return order;
}

std::vector<QRect> layOutRig(const std::vector<std::string> &cameras, QSize image, QSize room) {
    const auto backCount = std::ranges::count_if(cameras, &Direction::isBack, directionOf);
    const std::vector<int> rows =
        chooseRows(static_cast<int>(cameras.size()), static_cast<int>(backCount), image, room);
    const QSize tile = tileFor(rows, image, room);
    const QSize pitch = tile + QSize(ViewGap, ViewGap);
    const std::vector<size_t> order = readingOrder(cameras);
    std::vector<QRect> tiles(cameras.size());
    auto view = order.begin();
    int top = (room.height() + ViewGap - static_cast<int>(rows.size()) * pitch.height()) / 2;
    for (const int length : rows) {
        const int left = (room.width() + ViewGap - length * pitch.width()) / 2;
        for (int column = 0; column < length; ++column)
            tiles[*view++] = {QPoint(left + column * pitch.width(), top), tile};
        top += pitch.height();
    }
    return tiles;
}

} // namespace blindspot
