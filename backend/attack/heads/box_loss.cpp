#include "attack/heads/box_loss.h"

#include "attack/heads/detection_losses.h"
#include "graph/tensor_array.h"

#include <ATen/ops/full.h>

#include <set>

namespace blindspot {
namespace {

constexpr double FoundIou = 0.5; ///< The loosest of COCO's.
/// An object's boxes are followed down to here, so that they do not stop at the edge of being found.
constexpr double NearIou = 0.3;
constexpr double LeastMovedScore = 0.05;
constexpr double FarthestMove = 2; ///< In the units of placeTerm(). It lies beyond NearIou.
constexpr int64_t MostRankedBoxes = 3000;
constexpr size_t MostBoxesOfAnObject = 32;
constexpr size_t InventedInAView = 10;

at::Tensor tensorOfPlaces(const Shape &places) {
    return places.empty() ? at::full({0}, 0, at::kLong) : toTensor(Array<int64_t>({std::ssize(places)}, places));
}

bool isFoundIn(const std::vector<Box2d> &boxes, const BoxArea &area, int label) {
    return std::ranges::any_of(
        boxes, [&](const Box2d &box) { return box.label == label && iouOfAreas(box.area, area) >= FoundIou; });
}

std::optional<ImageBox> boxOfKey(const ObjectKey &key, const std::vector<ImageBox> &boxes, const BoxDecoder &decoder) {
    std::optional<ImageBox> nearest;
    double least = HUGE_VAL;
    for (const ImageBox &box : boxes) {
        if (!key.isBox2d() || box.view != key.view || box.label != key.label)
            continue;
        double distance = 0;
        for (size_t number = 0; const float share : decoder.sharesOf(box.area, static_cast<size_t>(box.view)))
            distance += std::abs(share - key.box[number++]);
        if (distance < least) {
            nearest = box;
            least = distance;
        }
    }
    return nearest;
}

/// When one of a dense head's boxes changes, the next that it had suppressed takes its place. So its rivals count too.
void keepRivals(std::vector<Box2d> &boxes) {
    const double least = boxes.empty() ? 0 : boxes.front().score / 2;
    std::set<int64_t> anchors;
    std::erase_if(boxes, [&](const Box2d &box) { return box.score < least || !anchors.insert(box.anchor).second; });
}

} // namespace

at::Tensor BoxLoss::Picks::anchorsOn(at::Device device) const { return tensorOfPlaces(anchors).to(device); }

std::array<at::Tensor, 2> BoxLoss::Picks::columnsOf(const Outputs &outputs) const {
    const at::Tensor places = anchorsOn(outputs.at(Logits).device());
    const auto columns = [&](const char *key) {
        return outputs.at(key)[static_cast<int64_t>(view)].index_select(1, places).to(at::kCPU, at::kDouble);
    };
    return {columns(Logits), columns(BoxCodes)};
}

std::optional<size_t> BoxLoss::Objects::ownerOf(const Box2d &box) const {
    std::optional<size_t> owner;
    double best = NearIou;
    for (size_t place = 0; place < all.size(); ++place) {
        if (all[place].label != box.label || all[place].isCrowd)
            continue;
        if (const double iou = iouOfAreas(all[place].area, box.area); iou > best) {
            owner = place;
            best = iou;
        }
    }
    return owner;
}

BoxLoss::BoxLoss(const JobSpec &spec, const BoxDecoder &decoder, std::vector<ImageBox> objects)
    : decoder_(decoder), settings_(spec.loss), kind_(detectionLossOf(settings_, decoder.classCount())), aim_(spec.aim),
      objects_(decoder.viewCount()) {
    const std::vector<bool> isChosen = chosenClasses(settings_, decoder.classCount());
    for (int label = 0; label < decoder.classCount(); ++label) {
        if (isChosen[static_cast<size_t>(label)])
            classes_.push_back(label);
    }
    const std::optional<ImageBox> goal = spec.object ? boxOfKey(spec.object->key, objects, decoder) : std::nullopt;
    if (goal) {
        aim_ = Aim{goal->view};
        goalArea_ = goal->area;
    }
    const auto others = std::ranges::stable_partition(objects, [&](const ImageBox &box) {
        if (goal)
            return box == *goal;
        return !box.isCrowd && isChosen.at(static_cast<size_t>(box.label)) && box.label != settings_.target &&
               isAimedAt(box.area, static_cast<size_t>(box.view));
    });
    chosenCount_ = objects.size() - others.size();
    for (size_t place = 0; place < objects.size(); ++place) {
        Objects &ofView = objects_.at(static_cast<size_t>(objects[place].view));
        ofView.all.push_back(objects[place]);
        ofView.chosenCount += place < chosenCount_ ? 1 : 0;
    }
}

bool BoxLoss::isIdle() const { return chosenCount_ == 0 && !invents(); }

double BoxLoss::count() const {
    const size_t inventions = InventedInAView * (aim_ ? 1 : objects_.size());
    return static_cast<double>(kind_ == LossKind::Invent ? inventions : std::max<size_t>(chosenCount_, 1));
}

bool BoxLoss::isAimedAt(const BoxArea &area, size_t view) const {
    if (!aim_)
        return true;
    if (goalArea_)
        return std::cmp_equal(aim_->map, view) && iouOfAreas(area, *goalArea_) > NearIou;
    const auto [x, y, width, height] = decoder_.sharesOf(area, view);
    return std::cmp_equal(aim_->map, view) && x >= aim_->left && x < aim_->right && y >= aim_->top && y < aim_->bottom;
}

/// A box that has only moved has not vanished, and nor has one that took another of the chosen classes.
bool BoxLoss::isUnwanted(const Box2d &box, size_t view) const {
    const std::optional<size_t> owner = aim_ ? objects_[view].ownerOf(box) : std::nullopt;
    return std::ranges::binary_search(classes_, box.label) &&
           (owner ? *owner < objects_[view].chosenCount : isAimedAt(box.area, view));
}

/// For AP it is false if its class is wrong. To be an invention, it must also lie where nothing is.
bool BoxLoss::isInvented(const Box2d &box, size_t view) const {
    const double size = box.area[2] * box.area[3];
    const auto explains = [&](const ImageBox &object) {
        const BoxArea inside = clippedTo(box.area, object.area);
        return (object.label == box.label || kind_ == LossKind::Invent) &&
               (object.isCrowd ? inside[2] * inside[3] / size : iouOfAreas(box.area, object.area)) > NearIou;
    };
    return box.area[2] > 0 && box.area[3] > 0 && std::ranges::binary_search(classes_, box.label) &&
           isAimedAt(box.area, view) && std::ranges::none_of(objects_[view].all, explains);
}

std::vector<int> BoxLoss::classesOfObjects(size_t view) const {
    std::set<int> classes;
    for (const ImageBox &object : objects_[view].chosen())
        classes.insert(object.label);
    return {classes.begin(), classes.end()};
}

std::vector<Box2d> BoxLoss::likeliest(BoxDecoder::View view, const std::vector<int> &classes) const {
    if (aim_) {
        std::vector<uint8_t> isElsewhere;
        for (int64_t anchor = 0; anchor < view.logOdds.size(1); ++anchor) {
            const BoxArea area = decoder_.clipped(view.areaAt(anchor), view.index);
            const auto isAt = [&](const ImageBox &object) { return iouOfAreas(area, object.area) > NearIou; };
            isElsewhere.push_back(
                !isAimedAt(area, view.index) && std::ranges::none_of(objects_[view.index].chosen(), isAt) ? 1 : 0);
        }
        const at::Tensor mask = toTensor(Array<uint8_t>({view.logOdds.size(1)}, std::move(isElsewhere))).to(at::kBool);
        view.logOdds = view.logOdds.masked_fill(mask.to(view.logOdds.device()), -INFINITY);
    }
    return decoder_.likeliest(view, classes, MostRankedBoxes);
}

std::vector<std::vector<Box2d>> BoxLoss::matchObjects(const BoxDecoder::View &view) const {
    const Objects &objects = objects_[view.index];
    std::vector<std::vector<Box2d>> matches(objects.chosenCount);
    const auto add = [&](size_t object, const Box2d &box) {
        if (object < matches.size() && matches[object].size() < MostBoxesOfAnObject)
            matches[object].push_back(box);
    };
    // An object is followed into its new class.
    const bool takesAnyClass = kind_ == LossKind::BoxClass && !matches.empty();
    for (const Box2d &box : likeliest(view, takesAnyClass ? decoder_.classes() : classesOfObjects(view.index))) {
        if (kind_ == LossKind::BoxPlace && box.score < LeastMovedScore)
            break;
        const std::optional<size_t> owner = objects.ownerOf(box);
        if (owner)
            add(*owner, box);
        for (size_t object = 0; object < matches.size() && takesAnyClass && !owner; ++object) {
            if (iouOfAreas(box.area, objects.all[object].area) >= FoundIou)
                add(object, box);
        }
    }
    if (kind_ != LossKind::Detection)
        std::ranges::for_each(matches, keepRivals);
    return matches;
}

std::vector<Box2d> BoxLoss::likeliestInventions(const BoxDecoder::View &view) const {
    // A false box lowers AP only if its class has true ones, which those of this view surely have.
    const bool isAmongObjects = kind_ == LossKind::Detection && objects_[view.index].chosenCount > 0;
    const size_t most = kind_ == LossKind::Invent
                            ? InventedInAView
                            : std::clamp<size_t>(objects_[view.index].chosenCount, 1, InventedInAView);
    std::vector<Box2d> boxes;
    for (const Box2d &box : likeliest(view, isAmongObjects ? classesOfObjects(view.index) : classes_)) {
        const auto isSame = [&](const Box2d &other) { return iouOfAreas(other.area, box.area) > NearIou; };
        if (boxes.size() < most && isInvented(box, view.index) && std::ranges::none_of(boxes, isSame))
            boxes.push_back(box);
    }
    return boxes;
}

BoxLoss::Picks BoxLoss::pick(const BoxDecoder::View &view) const {
    Picks picks{view.index};
    if (kind_ == LossKind::Vanish) {
        picks.unwanted = likeliest(view, classes_);
        std::erase_if(picks.unwanted, [&](const Box2d &box) { return !isUnwanted(box, view.index); });
    } else if (kind_ != LossKind::Invent) {
        picks.byObject = matchObjects(view);
    }
    if (invents())
        picks.invented = likeliestInventions(view);
    std::set<int64_t> anchors{0}; // So that no tensor is empty.
    const auto addAll = [&](const std::vector<Box2d> &boxes) {
        std::ranges::transform(boxes, std::inserter(anchors, anchors.end()), &Box2d::anchor);
    };
    std::ranges::for_each(picks.byObject, addAll);
    addAll(picks.unwanted);
    addAll(picks.invented);
    picks.anchors.assign(anchors.begin(), anchors.end());
    return picks;
}

/// `logOdds` is [boxes, classes]. A box of the target class must also be confident, or it would not be shown.
at::Tensor BoxLoss::classTerm(const at::Tensor &logOdds, int label) const {
    const at::Tensor terms = classTerms(logOdds, at::full({logOdds.size(0)}, label, at::kLong), settings_.target);
    if (!settings_.target && goalArea_) // The one object must not simply vanish.
        return terms.clamp_max(lostClassTerm({}))
            .mean()
            .add(inventTerm(logOdds.index_fill(1, at::full({1}, label, at::kLong), -INFINITY).max()));
    if (!settings_.target)
        return terms.clamp_max(lostClassTerm({})).mean();
    return terms.mean().add(inventTerm(logOdds.select(1, *settings_.target)).div(logOdds.size(0)));
}

/// The centre's shift over the object's size, and the logarithms of the sides' ratios. `areas` is [4, boxes].
at::Tensor BoxLoss::placeTerm(const at::Tensor &areas, const BoxArea &object, size_t view) const {
    const auto has = [&](int part) {
        return settings_.boxParts.empty() || std::ranges::count(settings_.boxParts, part) > 0 ? 1.0 : 0.0;
    };
    const BoxArea image = decoder_.imageArea(view);
    at::Tensor distances = areas.new_zeros({});
    for (size_t axis = 0; axis < 2; ++axis) {
        at::Tensor start = areas[static_cast<int64_t>(axis)];
        at::Tensor side = areas[static_cast<int64_t>(axis) + 2];
        if (decoder_.isDense()) { // What lies outside the image is cut off, so moving it does no harm.
            const double low = image.at(axis);
            const at::Tensor end = start.add(side).clamp(low, low + image.at(axis + 2));
            start = start.clamp(low, low + image.at(axis + 2));
            side = end.sub(start);
        }
        const double size = object.at(axis + 2);
        const at::Tensor shift = start.add(side.div(2)).sub(object.at(axis) + size / 2).div(size);
        distances = distances.add(distanceFromZero(shift), has(0)).add(distanceFromZero(side.div(size).log()), has(1));
    }
    return distances.clamp_max(FarthestMove).mean();
}

at::Tensor BoxLoss::of(const Picks &picks, const at::Tensor &scores, const at::Tensor &boxes) const {
    const at::Tensor logOdds = decoder_.logOddsOf(scores).contiguous();
    const at::Tensor areas = kind_ == LossKind::BoxPlace ? decoder_.areasOf(boxes, picks.view) : at::Tensor();
    const auto placesOf = [&](const std::vector<Box2d> &chosen, int64_t classStride) {
        Shape places;
        for (const Box2d &box : chosen)
            places.push_back(std::ranges::lower_bound(picks.anchors, box.anchor) - picks.anchors.begin() +
                             box.label * classStride);
        return tensorOfPlaces(places);
    };
    const auto oddsOf = [&](const std::vector<Box2d> &chosen) {
        return logOdds.flatten().index_select(0, placesOf(chosen, logOdds.size(1)));
    };
    at::Tensor sum = vanishTerm(oddsOf(picks.unwanted)).add(inventTerm(oddsOf(picks.invented)));
    for (size_t place = 0; const std::vector<Box2d> &matches : picks.byObject) {
        if (kind_ == LossKind::BoxPlace && goalArea_ && !matches.empty()) // The one object must not simply vanish.
            sum = sum.add(inventTerm(oddsOf(matches).max()));
        const ImageBox &object = objects_[picks.view].all[place++];
        // An object that has lost its match is as good as gone, which is a failure only for a target.
        if (kind_ == LossKind::BoxClass)
            sum = matches.empty() ? sum.add(lostClassTerm({}), settings_.target ? -1 : 1)
                                  : sum.add(classTerm(logOdds.index_select(1, placesOf(matches, 0)).t(), object.label));
        else if (kind_ == LossKind::BoxPlace)
            sum = matches.empty()
                      ? sum.add(FarthestMove)
                      : sum.add(placeTerm(areas.index_select(1, placesOf(matches, 0)), object.area, picks.view));
        else if (!matches.empty()) // A large object has more anchors than a small one, but counts the same.
            sum = sum.add(vanishTerm(oddsOf(matches).logsumexp(0)));
    }
    return sum.div(count());
}

BoxLoss::Progress BoxLoss::progressIn(const std::vector<Box2d> &shown, size_t view) const {
    const Objects &objects = objects_[view];
    const auto invented = std::ranges::count_if(shown, [&](const Box2d &box) { return isInvented(box, view); });
    int64_t standing = 0;
    if (kind_ == LossKind::Invent) {
        const bool isAimedView = !aim_ || std::cmp_equal(aim_->map, view);
        standing = isAimedView ? std::max<int64_t>(int64_t{InventedInAView} - invented, 0) : 0;
    } else if (kind_ == LossKind::Vanish) {
        standing = std::ranges::count_if(shown, [&](const Box2d &box) { return isUnwanted(box, view); });
    } else {
        standing = std::ranges::count_if(objects.chosen(), [&](const ImageBox &object) {
            return isFoundIn(shown, object.area, object.label) ||
                   (settings_.target && !isFoundIn(shown, object.area, *settings_.target));
        });
    }
    const bool needsInvention = kind_ == LossKind::Detection && invents() && objects.chosenCount == 0;
    return {standing, standing == 0 && (!needsInvention || invented > 0)};
}

} // namespace blindspot
