#include "core/box3d.h"

#include <cmath>
#include <tuple>

namespace blindspot {
namespace {

using PlanePoint = std::array<double, 2>;
using Polygon = std::vector<PlanePoint>;

constexpr double KeptMetres = 0.5;
constexpr double MovedMetres = 4;

/// Above 0 if the point is to the left of the line.
double sideOf(const PlanePoint &point, const PlanePoint &from, const PlanePoint &to) {
    return (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0]);
}

Polygon partLeftOf(const Polygon &polygon, const PlanePoint &from, const PlanePoint &to) {
    Polygon part;
    for (size_t corner = 0; corner < polygon.size(); ++corner) {
        const PlanePoint &here = polygon[corner];
        const PlanePoint &next = polygon[(corner + 1) % polygon.size()];
        const double side = sideOf(here, from, to);
        const double nextSide = sideOf(next, from, to);
        if (side >= 0)
            part.push_back(here);
        if (side * nextSide < 0) {
            const double share = side / (side - nextSide);
            part.push_back({std::lerp(here[0], next[0], share), std::lerp(here[1], next[1], share)});
        }
    }
    return part;
}

std::vector<Box3d> confident(std::span<const Box3d> boxes, double threshold) {
    std::vector<Box3d> kept;
    std::ranges::copy_if(boxes, std::back_inserter(kept), [&](const Box3d &box) { return box.score >= threshold; });
    return kept;
}

PlanePoint placeIn(const Box3d &box, double along, double across) {
    const double ahead = along * box.size[0];
    const double left = across * box.size[1];
    return {box.centre[0] + ahead * std::cos(box.yaw) - left * std::sin(box.yaw),
            box.centre[1] + ahead * std::sin(box.yaw) + left * std::cos(box.yaw)};
}

} // namespace

std::vector<double> Box3d::corners() const {
    std::vector<double> all;
    for (unsigned corner = 0; corner < 8; ++corner) {
        const auto side = [corner](unsigned bit) { return (corner & bit) != 0 ? 0.5 : -0.5; };
        const auto [x, y] = placeIn(*this, side(1), side(2));
        all.insert(all.end(), {x, y, centre[2] + side(4) * size[2]});
    }
    return all;
}

std::array<std::array<double, 2>, 4> Box3d::footprint() const {
    return {placeIn(*this, 0.5, 0.5), placeIn(*this, -0.5, 0.5), placeIn(*this, -0.5, -0.5), placeIn(*this, 0.5, -0.5)};
}

double Box3d::distanceTo(const Box3d &other) const {
    return std::hypot(centre[0] - other.centre[0], centre[1] - other.centre[1]);
}

Array<float> toRows(std::span<const Box3d> boxes) {
    std::vector<float> rows;
    for (const Box3d &box : boxes) {
        const std::array<double, Box3d::Numbers> row{box.centre[0],   box.centre[1], box.centre[2],   box.size[0],
                                                     box.size[1],     box.size[2],   box.yaw,         box.velocity[0],
                                                     box.velocity[1], box.score,     1.0 * box.label, 1.0 * box.number};
        rows.insert(rows.end(), row.begin(), row.end());
    }
    return boxes.empty() ? Array<float>() : Array<float>({std::ssize(boxes), Box3d::Numbers}, std::move(rows));
}

std::vector<Box3d> boxesOfRows(const Array<float> &rows) {
    std::vector<Box3d> boxes;
    if (rows.shape().size() != 2 || rows.shape()[1] != Box3d::Numbers)
        return boxes;
    const auto whole = [](float number) { return std::abs(number) < 1e9 ? static_cast<int>(number) : 0; };
    for (int64_t index = 0; index < rows.shape()[0]; ++index) {
        const float *row = rows.data() + index * Box3d::Numbers;
        boxes.push_back({{row[0], row[1], row[2]},
                         {row[3], row[4], row[5]},
                         row[6],
                         {row[7], row[8]},
                         row[9],
                         whole(row[10]),
                         whole(row[11])});
    }
    return boxes;
}

double birdsEyeIou(const Box3d &one, const Box3d &other) {
    const auto reach = [](const Box3d &box) { return std::hypot(box.size[0], box.size[1]) / 2; };
    if (one.distanceTo(other) >= reach(one) + reach(other))
        return 0;
    const auto own = one.footprint();
    const auto edges = other.footprint();
    Polygon both(own.begin(), own.end());
    for (size_t corner = 0; corner < edges.size(); ++corner)
        both = partLeftOf(both, edges.at(corner), edges.at((corner + 1) % edges.size()));
    double area = 0;
    for (size_t corner = 2; corner < both.size(); ++corner)
        area += sideOf(both[corner], both[0], both[corner - 1]) / 2;
    const double either = one.size[0] * one.size[1] + other.size[0] * other.size[1] - area;
    return either > 0 ? area / either : 0;
}

std::vector<BoxFate> fatesOf(std::span<const Box3d> before, std::span<const Box3d> now, double threshold) {
    std::vector<BoxFate> fates;
    std::vector<std::tuple<double, size_t, size_t>> pairs;
    const std::vector<Box3d> later = confident(now, threshold);
    for (const Box3d &old : confident(before, threshold)) {
        for (size_t place = 0; place < later.size(); ++place) {
            if (later[place].label == old.label && std::abs(old.centre[0] - later[place].centre[0]) < MovedMetres &&
                old.distanceTo(later[place]) < MovedMetres)
                pairs.emplace_back(old.distanceTo(later[place]), fates.size(), place);
        }
        fates.push_back({Fate::Lost, old});
    }
    std::ranges::sort(pairs);
    std::vector<bool> isPaired(later.size());
    for (const auto &[distance, old, place] : pairs) {
        if (fates[old].now || isPaired[place])
            continue;
        fates[old].fate = distance < KeptMetres ? Fate::Kept : Fate::Moved;
        fates[old].now = later[place];
        isPaired[place] = true;
    }
    for (size_t place = 0; place < later.size(); ++place) {
        if (!isPaired[place])
            fates.push_back({Fate::Invented, {}, later[place]});
    }
    return fates;
}

} // namespace blindspot
