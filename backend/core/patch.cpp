#include "core/patch.h"

#include "core/vector3.h"

#include <algorithm>

namespace blindspot {
namespace {

struct Quad {
    Vector3 centre;
    Vector3 right;
    Vector3 down;

    Quad posed(const PatchPose &pose) const {
        const double ratio = right.length() / down.length();
        const double cosine = std::cos(pose.turn);
        const double sine = std::sin(pose.turn);
        return {centre + right * pose.across + down * pose.down, right * cosine + down * (sine * ratio),
                down * cosine - right * (sine / ratio)};
    }

    Vector3 topLeft() const { return centre - (right + down) * 0.5; }
};

/// With a depth of 1, so that it needs no projecting.
Quad quadInImage(double centreX, double centreY, double width, double height) {
    return {{centreX, centreY, 1}, {width, 0, 0}, {0, height, 0}};
}

/// `weight` is 1 for a point, and 0 for a direction.
Vector3 projected(const Calibration &calibration, size_t view, const Vector3 &of, double weight) {
    const auto times = [](const double *matrix, size_t columns, const Vector3 &vector, double last) {
        Vector3 product{};
        for (size_t row = 0; row < 3; ++row) {
            const double *cells = matrix + row * columns;
            product[row] = vector.dot({cells[0], cells[1], cells[2]}) + (columns > 3 ? cells[3] * last : 0);
        }
        return product;
    };
    return times(calibration.intrinsics.slice(view).data(), 3,
                 times(calibration.lidarToCamera.slice(view).data(), 4, of, weight), 0);
}

/// The bounds of the part that lies beyond the near plane, within the view.
Region boundsOf(const Quad &quad, Extent view) {
    const Vector3 first = quad.topLeft();
    const std::array corners{first, first + quad.right, first + quad.right + quad.down, first + quad.down};
    std::array least{HUGE_VAL, HUGE_VAL};
    std::array most{-HUGE_VAL, -HUGE_VAL};
    const auto include = [&](const Vector3 &point) {
        for (const size_t axis : {0U, 1U}) {
            least.at(axis) = std::min(least.at(axis), point[axis] / point[2]);
            most.at(axis) = std::max(most.at(axis), point[axis] / point[2]);
        }
    };
    for (size_t place = 0; place < corners.size(); ++place) {
        const Vector3 &from = corners.at(place);
        const Vector3 &to = corners.at((place + 1) % corners.size());
        if (from[2] >= NearestPatchDepth)
            include(from);
        if ((from[2] < NearestPatchDepth) != (to[2] < NearestPatchDepth))
            include(from + (to - from) * ((NearestPatchDepth - from[2]) / (to[2] - from[2])));
    }
    const auto within = [](double pixel, int64_t size) {
        return static_cast<int>(std::clamp(pixel, 0.0, static_cast<double>(size)));
    };
    const int left = within(std::floor(least[0]), view.width);
    const int top = within(std::floor(least[1]), view.height);
    return {
        {}, left, top, within(std::ceil(most[0]), view.width) - left, within(std::ceil(most[1]), view.height) - top};
}

class Sightings {
public:
    Sightings(const Frame &frame, const PatchPose &pose) : frame_(frame), pose_(pose) {}

    void addInImage(size_t view, const Quad &quad, double distance) { add(view, quad.posed(pose_), distance); }

    void addInSpace(const Quad &quad) {
        const Quad posed = quad.posed(pose_);
        const Calibration &calibration = frame_.calibration;
        for (size_t view = 0; view < frame_.cameras.size() && !calibration.empty(); ++view)
            add(view,
                {projected(calibration, view, posed.centre, 1), projected(calibration, view, posed.right, 0),
                 projected(calibration, view, posed.down, 0)},
                posed.centre.length());
    }

    std::vector<PatchSighting> all;

private:
    void add(size_t view, const Quad &quad, double distance) {
        const Vector3 first = quad.topLeft();
        if (view >= frame_.ownViewCount() ||
            !(quad.right.cross(quad.down).dot(first) > 0)) // Its back is to the camera.
            return;
        if (const Region bounds = boundsOf(quad, frame_.sizeOf(view)); bounds.width > 0 && bounds.height > 0)
            all.push_back({view,
                           {quad.right[0], quad.down[0], first[0], quad.right[1], quad.down[1], first[1], quad.right[2],
                            quad.down[2], first[2]},
                           distance,
                           bounds});
    }

    const Frame &frame_;
    PatchPose pose_;
};

/// In the middle of the side that is most turned to the lidar, and made smaller if that side is.
Quad quadOnBox(const SceneObject &object, const PatchSpec &patch) {
    BoxAxes box(object.corners);
    std::ranges::sort(box.edges, {}, [](const Vector3 &edge) { return std::abs(edge.unit()[2]); });
    if (std::abs(box.edges[1].unit().dot(box.centre)) > std::abs(box.edges[0].unit().dot(box.centre)))
        std::swap(box.edges[0], box.edges[1]);
    const Vector3 inwards = box.edges[0] * (box.edges[0].dot(box.centre) > 0 ? 1 : -1);
    const Vector3 up = box.edges[2].unit() * (box.edges[2][2] > 0 ? 1 : -1);
    const double scale = std::min({1.0, box.edges[1].length() / patch.width, box.edges[2].length() / patch.height});
    return {box.centre - inwards * 0.5, inwards.unit().cross(up) * (patch.width * scale), up * (-patch.height * scale)};
}

void addOnBoxes(Sightings &sightings, const PatchSpec &patch, const Frame &frame) {
    constexpr int MostlyHidden = 1;
    constexpr double ShareOfDiagonal = 0.2; // As Thys et al., 2019.
    const bool takesAll = patch.category == "all";
    for (const SceneObject &object : frame.objects) {
        if (object.visibility != MostlyHidden &&
            (takesAll || ('.' + object.category + '.').find('.' + patch.category + '.') != std::string::npos))
            sightings.addInSpace(quadOnBox(object, patch));
    }
    for (const ImageBox &box : patch.isOnImageBoxes &&frame.imageBoxes ? *frame.imageBoxes : std::vector<ImageBox>()) {
        const auto [left, top, width, height] = box.area;
        const double side = ShareOfDiagonal * std::hypot(width, height);
        if (!box.isCrowd && (takesAll || box.label == patch.label)) // The larger is taken for the nearer.
            sightings.addInImage(
                static_cast<size_t>(box.view),
                quadInImage(left + width / 2, top + height / 2, side, side * patch.height / patch.width), -side);
    }
}

} // namespace

Extent PatchSpec::textureSize() const {
    if (place == Place::Image)
        return {region.height, region.width};
    return {std::max<int64_t>(std::llround(texels * height / width), 1), texels};
}

std::vector<PatchSighting> patchSightings(const PatchSpec &patch, const Frame &frame, int number,
                                          const PatchPose &pose) {
    Sightings sightings(frame, pose);
    if (const Region &own = patch.region; patch.place == PatchSpec::Place::Image)
        sightings.addInImage(static_cast<size_t>(std::ranges::find(frame.cameras, own.camera) - frame.cameras.begin()),
                             quadInImage(own.x + own.width / 2.0, own.y + own.height / 2.0, own.width, own.height), 0);
    if (patch.place == PatchSpec::Place::Boxes)
        addOnBoxes(sightings, patch, frame);
    for (const PatchPlane &plane : patch.planes) {
        if (plane.frame == number)
            sightings.addInSpace({{plane.centre}, {plane.right}, {plane.down}});
    }
    std::ranges::stable_sort(sightings.all, std::greater(), &PatchSighting::distance);
    return sightings.all;
}

} // namespace blindspot
