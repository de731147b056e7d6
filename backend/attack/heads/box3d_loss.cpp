#include "attack/heads/box3d_loss.h"

#include "attack/heads/detection_losses.h"
#include "core/errors.h"
#include "core/text.h"
#include "graph/tensor_array.h"

#include <ATen/ops/where.h>

#include <numbers>

namespace blindspot {
namespace {

using BoxValues = Box3dDecoder::Values;

constexpr double MatchMetres = 4; ///< The loosest of nuScenes' distances.
constexpr size_t InventedPerClass = 10;

double distanceFrom(const Box3d &box, double x, double y) {
    return std::sqrt((box.centre[0] - x) * (box.centre[0] - x) + (box.centre[1] - y) * (box.centre[1] - y));
}

} // namespace

void requireObjects(const std::vector<int> &wanted, const std::vector<Box3d> &objects) {
    std::vector<std::string> numbers;
    for (const Box3d &object : objects) {
        if (object.score > 0)
            numbers.push_back(std::to_string(object.number));
    }
    for (const int number : wanted) {
        if (std::ranges::count(objects, number, &Box3d::number) == 0)
            throw BadInput("--objects names " + std::to_string(number) + ", but the frame has " +
                           (numbers.empty() ? "no box" : "the boxes " + joined(numbers)) + " of the model's classes.");
    }
}

Box3dLoss::Box3dLoss(const JobSpec &spec, const Box3dDecoder &decoder, const Box3dTruth &truth,
                     std::vector<Box3d> objects, const std::vector<DecodedBox> &clean)
    : decoder_(decoder), truth_(truth), settings_(spec.loss), kind_(detectionLossOf(settings_, decoder.classCount())),
      aim_(spec.aim), hasGoal_(spec.object.has_value()), grid_(spec.card.output.boxGrid()),
      shownScore_(spec.card.output.shownScore()), isClassChosen_(chosenClasses(settings_, decoder.classCount())),
      objects_(std::move(objects)) {
    for (const Box3d &object : objects_) {
        const bool isNamed =
            settings_.objects.empty() ? object.score > 0 : std::ranges::count(settings_.objects, object.number) > 0;
        isChosen_.push_back(isNamed && isClassChosen_.at(static_cast<size_t>(object.label)) && isAimedAt(object) &&
                            object.label != settings_.target);
    }
    for (const DecodedBox *match : pair(clean))
        wasMatched_.push_back(match != nullptr);
}

bool Box3dLoss::isIdle() const {
    return kind_ != LossKind::Detection && kind_ != LossKind::Invent && std::ranges::count(isChosen_, true) == 0;
}

bool Box3dLoss::isAimedAt(const Box3d &box) const {
    const auto share = [&](size_t side) {
        const GridAxis axis = grid_.facingUp().at(side);
        return grid_.shareAlong(axis, box.centre.at(axis.index));
    };
    return !aim_ ||
           (share(0) >= aim_->top && share(0) < aim_->bottom && share(1) >= aim_->left && share(1) < aim_->right);
}

std::vector<const DecodedBox *> Box3dLoss::pair(const std::vector<DecodedBox> &boxes) const {
    std::vector<const DecodedBox *> matches(objects_.size());
    for (const DecodedBox &found : boxes) {
        std::optional<size_t> nearest;
        double least = MatchMetres;
        for (size_t object = 0; object < objects_.size(); ++object) {
            const double distance = objects_[object].distanceTo(found.box);
            if (matches[object] == nullptr && objects_[object].label == found.box.label && distance < least) {
                nearest = object;
                least = distance;
            }
        }
        if (nearest)
            matches[*nearest] = &found;
    }
    return matches;
}

std::optional<size_t> Box3dLoss::ownerOf(int label, double x, double y) const {
    // An object that has become another class has not vanished. Those of the class itself come first.
    const double otherMetres = kind_ == LossKind::Vanish ? SameThingMetres : 0;
    std::optional<size_t> owner;
    double least = HUGE_VAL;
    for (size_t object = 0; object < objects_.size(); ++object) {
        const bool isOfClass = objects_[object].label == label;
        if (!isOfClass && otherMetres == 0)
            continue;
        const double distance = distanceFrom(objects_[object], x, y);
        const double rank = distance + (isOfClass ? 0 : MatchMetres);
        if (distance < (isOfClass ? MatchMetres : otherMetres) && rank < least) {
            owner = object;
            least = rank;
        }
    }
    return owner;
}

Box3dLoss::Value Box3dLoss::vanishing(const BoxValues &values, const std::vector<DecodedBox> &boxes) const {
    const auto isOwned = [&](int label, double x, double y) {
        const std::optional<size_t> owner = ownerOf(label, x, y);
        return owner && isChosen_[*owner];
    };
    const at::Tensor centres = decoder_.centresOf(values).detach();
    const auto centre = centres.accessor<double, 3>();
    std::vector<Candidate> owned;
    for (int label = 0; label < decoder_.classCount(); ++label) {
        const auto ofTask = centre[decoder_.taskOf(label)];
        for (int64_t place = 0; place < centres.size(1); ++place) {
            if (isOwned(label, ofTask[place][0], ofTask[place][1]))
                owned.push_back({label, place});
        }
    }
    // A weak box still counts towards mAP.
    const double leastScore = kind_ == LossKind::Vanish ? shownScore_ : 0;
    const auto stands = [&](const DecodedBox &found) {
        return found.box.score >= leastScore && isOwned(found.box.label, found.box.centre[0], found.box.centre[1]);
    };
    const int64_t count = std::max<int64_t>(std::ranges::count(isChosen_, true), 1);
    return {vanishTerm(Box3dDecoder::logitsOf(values, owned)).div(count), std::ranges::none_of(boxes, stands)};
}

std::vector<Candidate> Box3dLoss::likeliestInventions(const BoxValues &values, const at::Tensor &centres,
                                                      int label) const {
    const auto centre = centres.accessor<double, 3>()[decoder_.taskOf(label)];
    const Array<int64_t> order = toArray<int64_t>(
        values.logits[label].detach().nan_to_num(-INFINITY).argsort(/*stable=*/true, 0, /*descending=*/true));
    const auto isInGrid = [&](const Box3d &box, size_t axis) {
        return box.centre.at(axis) >= grid_.range.at(axis) && box.centre.at(axis) <= grid_.range.at(axis + 3);
    };
    std::vector<Candidate> chosen;
    std::vector<Box3d> taken; // Nearer ones would be suppressed, or be one box to the eye.
    for (const int64_t place : order.elements()) {
        const Box3d box{.centre = {centre[place][0], centre[place][1], 0}, .label = label};
        const auto isBeside = [&](const Box3d &other) { return other.distanceTo(box) < SameThingMetres; };
        if (!isInGrid(box, 0) || !isInGrid(box, 1) || !isAimedAt(box) || std::ranges::any_of(taken, isBeside) ||
            ownerOf(label, box.centre[0], box.centre[1]) ||
            (kind_ == LossKind::Invent && std::ranges::any_of(objects_, isBeside)) || !truth_.wouldCount(box))
            continue;
        chosen.push_back({label, place});
        taken.push_back(box);
        if (chosen.size() == InventedPerClass)
            break;
    }
    return chosen;
}

Box3dLoss::Value Box3dLoss::inventing(const BoxValues &values) const {
    const at::Tensor centres = decoder_.centresOf(values).detach();
    std::vector<Candidate> all;
    for (int label = 0; label < decoder_.classCount(); ++label) {
        if (isClassChosen_[static_cast<size_t>(label)])
            std::ranges::copy(likeliestInventions(values, centres, label), std::back_inserter(all));
    }
    const at::Tensor logits = Box3dDecoder::logitsOf(values, all);
    return {inventTerm(logits).div(std::max<int64_t>(logits.numel(), 1)),
            logits.sigmoid().ge(shownScore_).all().item<bool>()};
}

/// By object, BEV-Attack's three means: over centre and size together, of the angle, and over the velocity.
at::Tensor Box3dLoss::placeTerms(const at::Tensor &geometry, const std::vector<Box3d> &objects) const {
    constexpr double Pi = std::numbers::pi;
    const auto has = [&](int part) {
        return settings_.boxParts.empty() || std::ranges::count(settings_.boxParts, part) > 0 ? 1.0 : 0.0;
    };
    const double share = 1 / (3 * std::max(has(0) + has(1), 1.0));
    const at::Tensor truth = toTensor(toRows(objects)).narrow(1, 0, geometry.size(1));
    const at::Tensor differences = at::where(truth.isnan(), 0, geometry.sub(truth.nan_to_num()));
    const auto sumOf = [&](int64_t first, int64_t count) {
        return distanceFromZero(differences.narrow(1, first, count)).sum(1);
    };
    const at::Tensor turns = distanceFromZero(differences.select(1, 6).add(Pi).remainder(2 * Pi).sub(Pi));
    return sumOf(0, 3)
        .mul(has(0) * share)
        .add(sumOf(3, 3), has(1) * share)
        .add(turns, has(2))
        .add(sumOf(7, 2), has(3) / 2);
}

at::Tensor Box3dLoss::takingOver(const BoxValues &values) const {
    const at::Tensor centres = decoder_.centresOf(values).detach();
    const auto chosen = std::ranges::find(isChosen_, true);
    std::vector<Candidate> rivals;
    for (int label = 0; label < decoder_.classCount() && chosen != isChosen_.end(); ++label) {
        const Box3d &object = objects_[static_cast<size_t>(chosen - isChosen_.begin())];
        const auto centre = centres.accessor<double, 3>()[decoder_.taskOf(label)];
        const bool isWanted = label != object.label && label == settings_.target.value_or(label);
        for (int64_t place = 0; place < centres.size(1) && isWanted; ++place) {
            if (distanceFrom(object, centre[place][0], centre[place][1]) < SameThingMetres / 2)
                rivals.push_back({label, place});
        }
    }
    const at::Tensor logits = Box3dDecoder::logitsOf(values, rivals);
    return inventTerm(rivals.empty() ? logits : logits.max());
}

Box3dLoss::Value Box3dLoss::ofMatches(const BoxValues &values, const std::vector<DecodedBox> &boxes) const {
    const std::vector<const DecodedBox *> matches = pair(boxes);
    std::vector<Candidate> candidates;
    std::vector<Box3d> matched;
    Shape labels;
    Shape places;
    double lost = 0;
    for (size_t object = 0; object < objects_.size(); ++object) {
        lost += isChosen_[object] && wasMatched_[object] && matches[object] == nullptr ? 1 : 0;
        if (!isChosen_[object] || matches[object] == nullptr)
            continue;
        matched.push_back(objects_[object]);
        labels.push_back(candidates.emplace_back(matches[object]->from).label);
        places.push_back(candidates.back().place);
    }
    const bool isOfClasses = kind_ == LossKind::BoxClass;
    const at::Tensor logits = values.logits.index_select(1, indexTensor(places)).t();
    at::Tensor terms = isOfClasses || matched.empty() ? classTerms(logits, indexTensor(labels), settings_.target)
                                                      : placeTerms(decoder_.geometryOf(values, candidates), matched);
    if (hasGoal_)
        terms = terms.add(inventTerm(Box3dDecoder::logitsOf(values, candidates)));
    const double lostTerm = isOfClasses ? lostClassTerm(settings_.target) : MatchMetres;
    return {terms.sum().add(lost * lostTerm).div(std::max(static_cast<double>(matched.size()) + lost, 1.0)),
            settings_.target ? terms.eq(0).all().item<bool>() : matched.empty()};
}

Box3dLoss::Value Box3dLoss::of(const BoxValues &values, const std::vector<DecodedBox> &boxes) const {
    if (kind_ == LossKind::BoxClass && hasGoal_)
        return {vanishing(values, boxes).loss.add(takingOver(values))};
    if (kind_ == LossKind::BoxClass || kind_ == LossKind::BoxPlace)
        return ofMatches(values, boxes);
    if (kind_ == LossKind::Invent)
        return inventing(values);
    Value gone = vanishing(values, boxes);
    if (kind_ == LossKind::Vanish || !settings_.objects.empty())
        return gone;
    const Value invented = inventing(values);
    return {gone.loss.add(invented.loss), gone.isFooled && invented.isFooled};
}

} // namespace blindspot
