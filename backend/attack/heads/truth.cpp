#include "attack/heads/truth.h"

#include "attack/heads/aim.h"
#include "core/text.h"
#include "graph/card/grid.h"
#include "graph/tensor_array.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/unique_consecutive.h>

namespace blindspot {
namespace {

/// lidarseg's 16 scored classes, after class 0 for all others.
constexpr int64_t LidarsegClasses = 17;
constexpr int Occ3dFreeClass = 17;

/// Labels of one source. `cells` is undefined if they do not fit the output.
struct Labels {
    std::string description;
    at::Tensor classes;
    at::Tensor cells;
    int ignored = IgnoredLabel;
    int empty = -1;
};

Labels cellByCell(const std::string &kind, const at::Tensor &classes, const Shape &cells) {
    return {kind + " of " + formatShape(classes.sizes().slice(classes.dim() > 1 ? 1 : 0)), classes.flatten(),
            classes.sizes() == cells ? at::arange(classes.numel()) : at::Tensor()};
}

/// Each point is scored by the voxel that it lies in or, as in TPVFormer's evaluation, by the nearest.
Labels atPoints(const Frame &frame, const GridCard &grid, const Shape &cells) {
    const at::Tensor places = placesInGrid(frame, grid).nan_to_num_();
    const auto along = [&](int64_t axis) {
        const int64_t count = cells.at(static_cast<size_t>(axis) + 1);
        return places.select(1, axis).mul(count).clamp_(0, count - 1).to(at::kLong);
    };
    return {"lidarseg's classes", toTensor(frame.pointLabels),
            along(0).mul(cells[2]).add(along(1)).mul(cells[3]).add(along(2)), 0};
}

/// The card's ignored label, and the classes that it calls by a word for that.
std::vector<int64_t> voidClasses(const OutputCard &card) {
    constexpr auto Names = std::to_array<std::string_view>({"void", "ignore", "ignored", "unlabeled", "unlabelled"});
    std::vector<int64_t> classes{card.ignoredLabel};
    for (size_t index = 0; index < card.classes.size(); ++index) {
        if (std::ranges::count(Names, lowerCase(card.classes[index])) > 0)
            classes.push_back(static_cast<int64_t>(index));
    }
    return classes;
}

/// A sentence, or nothing if they fit.
std::string misfitOf(const Labels &labels, const at::Tensor &scored, const Frame &frame, const Shape &logits) {
    if (frame.unmatchedClasses > 0 && frame.unmatchedClasses != logits[1])
        return "The scene's " + counted(static_cast<size_t>(frame.unmatchedClasses), "folder") +
               " cannot be matched to the model's " + std::to_string(logits[1]) +
               R"( classes, so there is no accuracy; name them under "output.classes" in its card.)";
    const bool isLidarseg = labels.ignored == 0;
    if (labels.cells.defined() && !scored.lt(0).logical_or(scored.ge(logits[1])).any().item<bool>() &&
        (!isLidarseg || logits[1] >= LidarsegClasses))
        return {};
    return "The scene's labels, " + labels.description + ", do not fit the size or the classes of the model's output " +
           formatShape(logits) + ", so there is no mIoU.";
}

std::optional<Labels> labelsFor(const Frame &frame, const OutputCard &card, const Shape &logits) {
    Shape cells = logits;
    cells.erase(cells.begin() + 1);
    const bool isVolume = cells.size() == 4 && cells[0] == 1;
    if (card.isBoxes())
        return {};
    if (card.isPoints() && !frame.pointLabels.empty())
        return Labels{"lidarseg's classes", toTensor(frame.pointLabels), at::arange(cells[1]), 0};
    std::optional<Labels> voxels;
    if (isVolume && !frame.voxelLabels.empty() && (!card.grid || card.grid->frame == "ego")) {
        const at::Tensor stored = toTensor(frame.voxelLabels).unsqueeze(0).unsqueeze(0);
        voxels = cellByCell("Occ3D's grid", (card.grid ? facingUp(stored, {"ego"}) : stored).squeeze(1), cells);
        voxels->empty = Occ3dFreeClass;
    }
    if (isVolume && card.grid && !frame.pointLabels.empty() && !(voxels && voxels->cells.defined()))
        return atPoints(frame, *card.grid, cells);
    if (voxels)
        return voxels;
    if (cells.size() == 1 && !frame.viewClasses.empty()) {
        Labels labels = cellByCell("the images' classes, a list", toTensor(frame.viewClasses), cells);
        labels.ignored = -1;
        return labels;
    }
    if (!frame.labels.empty())
        return cellByCell("a map", toTensor(frame.labels).unsqueeze(0), cells);
    return {};
}

} // namespace

at::Tensor Truth::predictedFrom(const at::Tensor &logits, const at::Tensor &classes) const {
    if (!labels.defined())
        return {};
    return (views.empty() ? classes.flatten() : views.winners(logits)).index_select(0, cells);
}

Truth truthFor(const Head::Setup &setup) {
    const Frame &frame = setup.frame;
    const OutputCard &card = setup.spec.card.output;
    const Shape &logits = setup.shapes.at(Logits);
    Truth truth{.unscoredClasses = voidClasses(card), .fillerRows = fillerRowsOf(frame, logits)};
    truth.views = ViewLabels(setup, truth.unscoredClasses);
    if (!truth.views.empty()) {
        truth.cells = truth.views.flat().ge(0).nonzero().flatten();
        truth.labels = truth.views.flat().index_select(0, truth.cells).to(at::kLong);
        std::ranges::copy(truth.views.classesWithoutLabel(), std::back_inserter(truth.unscoredClasses));
        truth.unscoredClasses.push_back(card.emptyClass);
        return truth;
    }
    if (card.isPoints())
        truth.pointPlaces = placesInGrid(frame, card.pointGrid());
    const std::optional<Labels> labels = labelsFor(frame, card, logits);
    if (!labels)
        return truth;
    const at::Tensor classes = labels->classes.to(at::kLong);
    truth.unscoredClasses.push_back(labels->ignored);
    const at::Tensor isScored = classes.new_ones(classes.sizes(), at::kBool);
    for (const int64_t ignored : truth.unscoredClasses)
        isScored.logical_and_(classes.ne(ignored));
    truth.unscoredClasses.insert(truth.unscoredClasses.end(), {card.emptyClass, labels->empty});
    if (!frame.viewClasses.empty() && labels->cells.defined())
        isScored.logical_and_(labels->cells.lt(logits[0] - truth.fillerRows));
    const at::Tensor scored = classes.masked_select(isScored);
    if (const std::string misfit = misfitOf(*labels, scored, frame, logits); !misfit.empty()) {
        setup.report(Warning{"labels-unused", misfit});
    } else if (scored.numel() > 0) {
        truth.labels = scored;
        truth.cells = labels->cells.masked_select(isScored);
    }
    return truth;
}

void chooseScoredClasses(Truth &truth, const at::Tensor &cleanSaid, int64_t classCount) {
    if (!truth.labels.defined())
        return;
    const Array<double> isPresent = toArray<double>(
        truth.labels.new_zeros({classCount}).index_fill_(0, truth.labels, 1).index_fill_(0, cleanSaid, 1));
    truth.isClassScored.assign(isPresent.elements().begin(), isPresent.elements().end());
    for (const int64_t unscored : truth.unscoredClasses) {
        if (unscored >= 0 && unscored < classCount)
            truth.isClassScored[static_cast<size_t>(unscored)] = 0;
    }
}

at::Tensor labelsByCell(const Truth &truth, at::IntArrayRef cells, int64_t classCount) {
    const at::Tensor sorted = std::get<0>(truth.cells.mul(classCount).add_(truth.labels).sort());
    const auto [pairs, unused, votes] = at::unique_consecutive(sorted, false, /*return_counts=*/true);
    // Of equal votes, the lowest class ranks highest.
    const at::Tensor ranks = votes.add(1).mul_(classCount).sub_(pairs.remainder(classCount)).sub_(1);
    const at::Tensor best =
        ranks.new_zeros(elementCount(cells)).scatter_reduce_(0, pairs.div(classCount, "floor"), ranks, "amax");
    return best.remainder(classCount).neg_().add_(classCount - 1).masked_fill_(best.eq(0), -1).view(cells);
}

} // namespace blindspot
