#include "attack/heads/box_decoder.h"

#include "core/errors.h"
#include "graph/tensor_array.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/log_sigmoid.h>
#include <ATen/ops/logaddexp.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros_like.h>

#include <cfloat>
#include <cmath>

namespace blindspot {
namespace {

constexpr int64_t MostCandidates = 30000;        ///< As in Ultralytics' code.
constexpr int64_t MostCandidatesOfALevel = 1000; ///< As in torchvision's.

/// In the order of BoxDecoder::Code. docs/detectors-2d.md says where the numbers are from.
constexpr auto RulesByCode = std::to_array<std::pair<std::string_view, BoxDecoder::Rules>>({
    {"detr", {-1, 1, 100, 0, 1}},
    {"yolov5", {0.001, 0.6, 300, 0.25, 0.45}},
    {"yolov8", {0.001, 0.7, 300, 0.25, 0.7}},
    {"retinanet", {0.05, 0.5, 300, 0.5, 0.5}},
    {"xyxy", {0.05, 0.6, 100, 0.5, 0.6}},
});

/// Each class against all others. It holds where the winner's probability rounds to 1.
at::Tensor logOddsOfSoftmax(const at::Tensor &logits) {
    const at::Tensor isBest =
        at::zeros_like(logits, at::kBool).scatter_(0, std::get<1>(logits.max(0, /*keepdim=*/true)), true);
    const at::Tensor lead = logits.sub(logits.masked_fill(isBest, -INFINITY).logsumexp(0, /*keepdim=*/true));
    const at::Tensor logs = logits.log_softmax(0).masked_fill(isBest, -1);
    return at::where(isBest, lead, logs.sub(logs.exp().neg().log1p()));
}

/// Of the product of two sigmoids, which is 1 / (1 + e^-a + e^-b + e^-(a + b)).
at::Tensor logOddsOfBoth(const at::Tensor &one, const at::Tensor &other) {
    return at::logaddexp(one.neg(), other.add(at::log_sigmoid(one)).neg()).neg();
}

/// A level's anchors run row by row, so the next level begins where their centres go back. `anchors` is [4, anchors].
Shape levelEndsOf(const at::Tensor &anchors) {
    const Array<double> centres = toArray<double>(anchors.narrow(0, 0, 2).add(anchors.narrow(0, 2, 2)).div(2));
    const int64_t count = anchors.size(1);
    Shape ends;
    for (int64_t anchor = 1; anchor < count; ++anchor) {
        const double across = centres.data()[anchor] - centres.data()[anchor - 1];
        const double down = centres.data()[count + anchor] - centres.data()[count + anchor - 1];
        if (down < -1 || (down <= 1 && across < -1))
            ends.push_back(anchor);
    }
    ends.push_back(count);
    return ends;
}

Box2d boxIn(const BoxDecoder::View &view, int64_t anchor, int64_t label, double logOdds) {
    // Rounded as the model's own would be, for the same ties.
    const auto score = static_cast<float>(1 / (1 + std::exp(-logOdds)));
    return {anchor, static_cast<int>(label), score, view.areaAt(anchor)};
}

void sortByScore(std::vector<Box2d> &boxes) {
    std::ranges::sort(boxes, {}, [](const Box2d &box) { return std::tuple(-box.score, box.anchor, box.label); });
}

/// `logOdds` has a row for each of `classes`, and begins at the anchor `first`.
void addLikeliest(std::vector<Box2d> &boxes, const BoxDecoder::View &view, const at::Tensor &logOdds,
                  const std::vector<int> &classes, int64_t first, int64_t most) {
    // The likeliest pairs lie at the likeliest anchors, which are far fewer to rank.
    const int64_t count = std::min(most, logOdds.size(1));
    const at::Tensor anchors = std::get<1>(logOdds.amax(0).topk(count));
    const at::Tensor pairs = logOdds.index_select(1, anchors).flatten();
    const auto [best, places] = pairs.topk(std::min(most, pairs.numel()));
    const Array<int64_t> anchorAt = toArray<int64_t>(anchors);
    const Array<double> odds = toArray<double>(best);
    const Array<int64_t> ranked = toArray<int64_t>(places);
    for (size_t rank = 0; const int64_t place : ranked.elements()) {
        if (const double own = odds.data()[rank++]; own > -HUGE_VAL)
            boxes.push_back(
                boxIn(view, first + anchorAt.data()[place % count], classes[static_cast<size_t>(place / count)], own));
    }
}

} // namespace

BoxDecoder::BoxDecoder(const Head::Setup &setup)
    : hasThreshold_(setup.spec.card.output.threshold.has_value()), scores_(setup.spec.card.output.scores),
      classCount_(static_cast<int>(setup.shapes.at(Logits).at(1))) {
    const OutputCard &card = setup.spec.card.output;
    const std::string code = card.code.empty() ? "detr" : card.code;
    const auto *row = std::ranges::find(RulesByCode, code, &decltype(RulesByCode)::value_type::first);
    if (row == RulesByCode.end())
        throw BadInput("The model's card has the code \"" + code + "\", which is none of a 2D detector's.");
    code_ = static_cast<Code>(row - RulesByCode.begin());
    if (!isDense() && card.nms)
        throw BadInput(R"(The model's card has "nms", but the code "detr" suppresses nothing; take the code "xyxy".)");
    rules_ = row->second;
    if (isSoftmax())
        rules_.mostBoxes = static_cast<size_t>(setup.shapes.at(Logits).at(2));
    rules_.nms = card.nms.value_or(rules_.nms);
    rules_.shownNms = card.nms.value_or(rules_.shownNms);
    rules_.shownScore = card.threshold.value_or(rules_.shownScore);
    if (card.maxBoxes)
        rules_.mostBoxes = static_cast<size_t>(*card.maxBoxes);
    classCount_ -= code_ == Code::Detr || code_ == Code::YoloV5 ? 1 : 0;
    for (size_t view = 0; view < setup.frame.ownViewCount(); ++view)
        geometry_.emplace_back(setup.spec.card.input, setup.frame.sizeOf(view));
    // Some copies of the scores, and of the boxes as doubles.
    const Shape &scores = setup.shapes.at(Logits);
    workingBytes_ = (6 * scores.at(1) * (isDense() ? std::max<int64_t>(setup.valueBytes, 4) : 8) + 256) * scores.at(2);
}

std::vector<int> BoxDecoder::classes() const {
    std::vector<int> all(static_cast<size_t>(classCount_));
    std::iota(all.begin(), all.end(), 0);
    return all;
}

void BoxDecoder::learnFrom(const Outputs &clean) {
    const at::Tensor &scores = clean.at(Logits);
    if (code_ == Code::RetinaNet)
        levelEnds_ = levelEndsOf(clean.at(BoxCodes)[0].narrow(0, 4, 4));
    if (scores_ == "logits" || (!isDense() && (hasThreshold_ || !scores_.empty())))
        return;
    const bool areShares = !scores.lt(0).any().item<bool>() && !scores.gt(1).any().item<bool>();
    if (!isDense()) {
        areProbabilities_ = areShares && scores.sum(1).sub(1).abs().max().item<double>() < 1e-2;
        return;
    }
    if (!areShares && (isYolo() || !scores_.empty()))
        throw BadInput(R"(The detector's scores are not all from 0 to 1; check "code" in its card, or if they are )"
                       R"(logits, give it "scores": "logits".)");
    areProbabilities_ = areShares;
}

at::Tensor BoxDecoder::logOddsOf(const at::Tensor &scores) const {
    at::Tensor logits = scores.to(at::promoteTypes(scores.scalar_type(), isDense() ? at::kFloat : at::kDouble));
    if (areProbabilities_) {
        const at::Tensor logs = logits.add(FLT_MIN).log();
        logits = isDense() ? logs.sub(logits.neg().add(1).clamp_min(FLT_EPSILON / 8).log()) : logs;
    }
    if (code_ == Code::YoloV5)
        return logOddsOfBoth(logits.narrow(0, 0, 1), logits.narrow(0, 1, classCount_));
    return (isSoftmax() ? logOddsOfSoftmax(logits) : logits).narrow(0, 0, classCount_);
}

at::Tensor BoxDecoder::areasOf(const at::Tensor &boxes, size_t view) const {
    const InputGeometry &input = geometry_.at(view);
    const auto column = [](auto across, auto down) {
        return toTensor(Array<double>({2, 1}, {static_cast<double>(across), static_cast<double>(down)}));
    };
    const at::Tensor numbers = boxes.to(at::kCPU, at::kDouble);
    at::Tensor place = numbers.narrow(0, 0, 2);
    at::Tensor size = numbers.narrow(0, 2, 2);
    if (code_ == Code::Detr) {
        place = place.mul(column(input.padded.width, input.padded.height));
        size = size.mul(column(input.padded.width, input.padded.height));
    } else if (code_ == Code::RetinaNet) {
        const at::Tensor anchorSize = numbers.narrow(0, 6, 2).sub(numbers.narrow(0, 4, 2));
        place = place.add(0.5).mul(anchorSize).add(numbers.narrow(0, 4, 2));
        size = size.clamp_max(std::log(1000.0 / 16)).exp().mul(anchorSize);
    }
    if (code_ == Code::Corners)
        size = size.sub(place);
    else
        place = place.sub(size.div(2));
    const at::Tensor scale = column(input.scaleAcross(), input.scaleDown());
    return at::cat({place.add(column(input.left, input.top)).div(scale), size.div(scale)});
}

BoxDecoder::View BoxDecoder::view(const Outputs &outputs, size_t index) const {
    const at::NoGradGuard onlyChooses;
    const at::Tensor scores = outputs.at(Logits)[static_cast<int64_t>(index)];
    const at::Tensor areas = areasOf(outputs.at(BoxCodes)[static_cast<int64_t>(index)], index);
    // What is not a number is no box.
    const at::Tensor isBroken = areas.isfinite().all(0).logical_not().to(scores.device());
    const at::Tensor logOdds = logOddsOf(scores).nan_to_num(-HUGE_VAL).masked_fill_(isBroken, -INFINITY);
    auto [highest, best] = (isDense() ? logOdds : scores).max(0);
    if (isDense())
        best.masked_fill_(highest.le(std::log(rules_.shownScore / (1 - rules_.shownScore))), classCount_);
    return {index, logOdds, toArray<double>(areas.t()), toArray<int32_t>(best)};
}

std::vector<Box2d> BoxDecoder::likeliest(const View &view, const std::vector<int> &classes, int64_t most) const {
    std::vector<Box2d> boxes;
    if (classes.empty())
        return boxes;
    const at::Tensor rows = toTensor(Array<int64_t>({std::ssize(classes)}, Shape(classes.begin(), classes.end())));
    addLikeliest(boxes, view, view.logOdds.index_select(0, rows.to(view.logOdds.device())), classes, 0, most);
    for (Box2d &box : boxes)
        box.area = clipped(box.area, view.index);
    sortByScore(boxes);
    return boxes;
}

std::vector<Box2d> BoxDecoder::candidates(const View &view) const {
    std::vector<Box2d> boxes;
    if (isSoftmax()) { // Each query has one class, even if "no object" is likelier.
        const auto [highest, best] = view.logOdds.max(0);
        const Array<double> odds = toArray<double>(highest);
        const Array<int64_t> labels = toArray<int64_t>(best);
        for (int64_t query = 0; query < highest.numel(); ++query) {
            if (odds.data()[query] > -HUGE_VAL)
                boxes.push_back(boxIn(view, query, labels.data()[query], odds.data()[query]));
        }
    } else if (code_ == Code::RetinaNet) {
        for (int64_t first = 0; const int64_t end : levelEnds_) {
            addLikeliest(boxes, view, view.logOdds.slice(1, first, end), classes(), first, MostCandidatesOfALevel);
            first = end;
        }
    } else {
        addLikeliest(boxes, view, view.logOdds, classes(), 0, MostCandidates);
    }
    sortByScore(boxes);
    return boxes;
}

BoxArea BoxDecoder::imageArea(size_t view) const {
    const InputGeometry &input = geometry_.at(view);
    const auto across = [&](int64_t pixels) { return static_cast<double>(pixels) / input.scaleAcross(); };
    const auto down = [&](int64_t pixels) { return static_cast<double>(pixels) / input.scaleDown(); };
    return {across(input.left), down(input.top), across(input.cropped.width), down(input.cropped.height)};
}

BoxArea BoxDecoder::clipped(const BoxArea &area, size_t view) const {
    return isDense() ? clippedTo(area, imageArea(view)) : area;
}

/// YOLO clips its boxes after the suppression, and torchvision before it.
std::vector<Box2d> BoxDecoder::suppressed(std::vector<Box2d> boxes, double iou, size_t view) const {
    const auto clip = [&] {
        for (Box2d &box : boxes)
            box.area = clipped(box.area, view);
    };
    if (!isYolo())
        clip();
    boxes = suppressOverlaps(boxes, isDense() ? iou : HUGE_VAL, rules_.mostBoxes);
    if (isYolo())
        clip();
    return boxes;
}

std::vector<Box2d> BoxDecoder::scored(std::vector<Box2d> candidates, size_t view) const {
    std::erase_if(candidates, [&](const Box2d &box) { return box.score <= static_cast<float>(rules_.leastScore); });
    return suppressed(std::move(candidates), rules_.nms, view);
}

std::vector<Box2d> BoxDecoder::shown(const View &view, std::vector<Box2d> candidates) const {
    // Only torchvision shows several classes at one anchor.
    std::erase_if(candidates, [&](const Box2d &box) {
        return isDense() && !isYolo() ? box.score <= rules_.shownScore : view.best.data()[box.anchor] != box.label;
    });
    return isDense() ? suppressed(std::move(candidates), rules_.shownNms, view.index) : candidates;
}

std::array<float, 4> BoxDecoder::sharesOf(const BoxArea &area, size_t view) const {
    const InputGeometry &input = geometry_.at(view);
    const BoxArea image = imageArea(view);
    const double width = static_cast<double>(input.padded.width) / input.scaleAcross();
    const double height = static_cast<double>(input.padded.height) / input.scaleDown();
    return {static_cast<float>((area[0] + area[2] / 2 - image[0]) / width),
            static_cast<float>((area[1] + area[3] / 2 - image[1]) / height), static_cast<float>(area[2] / width),
            static_cast<float>(area[3] / height)};
}

} // namespace blindspot
