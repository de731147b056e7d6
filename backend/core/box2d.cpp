#include "core/box2d.h"

namespace blindspot {
namespace {

constexpr unsigned CocoLevels = 10;
constexpr unsigned FirstLeftOutBit = 16;
constexpr int MostOfAClassInAnImage = 100;
constexpr double LargestCocoArea = 1e10;

/// From 0.5 to 0.95, with the rounding of numpy.linspace.
double cocoIouAt(unsigned level) { return level == CocoLevels - 1 ? 0.95 : level * ((0.95 - 0.5) / 9) + 0.5; }

double sizeOfArea(const BoxArea &area) { return area[2] * area[3]; }

double sharedArea(const BoxArea &one, const BoxArea &other) {
    const double width = std::min(one[0] + one[2], other[0] + other[2]) - std::max(one[0], other[0]);
    const double height = std::min(one[1] + one[3], other[1] + other[3]) - std::max(one[1], other[1]);
    return width > 0 && height > 0 ? width * height : 0;
}

/// A true box, and the levels at which a prediction has taken it.
struct CocoTarget {
    const ImageBox *box = nullptr;
    unsigned taken = 0;
};

/// At each level a box takes the free target that it overlaps most, and the last of equals. One that finds none is left
/// out if enough of it lies in a crowd.
unsigned cocoHitsOf(const Box2d &box, std::vector<CocoTarget> &targets) {
    unsigned hits = 0;
    const double size = sizeOfArea(box.area);
    for (unsigned level = 0; level < CocoLevels; ++level) {
        const unsigned bit = 1U << level;
        bool isLeftOut = size < 0 || size > LargestCocoArea;
        double best = cocoIouAt(level);
        CocoTarget *match = nullptr;
        for (CocoTarget &target : targets) {
            if (target.box->isCrowd) {
                isLeftOut = isLeftOut || sharedArea(box.area, target.box->area) / size >= cocoIouAt(level);
            } else if (const double iou = iouOfAreas(box.area, target.box->area);
                       (target.taken & bit) == 0 && iou >= best) {
                best = iou;
                match = &target;
            }
        }
        if (match != nullptr) {
            match->taken |= bit;
            hits |= bit;
        } else if (isLeftOut) {
            hits |= bit << FirstLeftOutBit;
        }
    }
    return hits;
}

template <class T> Array<T> listOrNothing(std::vector<T> items) {
    const Shape shape{std::ssize(items)};
    return items.empty() ? Array<T>() : Array<T>(shape, std::move(items));
}

} // namespace

double iouOfAreas(const BoxArea &one, const BoxArea &other) {
    const double both = sharedArea(one, other);
    return both > 0 ? both / (sizeOfArea(one) + sizeOfArea(other) - both) : 0;
}

BoxArea clippedTo(const BoxArea &area, const BoxArea &bounds) {
    BoxArea part{};
    for (size_t axis = 0; axis < 2; ++axis) {
        const double low = bounds.at(axis);
        const double high = low + bounds.at(axis + 2);
        part.at(axis) = std::clamp(area.at(axis), low, high);
        part.at(axis + 2) = std::clamp(area.at(axis) + area.at(axis + 2), low, high) - part.at(axis);
    }
    return part;
}

std::vector<Box2d> suppressOverlaps(std::span<const Box2d> boxes, double iou, size_t most) {
    std::vector<Box2d> kept;
    for (const Box2d &box : boxes) {
        const auto suppresses = [&](const Box2d &better) {
            return better.label == box.label && iouOfAreas(better.area, box.area) > iou;
        };
        if (kept.size() == most)
            break;
        if (std::ranges::none_of(kept, suppresses))
            kept.push_back(box);
    }
    return kept;
}

Matches cocoMatches(std::span<const std::vector<Box2d>> boxesByView, std::span<const ImageBox> truth, int classCount) {
    const auto classes = static_cast<size_t>(classCount);
    std::vector<int32_t> trueCounts(classes);
    std::vector<int32_t> labels;
    std::vector<double> scores;
    std::vector<int32_t> hits;
    for (int view = 0; const std::vector<Box2d> &boxes : boxesByView) {
        std::vector<std::vector<CocoTarget>> targets(classes);
        for (const ImageBox &box : truth) {
            if (box.view != view)
                continue;
            targets.at(static_cast<size_t>(box.label)).push_back({&box});
            trueCounts[static_cast<size_t>(box.label)] += box.isCrowd ? 0 : 1;
        }
        std::vector<int> taken(classes);
        for (const Box2d &box : boxes) {
            const auto label = static_cast<size_t>(box.label);
            if (++taken.at(label) > MostOfAClassInAnImage)
                continue;
            labels.push_back(box.label);
            scores.push_back(box.score);
            hits.push_back(static_cast<int32_t>(cocoHitsOf(box, targets[label])));
        }
        ++view;
    }
    return {.rules = Matches::Rules::Coco,
            .trueCounts = listOrNothing(std::move(trueCounts)),
            .labels = listOrNothing(std::move(labels)),
            .scores = listOrNothing(std::move(scores)),
            .hits = listOrNothing(std::move(hits))};
}

} // namespace blindspot
