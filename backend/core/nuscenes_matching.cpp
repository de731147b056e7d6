#include "core/nuscenes_matching.h"

#include "core/detection_metrics.h"
#include "core/pose.h"
#include "core/text.h"

#include <cmath>
#include <numbers>

namespace blindspot {
namespace {

/// A class's range in metres, and the attributes that it is given at rest and in motion.
struct ClassRules {
    double range;
    std::string_view atRest;
    std::string_view inMotion;
};

/// In the order of DetectionClasses.
constexpr std::array<ClassRules, DetectionClasses.size()> RulesByClass{{
    {50, "vehicle.parked", "vehicle.moving"},
    {50, "vehicle.parked", "vehicle.moving"},
    {50, "vehicle.parked", "vehicle.moving"},
    {50, "vehicle.stopped", "vehicle.moving"},
    {50, "vehicle.parked", "vehicle.moving"},
    {30, "", ""},
    {40, "cycle.without_rider", "cycle.with_rider"},
    {40, "cycle.without_rider", "cycle.with_rider"},
    {40, "pedestrian.standing", "pedestrian.moving"},
    {30, "", ""},
}};

constexpr auto ClassesOfCategories = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"vehicle.car", "car"},
    {"vehicle.truck", "truck"},
    {"vehicle.construction", "construction_vehicle"},
    {"vehicle.bus.bendy", "bus"},
    {"vehicle.bus.rigid", "bus"},
    {"vehicle.trailer", "trailer"},
    {"movable_object.barrier", "barrier"},
    {"vehicle.motorcycle", "motorcycle"},
    {"vehicle.bicycle", "bicycle"},
    {"human.pedestrian.adult", "pedestrian"},
    {"human.pedestrian.child", "pedestrian"},
    {"human.pedestrian.construction_worker", "pedestrian"},
    {"human.pedestrian.police_officer", "pedestrian"},
    {"movable_object.trafficcone", "traffic_cone"},
});

constexpr double LeastMovingSpeed = 0.2;

std::string_view classNameOf(const WorldBox &box) { return DetectionClasses.at(static_cast<size_t>(box.label)); }

/// Rounded as NumPy's norm is, which std::hypot is not.
double planarDistance(std::span<const double> one, std::span<const double> other) {
    return std::sqrt((one[0] - other[0]) * (one[0] - other[0]) + (one[1] - other[1]) * (one[1] - other[1]));
}

/// Of a rigid [4, 4] transform. The row with the largest diagonal is the one that rounding harms least.
std::array<double, 4> quaternionOf(const Array<double> &transform) {
    const auto m = [&](size_t row, size_t column) { return transform.data()[4 * row + column]; };
    const std::array<std::array<double, 4>, 4> products{{
        {1 + m(0, 0) + m(1, 1) + m(2, 2), m(2, 1) - m(1, 2), m(0, 2) - m(2, 0), m(1, 0) - m(0, 1)},
        {m(2, 1) - m(1, 2), 1 + m(0, 0) - m(1, 1) - m(2, 2), m(0, 1) + m(1, 0), m(0, 2) + m(2, 0)},
        {m(0, 2) - m(2, 0), m(0, 1) + m(1, 0), 1 - m(0, 0) + m(1, 1) - m(2, 2), m(1, 2) + m(2, 1)},
        {m(1, 0) - m(0, 1), m(0, 2) + m(2, 0), m(1, 2) + m(2, 1), 1 - m(0, 0) - m(1, 1) + m(2, 2)},
    }};
    size_t best = 0;
    for (size_t row = 1; row < products.size(); ++row)
        best = products.at(row).at(row) > products.at(best).at(best) ? row : best;
    std::array<double, 4> rotation = products.at(best);
    const double length = 2 * std::sqrt(rotation.at(best));
    for (double &part : rotation)
        part /= length;
    return rotation;
}

bool isInside(const std::array<double, 3> &point, const WorldBox &box) {
    const Array<double> pose = rigidTransform(box.centre, box.rotation);
    const std::array sides{box.size[1], box.size[0], box.size[2]}; // Its length lies along its x.
    for (size_t axis = 0; axis < 3; ++axis) {
        double along = 0;
        for (size_t row = 0; row < 3; ++row)
            along += pose.data()[4 * row + axis] * (point.at(row) - box.centre.at(row));
        if (std::abs(along) > sides.at(axis) / 2)
            return false;
    }
    return true;
}

/// In the order of ErrorKeys. Not a number where the truth does not say.
std::array<double, ErrorKeys.size()> errorsOfMatch(const WorldBox &found, const WorldBox &real) {
    const auto volume = [](const WorldBox &box) { return box.size[0] * box.size[1] * box.size[2]; };
    double shared = 1;
    for (size_t side = 0; side < 3; ++side)
        shared *= std::min(found.size.at(side), real.size.at(side));
    const double period = (classNameOf(real) == "barrier" ? 1 : 2) * std::numbers::pi;
    const double isWrong = found.attribute != real.attribute ? 1 : 0;
    return {planarDistance(found.centre, real.centre), 1 - shared / (volume(real) + volume(found) - shared),
            std::abs(std::remainder(yawOf(real.rotation) - yawOf(found.rotation), period)),
            planarDistance(found.velocity, real.velocity), real.attribute == 0 ? NAN : isWrong};
}

using BoxList = std::vector<const WorldBox *>;

