#include "jobs/objects/frame_objects.h"

#include "core/input_geometry.h"
#include "core/text.h"
#include "jobs/objects/map_geometry.h"
#include "jobs/objects/map_parts.h"

#include <algorithm>

namespace blindspot {
namespace {

/// How tall a part of a flat map is taken to be.
constexpr double PartMetres = 1.7;

BoxArea boundsOf(std::span<const ImagePoint> points) {
    const auto [left, right] = std::ranges::minmax(points, {}, &ImagePoint::x);
    const auto [top, bottom] = std::ranges::minmax(points, {}, &ImagePoint::y);
    return {left.x, top.y, right.x - left.x, bottom.y - top.y};
}

Point3 centreOf(const std::vector<double> &corners) {
    Point3 centre{};
    for (size_t number = 0; number < corners.size(); ++number)
        centre.at(number % 3) += corners[number] / 8;
    return centre;
}

/// Works out where one head's objects are.
class Locator {
public:
    Locator(const Job &job, const OutputCard &head, const Prediction &prediction)
        : frame_(job.frame), head_(head), sizes_(pictureSizes(prediction)),
          map_(MapGeometry::of(head, prediction, frame_.calibration)) {
        for (size_t view = 0; view < frame_.cameras.size(); ++view)
            inputs_.push_back(InputGeometry(job.spec.card.input, frame_.sizeOf(view)).area());
        isOfViews_ = prediction.classes.shape().size() == 3 && !head.isBirdsEye() && sizes_[0] == std::ssize(inputs_);
    }

    FrameObject ofBox(const ObjectKey &key, std::span<const Box3d> boxes) const {
        FrameObject object{key};
        if (key.isBox2d()) {
            const std::vector<double> &box = key.box;
            addSighting(object, key.view, {box[0] - box[2] / 2, box[1] - box[3] / 2, box[2], box[3]});
        } else if (const std::optional<size_t> place = findBox3d(key, boxes)) {
            const Matrix4 toLidar = inverted(lidarToFrame(head_.boxGrid().frame, frame_.calibration));
            std::vector<double> corners = boxes[*place].corners();
            for (auto corner = corners.begin(); corner != corners.end(); corner += 3)
                std::ranges::copy(applied(toLidar, {corner[0], corner[1], corner[2]}), corner);
            object.place = {corners, sightingsOf(corners, frame_)};
            object.distance = boxes[*place].distanceTo({});
        }
        return object;
    }

    FrameObject ofPart(const ObjectKey &key) const {
        std::vector<ImagePoint> ends;
        const std::vector<int64_t> cells = key.cellList();
        for (const int64_t cell : cells)
            ends.insert(ends.end(), {placeOfCell(cell, 0), placeOfCell(cell, 1)});
        const auto [left, top, width, height] = boundsOf(ends);
        const auto map = static_cast<int>(cells.front() / (sizes_[1] * sizes_[2]));
        FrameObject object{key};
        if (isOfViews_)
            addSighting(object, map, {left, top, width, height});
        else if (map_)
            standAt(object, map_->cornersOver({left, top}, {left + width, top + height}, PartMetres));
        else
            object.place.bounds = {map, left, top, left + width, top + height};
        return object;
    }

    /// It has no cells if the maps do not show its place.
    FrameObject ofSceneObject(const SceneObject &box, int label) const {
        FrameObject object{{.label = label, .maps = sizes_}};
        standAt(object, box.corners);
        std::vector<int64_t> cells;
        for (size_t view = 0; view < inputs_.size() && isOfViews_; ++view) {
            std::vector<ImagePoint> outline =
                outlineIn(box, lidarToImage(frame_.calibration, view), frame_.sizeOf(view));
            for (ImagePoint &point : outline)
                point = {(point.x - inputs_[view][0]) / inputs_[view][2],
                         (point.y - inputs_[view][1]) / inputs_[view][3]};
            addCells(outline, static_cast<int64_t>(view), cells);
        }
        if (map_) {
            std::vector<ImagePoint> footprint;
            for (auto corner = box.corners.begin(); corner != box.corners.end(); corner += 3)
                footprint.push_back(map_->placeOf({corner[0], corner[1], corner[2]}));
            addCells(footprint, 0, cells);
        }
        object.key.setCells(cells);
        return object;
    }

private:
    /// `offset` is 0 for the cell's top left corner, and 1 for the opposite one.
    ImagePoint placeOfCell(int64_t cell, int64_t offset) const {
        const int64_t row = cell / sizes_[2] % sizes_[1];
        return {static_cast<double>(cell % sizes_[2] + offset) / static_cast<double>(sizes_[2]),
                static_cast<double>(row + offset) / static_cast<double>(sizes_[1])};
    }

