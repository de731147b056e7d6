#include "attack/heads/box3d_decoder.h"

#include "core/nuscenes_matching.h"
#include "graph/tensor_array.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>

#include <numbers>

namespace blindspot {
namespace {

constexpr int64_t NumbersInCode = 10;
constexpr int MostQueryBoxes = 300;
constexpr int MostMapBoxes = 500;
constexpr double LeastMapScore = 0.1;
constexpr double UsualNmsIou = 0.2;
/// Boxes are kept this far beyond the grid, and this far above and below the origin.
constexpr double MarginMetres = 10;

bool areBevDetTasks(const OutputCard &card, const Shape &taskClasses) {
    int label = 0;
    return taskClasses == Shape{1, 2, 2, 1, 2, 2} && std::ranges::all_of(card.classes, [&](const std::string &name) {
               return detectionClassOf(name) == label++;
           });
}

/// BEVDet's Scale-NMS, for boxes of one task: small things are grown so that they overlap, and large ones shrunk.
bool overlapsAsInBevDet(Box3d one, Box3d other) {
    constexpr std::array Scales{1.0, 0.7, 0.7, 0.4, 0.55, 1.0, 1.0, 1.0, 4.5, 9.0};
    constexpr int Barrier = 5;
    constexpr int Pedestrian = 8;
    if (one.label == Barrier)
        return one.distanceTo(other) <= 1;
    for (Box3d *box : {&one, &other}) {
        for (double &side : box->size)
            side *= Scales.at(static_cast<size_t>(box->label));
    }
    return birdsEyeIou(one, other) > (one.label >= Pedestrian ? 0.5 : UsualNmsIou);
}

} // namespace

at::Tensor indexTensor(const Shape &indices) { return at::tensor(indices, at::kLong); }

Box3dDecoder::Box3dDecoder(const Head::Setup &setup)
    : card_(setup.spec.card.output), grid_(card_.boxGrid()), sizes_(setup.shapes.at(Logits)),
      taskClasses_(setup.taskClasses), hasBevDetTasks_(areBevDetTasks(card_, taskClasses_)) {
    for (int64_t task = 0; const int64_t classes : taskClasses_)
        taskOf_.insert(taskOf_.end(), static_cast<size_t>(classes), task++);
}

Box3dDecoder::Values Box3dDecoder::valuesOf(const at::Tensor &logits, const at::Tensor &codes) const {
    return {logits.to(at::kCPU).to(at::kDouble).reshape({classCount(), -1}).contiguous(),
            codes.to(at::kCPU).to(at::kDouble).reshape({std::ssize(taskClasses_), NumbersInCode, -1})};
}

at::Tensor Box3dDecoder::logitsOf(const Values &values, const std::vector<Candidate> &candidates) {
    Shape indices;
    for (const auto &[label, place] : candidates)
        indices.push_back(label * values.logits.size(1) + place);
    return values.logits.flatten().index_select(0, indexTensor(indices));
}

at::Tensor Box3dDecoder::placed(const at::Tensor &codes, const at::Tensor &places) const {
    if (!card_.isCenterPoint())
        return codes;
    const int64_t rows = sizes_.at(2);
    const int64_t columns = sizes_.at(3);
    const auto metres = [&](int64_t axis, const at::Tensor &cell, int64_t cells) {
        const auto index = static_cast<size_t>(axis);
        return codes.select(-1, axis)
            .add(cell)
            .mul(grid_.span(index) / static_cast<double>(cells))
            .add(grid_.range.at(index));
    };
    return at::stack({metres(0, places.remainder(columns), columns), metres(1, places.div(columns, "floor"), rows)},
                     -1);
}

at::Tensor Box3dDecoder::centresOf(const Values &values) const {
    return placed(values.codes.narrow(1, 0, 2).transpose(1, 2), at::arange(values.codes.size(2), at::kLong))
        .contiguous();
}

at::Tensor Box3dDecoder::geometryOf(const Values &values, const std::vector<Candidate> &candidates) const {
    constexpr double MostLogSize = 20; // So that sizes are finite and above 0 in float32.
    Shape tasks;
    Shape places;
    for (const auto &[label, place] : candidates) {
        tasks.push_back(taskOf(label));
        places.push_back(place);
    }
    const at::Tensor codes = values.codes.transpose(1, 2).index({indexTensor(tasks), indexTensor(places)});
    const auto number = [&](int64_t index) { return codes.select(1, index); };
    const auto side = [&](int64_t index) { return number(index).clamp(-MostLogSize, MostLogSize).exp(); };
    const bool hasLateHeight = card_.code == "detr3d";
    const int64_t first = hasLateHeight ? 2 : 3;
    // Before its 1.0, mmdetection3d had the width first, and turned clockwise from -y.
    const bool isOld = card_.convention.empty() ? card_.code != "streampetr" : card_.convention == "mmdet3d-0";
    const at::Tensor angle = number(6).atan2(number(7));
    const at::Tensor centres = placed(codes.narrow(1, 0, 2), indexTensor(places));
    return at::stack({centres.select(1, 0), centres.select(1, 1), number(hasLateHeight ? 4 : 2),
                      side(isOld ? first + 1 : first), side(isOld ? first : first + 1), side(5),
                      isOld ? angle.neg().sub(std::numbers::pi / 2) : angle, number(8), number(9)},
                     1);
}

std::vector<DecodedBox> Box3dDecoder::best(const Values &values, int firstLabel, int64_t labels, int64_t most) const {
    // By place and then by class, so that of equal scores the earlier query comes first.
    const at::Tensor logits = values.logits.narrow(0, firstLabel, labels).t().flatten().nan_to_num(-INFINITY);
    const auto *logit = logits.const_data_ptr<double>();
    Shape order(static_cast<size_t>(logits.numel()));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + std::min(most, logits.numel()), {},
                              [&](int64_t index) { return std::pair(-logit[index], index); });
    order.resize(std::min(order.size(), static_cast<size_t>(most)));
    std::vector<Candidate> candidates;
    for (const int64_t index : order)
        candidates.push_back({firstLabel + static_cast<int>(index % labels), index / labels});

