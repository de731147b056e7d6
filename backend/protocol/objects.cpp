#include "protocol/objects.h"

#include "core/box2d.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

namespace blindspot {
namespace {

/// Boxes that overlap this much are of one thing, whatever their classes.
constexpr double SamePlaceIou = 0.3;
/// A box of the same class that overlaps less has nothing to do with the lost one.
constexpr double DisplacedIou = 0.1;
/// Of an object's cells: with fewer left it has shrunk, and then it is lost.
constexpr double KeptCellShare = 0.5;
constexpr double LostCellShare = 0.1;

BoxArea areaOfKey(const ObjectKey &key) {
    return {key.box[0] - key.box[2] / 2, key.box[1] - key.box[3] / 2, key.box[2], key.box[3]};
}

int noObjectOf(const Prediction &prediction) { return static_cast<int>(prediction.classCells.elements().size()) - 1; }

/// Of the key's view, the box that `counts` and overlaps it most, by more than `leastIou`.
std::optional<size_t> closestBox2d(const Prediction &prediction, const ObjectKey &key, double leastIou,
                                   const std::function<bool(size_t)> &counts) {
    const auto queries = static_cast<size_t>(prediction.classes.shape().at(1));
    const size_t first = static_cast<size_t>(key.view) * queries;
    std::optional<size_t> closest;
    for (size_t place = first; place < std::min(first + queries, prediction.classes.elements().size()); ++place) {
        if (!counts(place))
            continue;
        const ObjectKey other = keyOfBox2d(prediction, place);
        if (const double iou = other.box == key.box ? 1 : iouOfAreas(areaOfKey(other), areaOfKey(key));
            iou > leastIou) {
            closest = place;
            leastIou = iou;
        }
    }
    return closest;
}

} // namespace

bool ObjectKey::isValid() const {
    constexpr int64_t LongestSide = 4096;
    if (label < 0 || view < 0 || !box.empty())
        return label >= 0 && view >= 0 && (isBox2d() || isBox3d());
    if (maps.size() != 3 || std::ranges::min(maps) < 1 || std::ranges::max(maps) > LongestSide || cells.size() % 2 != 0)
        return false;
    int64_t end = 0;
    for (size_t run = 0; run < cells.size(); run += 2) {
        if (cells[run] < end || cells[run + 1] < 1)
            return false;
        end = int64_t{cells[run]} + cells[run + 1];
    }
    return end <= elementCount(maps);
}

std::vector<int64_t> ObjectKey::cellList() const {
    std::vector<int64_t> places;
    for (size_t run = 0; run + 1 < cells.size(); run += 2) {
        for (int offset = 0; offset < cells[run + 1]; ++offset)
            places.push_back(int64_t{cells[run]} + offset);
    }
    return places;
}

void ObjectKey::setCells(std::span<const int64_t> places) {
    cells.clear();
    for (int64_t end = -1; const int64_t place : places) {
        if (std::exchange(end, place + 1) == place)
            ++cells.back();
        else
            cells.insert(cells.end(), {static_cast<int>(place), 1});
    }
}

Shape pictureSizes(const Prediction &prediction) {
    const Shape &shape = prediction.classes.shape();
    return shape.size() < 3 ? Shape() : Shape(shape.begin(), shape.begin() + 3);
}

ObjectKey keyOfBox2d(const Prediction &prediction, size_t place) {
    const float *box = prediction.boxes.data() + 4 * place;
    return {.label = prediction.classes.data()[place],
            .view = static_cast<int>(place / static_cast<size_t>(prediction.classes.shape().at(1))),
            .box = {box, box + 4}};
}

std::optional<size_t> findBox3d(const ObjectKey &key, std::span<const Box3d> boxes) {
    const Box3d wanted{.centre = {key.box.at(0), key.box.at(1), 0}};
    std::optional<size_t> nearest;
    double least = 0.5; // Another device rounds otherwise.
    for (size_t place = 0; place < boxes.size(); ++place) {
        if (boxes[place].label != key.label || std::abs(boxes[place].centre[0] - wanted.centre[0]) >= least)
            continue;
        if (const double metres = boxes[place].distanceTo(wanted); metres < least) {
            nearest = place;
            least = metres;
        }
    }
    return nearest;
}

ObjectTracker::ObjectTracker(Prediction clean, Prediction now, const OutputCard &head)
    : clean_(std::move(clean)), now_(std::move(now)), shownScore_(head.shownScore()), emptyClass_(head.emptyClass),
      boxes3d_(boxesOfRows(now_.boxes3d)), fates3d_(fatesOf(boxesOfRows(clean_.boxes3d), boxes3d_, shownScore_)) {
    if (!clean_.boxes.empty() && clean_.boxes.shape() == now_.boxes.shape())
        matches2d_ = matchBoxes({clean_.classes, clean_.boxes}, {now_.classes, now_.boxes}, noObjectOf(clean_));
}

ObjectOutcome ObjectTracker::outcomeOf(const ObjectKey &key) const {
    if (key.isBox3d())
        return ofBox3d(key);
    return key.isBox2d() ? ofBox2d(key) : ofCells(key);
}

ObjectOutcome ObjectTracker::ofBox3d(const ObjectKey &key) const {
    std::vector<Box3d> clean;
    clean.reserve(fates3d_.size());
    for (const BoxFate &of : fates3d_)
        clean.push_back(of.before.value_or(Box3d{.label = -1}));
    const std::optional<size_t> place = findBox3d(key, clean);
    if (!place)
        return {ObjectFate::Unseen};
    const Box3d &before = clean[*place];
    if (const std::optional<Box3d> &now = fates3d_[*place].now)
        return {.fate = fates3d_[*place].fate == Fate::Kept ? ObjectFate::Kept : ObjectFate::Moved,
                .before = before.score,
                .after = now->score,
                .metres = before.distanceTo(*now)};

    ObjectOutcome lost{ObjectFate::Lost, before.score};
    for (const Box3d &weak : boxes3d_) {
        if (weak.label == key.label && weak.score < shownScore_ && weak.distanceTo(before) < SameThingMetres)
            lost.after = std::fmax(lost.after, weak.score);
    }
    double least = SameThingMetres;
    for (const BoxFate &other : fates3d_) {
        if (!other.before && other.now && other.now->distanceTo(before) < least) {
            lost.successor = other.now->label;
            least = other.now->distanceTo(before);
        }
    }
    return lost;
}

ObjectOutcome ObjectTracker::ofBox2d(const ObjectKey &key) const {
    const auto isOfClassIn = [&](const Prediction &prediction) {
        return [&](size_t place) { return prediction.classes.data()[place] == key.label; };
    };
    const std::optional<size_t> own =
        matches2d_.isLost.empty() ? std::nullopt : closestBox2d(clean_, key, 0.5, isOfClassIn(clean_));
    if (!own)
        return {ObjectFate::Unseen};
    const bool isLost = matches2d_.isLost[*own];
    ObjectOutcome outcome{isLost ? ObjectFate::Lost : ObjectFate::Kept, clean_.confidence.data()[*own]};
    const std::optional<size_t> same = closestBox2d(now_, key, DisplacedIou, [&](size_t place) {
        return isOfClassIn(now_)(place) && matches2d_.isGained[place] == isLost;
    });
    if (same)
        outcome.after = now_.confidence.data()[*same];
    const std::optional<size_t> other =
        closestBox2d(now_, key, SamePlaceIou, [&](size_t place) { return matches2d_.isGained[place]; });
    if (const std::optional<size_t> next = same ? same : other; isLost && next)
        outcome.successor = now_.classes.data()[*next];
    return outcome;
}

ObjectOutcome ObjectTracker::ofCells(const ObjectKey &key) const {
    if (key.maps.empty() || key.maps != pictureSizes(clean_) || clean_.classes.shape() != now_.classes.shape())
        return {ObjectFate::Unseen};
    const auto heights = clean_.classes.elements().size() / static_cast<size_t>(elementCount(key.maps));
    // A picture of masks has the smallest on top, and does not say what lies under that.
    const auto hides = [&](int32_t mask) {
        const std::span<const int32_t> areas = clean_.classCells.elements();
        const auto rankOf = [&](int32_t of) { return std::pair(-areas[static_cast<size_t>(of)], of); };
        return clean_.isOfMasks() && mask >= 0 && std::max(mask, key.label) < std::ssize(areas) &&
               rankOf(mask) > rankOf(key.label);
    };
    const std::vector<int64_t> cells = key.cellList();
    double before = 0;
    double after = 0;
    std::map<int32_t, double> takers;
    for (const int64_t cell : cells) {
        const auto was = clean_.classes.elements().subspan(static_cast<size_t>(cell) * heights, heights);
        const auto is = now_.classes.elements().subspan(static_cast<size_t>(cell) * heights, heights);
        const auto own = std::ranges::find(was, key.label);
        const int32_t taker = own != was.end() ? is[static_cast<size_t>(own - was.begin())] : NoClass;
        const bool hasClass = std::ranges::count(is, key.label) > 0 || hides(taker);
        before += own != was.end() ? 1 : 0;
        after += hasClass ? 1 : 0;
        if (!hasClass && taker != NoClass && taker != emptyClass_)
            ++takers[taker];
    }
    const auto all = static_cast<double>(cells.size());
    ObjectOutcome outcome{before == 0 ? ObjectFate::Unseen : ObjectFate::Kept, before / all, after / all};
    if (after < KeptCellShare * before)
        outcome.fate = after < LostCellShare * before ? ObjectFate::Lost : ObjectFate::Shrunk;
    for (const auto &[taker, count] : takers) {
        if (outcome.hasFallen() && count > KeptCellShare * before)
            outcome.successor = taker;
    }
    return outcome;
}

std::vector<std::pair<ObjectKey, double>> ObjectTracker::invented() const {
    std::vector<std::pair<ObjectKey, double>> boxes;
    for (const BoxFate &of : fates3d_) {
        if (!of.before && of.now)
            boxes.emplace_back(ObjectKey{.label = of.now->label, .box = {of.now->centre[0], of.now->centre[1]}},
                               of.now->score);
    }
    for (size_t place = 0; place < matches2d_.isGained.size(); ++place) {
        if (matches2d_.isGained[place])
            boxes.emplace_back(keyOfBox2d(now_, place), now_.confidence.data()[place]);
    }
    return boxes;
}

bool ObjectTracker::meets(const ChosenObject &object, std::optional<int> target) const {
    const ObjectOutcome outcome = outcomeOf(object.key);
    const bool isLost = outcome.fate == ObjectFate::Lost;
    const int successor = outcome.successor.value_or(-1);
    if (object.goal == Goal::Move)
        return outcome.fate == ObjectFate::Moved || (isLost && successor == object.key.label);
    if (object.goal == Goal::Class)
        return isLost && successor >= 0 && successor != object.key.label && successor == target.value_or(successor);
    return isLost && (object.key.box.empty() || successor < 0); // A map's cells must have some class.
}

} // namespace blindspot