    void addCells(const std::vector<ImagePoint> &shares, int64_t map, std::vector<int64_t> &cells) const {
        for (const int64_t cell : cellsWithin(shares, {sizes_[1], sizes_[2]}))
            cells.push_back(map * sizes_[1] * sizes_[2] + cell);
    }

    void addSighting(FrameObject &object, int view, const BoxArea &shares) const {
        if (view >= std::ssize(inputs_))
            return;
        const auto index = static_cast<size_t>(view);
        const auto [left, top, width, height] = inputs_[index];
        const Extent size = frame_.sizeOf(index);
        const BoxArea area =
            clippedTo({left + shares[0] * width, top + shares[1] * height, shares[2] * width, shares[3] * height},
                      {0, 0, static_cast<double>(size.width), static_cast<double>(size.height)});
        if (area[2] > 0 && area[3] > 0)
            object.place.sightings.push_back({index, area});
    }

    void standAt(FrameObject &object, const std::vector<double> &corners) const {
        object.place = {corners, sightingsOf(corners, frame_)};
        const Point3 centre = applied(lidarToFrame("ego", frame_.calibration), centreOf(corners));
        object.distance = std::hypot(centre[0], centre[1]);
    }

    const Frame &frame_;
    const OutputCard &head_;
    Shape sizes_;
    std::optional<MapGeometry> map_;
    std::vector<BoxArea> inputs_; ///< By view, what a per-view output spans.
    bool isOfViews_;
};

std::vector<FrameObject> boxesOf(const Prediction &clean, const OutputCard &head, const Locator &locator) {
    std::vector<FrameObject> objects;
    std::vector<Box3d> boxes = boxesOfRows(clean.boxes3d);
    std::erase_if(boxes, [&](const Box3d &box) { return box.score < head.shownScore(); });
    objects.reserve(boxes.size());
    for (const Box3d &box : boxes)
        objects.push_back(locator.ofBox({.label = box.label, .box = {box.centre[0], box.centre[1]}}, {&box, 1}));
    for (size_t place = 0; place < clean.boxes.elements().size() / 4; ++place) {
        if (clean.classes.data()[place] != std::ssize(clean.classCells.elements()) - 1)
            objects.push_back(locator.ofBox(keyOfBox2d(clean, place), {}));
    }
    return objects;
}

std::vector<FrameObject> sceneObjectsOf(const Frame &frame, const OutputCard &head, const Locator &locator) {
    std::vector<FrameObject> objects;
    std::map<std::string, std::optional<int>> labels;
    for (const SceneObject &box : frame.calibration.empty() ? std::span<const SceneObject>() : frame.objects) {
        if (!labels.contains(box.category))
            labels[box.category] = classOfCategory(box.category, head);
        if (const std::optional<int> label = labels[box.category])
            objects.push_back(locator.ofSceneObject(box, *label));
    }
    std::erase_if(objects, [](const FrameObject &object) { return object.key.cells.empty(); });
    return objects;
}

int backgroundOf(const Prediction &clean, const OutputCard &head) {
    const std::span<const int32_t> counts = clean.classCells.elements();
    if (clean.isOfMasks() || head.emptyClass >= 0)
        return clean.isOfMasks() ? NoClass : head.emptyClass;
    return static_cast<int>(std::ranges::max_element(counts) - counts.begin());
}

/// The object's area, in any unit, if the place's middle lies in it.
std::optional<double> sizeAround(const Whereabouts &object, const Whereabouts &place) {
    if (!place.corners.empty() && !object.corners.empty()) {
        constexpr double ReachMetres = 0.4; // A pedestrian is hard to hit.
        const Point3 point = centreOf(place.corners);
        const Point3 centre = centreOf(object.corners);
        double size = 1;
        for (const size_t corner : {1U, 2U}) { // The two sides that begin at the first.
            const double x = object.corners[3 * corner] - object.corners[0];
            const double y = object.corners[3 * corner + 1] - object.corners[1];
            const double side = std::hypot(x, y);
            if (std::abs((point[0] - centre[0]) * x + (point[1] - centre[1]) * y) > side * (side / 2 + ReachMetres))
                return {};
            size *= side;
        }
        return size;
    }
    const auto areasOf = [](const Whereabouts &of) {
        const std::optional<Aim> &aim = of.bounds;
        return aim ? std::vector<Sighting>{{static_cast<size_t>(aim->map),
                                            {aim->left, aim->top, aim->right - aim->left, aim->bottom - aim->top}}}
                   : of.sightings;
    };
    const std::vector<Sighting> pointed = areasOf(place);
    for (const auto &[view, area] : pointed.empty() || object.bounds.has_value() != place.bounds.has_value()
                                        ? std::vector<Sighting>()
                                        : areasOf(object)) {
        const double x = pointed[0].area[0] + pointed[0].area[2] / 2 - area[0];
        const double y = pointed[0].area[1] + pointed[0].area[3] / 2 - area[1];
        if (view == pointed[0].view && x >= 0 && x <= area[2] && y >= 0 && y <= area[3])
            return area[2] * area[3];
    }
    return {};
}

void nameObjects(FrameObjects &objects) {
    ObjectNames names(objects.head);
    for (FrameObject &object : objects.all)
        object.key.name = names.next(object.key.label);
}

} // namespace

std::string ObjectNames::next(int label) {
    const auto place = static_cast<size_t>(label);
    const std::string name =
        place < classes_.size() && !classes_[place].empty() ? classes_[place] : "class" + std::to_string(label);
    return name + ' ' + std::to_string(++counts_[name]);
}

const FrameObject *FrameObjects::find(const std::string &name) const {
    std::string spaced = name;
    if (const size_t colon = spaced.rfind(':'); colon != std::string::npos && hasOnlyDigits(spaced.substr(colon + 1)))
        spaced[colon] = ' ';
    const auto found = std::ranges::find(all, spaced, [](const FrameObject &object) { return object.key.name; });
    return found != all.end() ? &*found : nullptr;
}

const FrameObject *FrameObjects::at(const Whereabouts &place) const {
    const FrameObject *smallest = nullptr;
    double least = HUGE_VAL;
    for (const FrameObject &object : all) {
        if (const std::optional<double> size = sizeAround(object.place, place); size && *size < least) {
            smallest = &object;
            least = *size;
        }
    }
    return smallest;
}

FrameObjects cleanObjects(const Job &job, const Prediction &clean) {
    std::vector<OutputCard> heads = job.spec.card.heads();
    std::ranges::stable_partition(heads, &OutputCard::isDetector);
    const auto head = std::ranges::find_if(heads, [&](const OutputCard &of) {
        const Prediction own = clean.ofHead(of.name);
        return of.isDetector() ? own.hasPicture() : !pictureSizes(own).empty() && of.hasClasses();
    });
    if (head == heads.end() || job.frame.pixels.empty())
        return {};
    const Prediction own = clean.ofHead(head->name);
    const Locator locator(job, *head, own);
    FrameObjects objects{head->isDetector() ? FrameObjects::Source::Detector : FrameObjects::Source::DataSet, *head};
    objects.all = head->isDetector() ? boxesOf(own, *head, locator) : sceneObjectsOf(job.frame, *head, locator);
    if (objects.all.empty() && !head->isDetector()) {
        objects.source = FrameObjects::Source::Parts;
        for (const ObjectKey &key : connectedParts(own, backgroundOf(own, *head)))
            objects.all.push_back(locator.ofPart(key));
    }
    objects.classCount =
        static_cast<int>(own.classCells.empty() ? head->classes.size() : own.classCells.elements().size()) -
        (head->isBoxes() ? 1 : 0);
    // The views that only fill a batch repeat another.
    std::erase_if(objects.all, [&](const FrameObject &object) {
        return !object.place.sightings.empty() && object.place.sightings.front().view >= job.frame.ownViewCount();
    });
    std::ranges::stable_sort(objects.all, {}, [](const FrameObject &object) {
        const Sighting first = object.place.sightings.empty() ? Sighting() : object.place.sightings.front();
        return std::isnan(object.distance) ? std::tuple(0.0, first.view, first.area[0])
                                           : std::tuple(object.distance, size_t{0}, 0.0);
    });
    nameObjects(objects);
    const ObjectTracker tracker(own, own, *head);
    for (FrameObject &object : objects.all) {
        const ObjectOutcome same = tracker.outcomeOf(object.key);
        object.outcome = {same.fate, same.before};
    }
    return objects;
}

FrameObjects withFates(FrameObjects objects, const Job &job, const Prediction &clean, const Prediction &attacked) {
    const Prediction now = attacked.ofHead(objects.head.name);
    if (objects.source == FrameObjects::Source::None || !now.hasPicture())
        return objects;
    const ObjectTracker tracker(clean.ofHead(objects.head.name), now, objects.head);
    for (FrameObject &object : objects.all)
        object.outcome = tracker.outcomeOf(object.key);
    const Locator locator(job, objects.head, now);
    const std::vector<Box3d> boxes = boxesOfRows(now.boxes3d);
    for (const auto &[key, score] : tracker.invented()) {
        if (std::cmp_less(key.view, job.frame.ownViewCount()))
            objects.all.emplace_back(locator.ofBox(key, boxes)).outcome = {ObjectFate::Invented, NAN, score};
    }
    nameObjects(objects);
    objects.hasFates = true;
    return objects;
}

void addFalls(FrameObjects &objects, const Run &run) {
    if (!run.clean || !run.job.spec.isLadder())
        return;
    for (const Trial &trial : run.trials) {
        const ObjectTracker tracker(run.clean->ofHead(objects.head.name), trial.prediction.ofHead(objects.head.name),
                                    objects.head);
        for (FrameObject &object : objects.all) {
            if (object.canBeChosen() && trial.prediction.hasPicture() && tracker.outcomeOf(object.key).hasFallen())
                object.fellAt = std::fmin(object.fellAt, trial.amount);
        }
    }
}

FrameObjects objectsOf(const Run &run) {
    if (!run.clean)
        return {};
    FrameObjects objects = cleanObjects(run.job, *run.clean);
    const bool isOfThisFrame = run.isAttackOnFrame() || (run.isAttack() && run.keptPrediction() != nullptr);
    if (const Prediction *attacked = isOfThisFrame ? run.latestPrediction() : nullptr)
        objects = withFates(std::move(objects), run.job, *run.clean, *attacked);
    addFalls(objects, run);
    return objects;
}

std::vector<Sighting> sightingsOf(const std::vector<double> &corners, const Frame &frame) {
    std::vector<Sighting> sightings;
    for (size_t view = 0; view < frame.cameras.size() && !frame.calibration.empty(); ++view) {
        const std::vector<ImagePoint> outline =
            outlineIn({.corners = corners}, lidarToImage(frame.calibration, view), frame.sizeOf(view));
        if (const BoxArea area = outline.empty() ? BoxArea() : boundsOf(outline); area[2] >= 1 && area[3] >= 1)
            sightings.push_back({view, area});
    }
    return sightings;
}

std::vector<std::optional<size_t>> counterparts(const FrameObjects &one, const FrameObjects &other) {
    constexpr double LeastIou = 0.3;
    const auto overlapOf = [](const FrameObject &own, const FrameObject &theirs) {
        double best = own.key == theirs.key ? 2 : 0;
        for (const Sighting &here : own.place.sightings) {
            for (const Sighting &there : theirs.place.sightings)
                best = std::max(best, here.view == there.view ? iouOfAreas(here.area, there.area) : 0);
        }
        return own.canBeChosen() == theirs.canBeChosen() || own.outcome.fate == ObjectFate::Unseen ||
                       theirs.outcome.fate == ObjectFate::Unseen
                   ? best
                   : 0;
    };
    std::vector<std::tuple<double, size_t, size_t>> pairs;
    for (size_t own = 0; own < one.all.size(); ++own) {
        for (size_t theirs = 0; theirs < other.all.size(); ++theirs) {
            if (const double overlap = overlapOf(one.all[own], other.all[theirs]); overlap >= LeastIou)
                pairs.emplace_back(-overlap, own, theirs);
        }
    }
    std::ranges::sort(pairs);
    std::vector<std::optional<size_t>> found(one.all.size());
    std::vector<bool> isPaired(other.all.size());
    for (const auto &[overlap, own, theirs] : pairs) {
        if (!found[own] && !isPaired[theirs]) {
            found[own] = theirs;
            isPaired[theirs] = true;
        }
    }
    return found;
}

} // namespace blindspot