/// For each found box, the true one that it takes, or null. `order` is that in which they choose.
BoxList takeNearest(const BoxList &found, const std::vector<size_t> &order,
                    std::array<BoxList, DetectionClasses.size()> free, double reach) {
    BoxList taken(found.size());
    for (const size_t place : order) {
        BoxList &ofClass = free.at(static_cast<size_t>(found[place]->label));
        const auto distance = [&](const WorldBox *real) { return planarDistance(found[place]->centre, real->centre); };
        const auto nearest = std::ranges::min_element(ofClass, {}, distance);
        if (nearest != ofClass.end() && distance(*nearest) < reach) {
            taken[place] = *nearest;
            ofClass.erase(nearest);
        }
    }
    return taken;
}

/// Messages cannot carry an array without elements.
template <class T> Array<T> arrayUnlessEmpty(Shape shape, std::vector<T> elements) {
    return elements.empty() ? Array<T>() : Array<T>(std::move(shape), std::move(elements));
}

} // namespace

std::optional<int> detectionClassOf(std::string_view name) {
    std::string plain = lowerCase(name);
    std::ranges::replace(plain, ' ', '_');
    for (const auto &[category, ofClass] : ClassesOfCategories) {
        if (plain == category || plain == ofClass)
            return static_cast<int>(std::ranges::find(DetectionClasses, ofClass) - DetectionClasses.begin());
    }
    return {};
}

WorldBox inWorld(const Box3d &box, int label, const Array<double> &toWorld) {
    const Array<double> pose =
        chained(rigidTransform(box.centre, {std::cos(box.yaw / 2), 0, 0, std::sin(box.yaw / 2)}), toWorld);
    const auto turned = [&](size_t row) {
        return toWorld.data()[4 * row] * box.velocity[0] + toWorld.data()[4 * row + 1] * box.velocity[1];
    };
    const std::array velocity{turned(0), turned(1)};
    const ClassRules &rules = RulesByClass.at(static_cast<size_t>(label));
    const bool isMoving = std::hypot(velocity[0], velocity[1]) > LeastMovingSpeed;
    const auto *attribute = std::ranges::find(AttributeNames, isMoving ? rules.inMotion : rules.atRest);
    return {.label = label,
            .centre = {pose.data()[3], pose.data()[7], pose.data()[11]},
            .size = {box.size[1], box.size[0], box.size[2]},
            .rotation = quaternionOf(pose),
            .velocity = velocity,
            .attribute = static_cast<int>(attribute - AttributeNames.begin()),
            .score = box.score};
}

bool isWellFormed(const WorldBox &box) {
    const auto isFinite = [](double number) { return std::isfinite(number); };
    return std::ranges::all_of(box.centre, isFinite) && std::ranges::all_of(box.rotation, isFinite) &&
           std::ranges::all_of(box.size, [](double side) { return std::isfinite(side) && side > 0; }) &&
           std::ranges::all_of(box.velocity, isFinite) && isFinite(box.score);
}

bool isScored(const WorldBox &box, std::span<const WorldBox> truth, const std::array<double, 3> &egoPosition) {
    const auto label = static_cast<size_t>(box.label);
    const bool isInRange =
        label < RulesByClass.size() && planarDistance(box.centre, egoPosition) < RulesByClass.at(label).range;
    if (!isInRange || !box.hasPoints)
        return false;
    return !classNameOf(box).ends_with("cycle") || std::ranges::none_of(truth, [&](const WorldBox &rack) {
        return rack.label == WorldBox::BicycleRack && isInside(box.centre, rack);
    });
}

Matches matchToTruth(std::span<const WorldBox> found, std::span<const WorldBox> truth,
                     const std::array<double, 3> &egoPosition, int frame) {
    std::array<BoxList, DetectionClasses.size()> real;
    std::vector<int32_t> trueCounts(real.size());
    for (const WorldBox &box : truth) {
        if (isScored(box, truth, egoPosition)) {
            real.at(static_cast<size_t>(box.label)).push_back(&box);
            ++trueCounts[static_cast<size_t>(box.label)];
        }
    }
    BoxList kept;
    std::vector<int32_t> labels;
    std::vector<double> scores;
    for (const WorldBox &box : found) {
        if (isWellFormed(box) && isScored(box, truth, egoPosition)) {
            kept.push_back(&box);
            labels.push_back(box.label);
            scores.push_back(box.score);
        }
    }
    std::vector<size_t> order(kept.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](size_t place) { return std::pair(scores[place], place); });

    std::vector<int32_t> hits(kept.size());
    std::vector<double> errors;
    for (size_t level = 0; level < MatchDistances.size(); ++level) {
        const BoxList taken = takeNearest(kept, order, real, MatchDistances.at(level));
        for (size_t place = 0; place < kept.size(); ++place) {
            if (taken[place] == nullptr)
                continue;
            hits[place] += static_cast<int32_t>(1U << level);
            if (level == DistanceOfErrors)
                std::ranges::copy(errorsOfMatch(*kept[place], *taken[place]), std::back_inserter(errors));
        }
    }
    const Shape byBox{std::ssize(kept)};
    const Shape byMatch{std::ssize(errors) / std::ssize(ErrorKeys), std::ssize(ErrorKeys)};
    return {.rules = Matches::Rules::NuScenes,
            .frame = frame,
            .trueCounts = {{std::ssize(real)}, std::move(trueCounts)},
            .labels = arrayUnlessEmpty(byBox, std::move(labels)),
            .scores = arrayUnlessEmpty(byBox, std::move(scores)),
            .hits = arrayUnlessEmpty(byBox, std::move(hits)),
            .errors = arrayUnlessEmpty(byMatch, std::move(errors))};
}

} // namespace blindspot