    const Array<float> scores = toArray<float>(logitsOf(values, candidates).sigmoid());
    const Array<float> geometry = toArray<float>(geometryOf(values, candidates));
    const auto isWithin = [&](const float *row, size_t axis) {
        return row[axis] >= grid_.range.at(axis) - MarginMetres && row[axis] <= grid_.range.at(axis + 3) + MarginMetres;
    };
    std::vector<DecodedBox> boxes;
    for (size_t rank = 0; rank < candidates.size(); ++rank) {
        const Array<float> numbers = geometry.slice(rank);
        const float *row = numbers.data();
        const float score = scores.data()[rank];
        if (std::isnan(score) || (card_.isCenterPoint() && score <= LeastMapScore) ||
            !std::ranges::all_of(numbers.elements(), [](float number) { return std::isfinite(number); }) ||
            !isWithin(row, 0) || !isWithin(row, 1) || std::abs(row[2]) > MarginMetres)
            continue;
        boxes.push_back({{{row[0], row[1], row[2]},
                          {row[3], row[4], row[5]},
                          row[6],
                          {row[7], row[8]},
                          score,
                          candidates[rank].label},
                         candidates[rank]});
    }
    return boxes;
}

bool Box3dDecoder::overlaps(const Box3d &stronger, const Box3d &weaker) const {
    return hasBevDetTasks_ && !card_.nms ? overlapsAsInBevDet(stronger, weaker)
                                         : birdsEyeIou(stronger, weaker) > card_.nms.value_or(UsualNmsIou);
}

std::vector<DecodedBox> Box3dDecoder::suppressed(const std::vector<DecodedBox> &boxes) const {
    std::vector<DecodedBox> kept;
    for (const DecodedBox &next : boxes) {
        if (std::ranges::none_of(kept, [&](const DecodedBox &earlier) { return overlaps(earlier.box, next.box); }))
            kept.push_back(next);
    }
    return kept;
}

std::vector<DecodedBox> Box3dDecoder::decode(const Values &values) const {
    const bool isOfMaps = card_.isCenterPoint();
    const int most = card_.maxBoxes.value_or(isOfMaps ? MostMapBoxes : MostQueryBoxes);
    std::vector<DecodedBox> all;
    int firstLabel = 0;
    for (const int64_t labels : taskClasses_) {
        std::vector<DecodedBox> own = best(values, firstLabel, labels, isOfMaps ? MostMapBoxes : most);
        if (isOfMaps || card_.nms)
            own = suppressed(own);
        std::copy_n(own.begin(), std::min(std::ssize(own), std::max<int64_t>(most / std::ssize(taskClasses_), 1)),
                    std::back_inserter(all));
        firstLabel += static_cast<int>(labels);
    }
    std::ranges::stable_sort(all, std::greater<>(), [](const DecodedBox &decoded) { return decoded.box.score; });
    for (int rank = 0; DecodedBox &decoded : all)
        decoded.box.number = rank++;
    return all;
}

} // namespace blindspot
