#include "attack/heads/losses.h"

#include "core/errors.h"
#include "graph/tensor_array.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/autograd.h>

#include <cfloat>

namespace blindspot {
namespace {

/// No cell pulls less than one whose runner-up has this probability.
constexpr double LeastPull = 1e-6;
/// From a lead of this much on the runner-up, a probability rounds to 1 in float32.
constexpr double SaturatingLead = 17;

bool isCrossEntropy(LossKind kind) {
    return kind != LossKind::Margin && kind != LossKind::Dlr && kind != LossKind::Lovasz && kind != LossKind::Feature &&
           kind != LossKind::Spherical;
}

/// A targeted attack lowers its target's loss.
double signOf(const LossTerms &terms) { return terms.settings.target || terms.settings.targetRank > 0 ? -1 : 1; }

/// The cells that are not yet as the attack wants them.
at::Tensor holdsOut(const at::Tensor &logits, const LossTerms &terms) {
    return std::get<1>(logits.max(1, true)).eq(terms.labels).ne(terms.settings.target.has_value());
}

at::Tensor meanByRow(const at::Tensor &cells, const LossTerms &terms) {
    return terms.masked(cells).flatten(1).sum(1, false, at::kDouble).div(signOf(terms) * terms.counted);
}

at::Tensor hardestWeights(const at::Tensor &entropies, const LossTerms &terms) {
    const double count = std::max(std::ceil(terms.settings.hardestShare * terms.counted - 1e-9), 1.0);
    const at::Tensor ranked = terms.isIgnored.defined() ? entropies.masked_fill(terms.isIgnored, -1) : entropies;
    const at::Tensor hardest = std::get<1>(ranked.flatten().topk(static_cast<int64_t>(count)));
    return entropies.new_zeros(entropies.numel())
        .index_fill_(0, hardest, terms.counted / count)
        .view(entropies.sizes());
}

/// The weight of each cell's cross-entropy. Undefined if all are 1.
at::Tensor cellWeights(const at::Tensor &logProbabilities, const LossTerms &terms, double progress) {
    const at::NoGradGuard weightsAreConstants;
    const bool isTargeted = terms.settings.target.has_value();
    if (terms.settings.kind == LossKind::SegPgd) {
        const double ofDone = std::min(progress, 1.0) / 2;
        return holdsOut(logProbabilities, terms).to(logProbabilities.scalar_type()).mul_(1 - 2 * ofDone).add_(ofDone);
    }
    if (terms.settings.kind == LossKind::MaskedCe)
        return holdsOut(logProbabilities, terms).to(logProbabilities.scalar_type());
    if (terms.settings.kind == LossKind::JensenShannon) { // It depends on the label's p alone: p log(1 + 1/p) / 2.
        const at::Tensor own = logProbabilities.gather(1, terms.labels).clamp_min_(std::log(FLT_MIN));
        return own.exp().mul_(at::softplus(own.neg())).div_(2);
    }
    if (terms.settings.kind == LossKind::CosPgd) {
        const at::Tensor length = at::linalg_vector_norm(logProbabilities.exp(), 2, 1, true);
        const at::Tensor cosine = logProbabilities.gather(1, terms.labels).exp_().div_(length);
        return isTargeted ? cosine.neg_().add_(1) : cosine;
    }
    if (terms.settings.kind == LossKind::Hardest)
        return hardestWeights(logProbabilities.gather(1, terms.labels).neg_(), terms);
    return {};
}

/// The best other class's logit less the label's, and for DLR, over the lead of the first on the third.
at::Tensor margins(const at::Tensor &logits, const LossTerms &terms) {
    const bool isDlr = terms.settings.kind == LossKind::Dlr;
    const auto [best, classes] = logits.topk(isDlr ? 3 : 2, 1);
    const at::Tensor other =
        at::where(classes.narrow(1, 0, 1).eq(terms.labels), best.narrow(1, 1, 1), best.narrow(1, 0, 1));
    const at::Tensor margin = other.sub(logits.gather(1, terms.labels));
    return isDlr ? margin.div(best.narrow(1, 0, 1).sub(best.narrow(1, 2, 1)).add(1e-12)) : margin;
}

/// APGD-T's (Croce and Hein, 2020): the source's lead on the target, over the first's lead on the third and fourth.
at::Tensor targetedRatios(const at::Tensor &logits, const LossTerms &terms) {
    at::Tensor lead = logits.gather(1, terms.sources).sub(logits.gather(1, terms.labels));
    if (logits.size(1) < 4)
        return lead;
    const at::Tensor best = std::get<0>(logits.topk(4, 1));
    const at::Tensor spread = best.narrow(1, 0, 1).sub(best.narrow(1, 2, 2).mean(1, /*keepdim=*/true));
    return lead.div(spread.add(1e-12));
}

/// Minus the label's logit over the length of all. Only cells that hold out pass a gradient on.
at::Tensor sphericalLosses(const at::Tensor &logits, const LossTerms &terms) {
    const at::Tensor losses =
        logits.gather(1, terms.labels).div(at::linalg_vector_norm(logits, 2, 1, true).clamp_min(1e-12)).neg();
    return at::where(holdsOut(logits.detach(), terms), losses, losses.detach());
}

/// Berman et al., 2018, averaged over the classes that the labels have. Once the errors are ranked, it is linear in
/// the probabilities.
at::Tensor lovaszByRow(const at::Tensor &logits, const LossTerms &terms) {
    const at::Tensor probabilities = logits.softmax(1);
    const at::Tensor gradient = at::zeros_like(probabilities);
    const at::Tensor &places = terms.countedPlaces;
    const at::Tensor labels = terms.labels.flatten().index_select(0, places);
    const at::Tensor offset = gradient.new_zeros({}, at::kDouble);
    for (const int64_t label : terms.presentLabels) {
        const at::Tensor truth = labels.eq(label).to(at::kDouble);
        const at::Tensor errors = truth.sub(probabilities.detach().select(1, label).flatten().index_select(0, places));
        const at::Tensor order = errors.abs_().argsort(/*stable=*/true, 0, /*descending=*/true);
        const at::Tensor ranked = truth.index_select(0, order);
        const at::Tensor found = ranked.cumsum(0);
        const at::Tensor either = at::arange(1, ranked.numel() + 1, ranked.options()).sub_(found).add_(found[-1]);
        const at::Tensor lost = found.sub(found[-1]).div_(either).add_(1);
        const at::Tensor shares = lost.diff(1, 0, lost.new_zeros(1));
        offset.add_(shares.dot(ranked));
        const at::Tensor byCell =
            shares.new_zeros(terms.labels.numel())
                .index_copy_(0, places.index_select(0, order), ranked.mul(-2).add_(1).mul_(shares));
        gradient.narrow(1, label, 1).copy_(byCell.view(terms.labels.sizes()));
    }
    return probabilities.mul(gradient)
        .flatten(1)
        .sum(1)
        .to(at::kDouble)
        .add(offset.div(logits.size(0)))
        .div(signOf(terms) * static_cast<double>(terms.presentLabels.size()));
}

/// The root mean square of each row's change. Where there is none yet, any direction is a subgradient, and a fixed
/// random one is taken.
at::Tensor featureDistanceByRow(const at::Tensor &output, const LossTerms &terms) {
    const auto lengthByRow = [](const at::Tensor &rows) { return at::linalg_vector_norm(rows.flatten(1), 2, 1); };
    const at::Tensor change = terms.masked(output.sub(terms.labels));
    at::Tensor lengths = lengthByRow(change);
    if (const at::Tensor isUnmoved = lengths.eq(0); change.requires_grad() && isUnmoved.any().item<bool>()) {
        const at::Tensor direction = terms.masked(at::empty(change.sizes(), change.options().device(at::kCPU))
                                                      .normal_(0, 1, at::detail::createCPUGenerator(1))
                                                      .to(change.device()));
        const at::Tensor along = change.mul(direction).flatten(1).sum(1).div(lengthByRow(direction).clamp_min(1e-30));
        lengths = at::where(isUnmoved, along, lengths);
    }
    const at::Tensor cells =
        terms.masked(output.new_ones(output.narrow(1, 0, 1).sizes())).flatten(1).sum(1, false, at::kDouble);
    return lengths.to(at::kDouble).mul(cells.div(output.size(1)).sqrt_().div_(terms.counted));
}

at::Tensor recordedByRow(const at::Tensor &logits, const LossTerms &terms) {
    if (terms.settings.kind == LossKind::Feature)
        return featureDistanceByRow(logits, terms);
    if (terms.settings.kind == LossKind::Lovasz)
        return lovaszByRow(logits, terms);
    if (terms.settings.kind == LossKind::Spherical)
        return meanByRow(sphericalLosses(logits, terms), terms);
    if (terms.sources.defined())
        return meanByRow(targetedRatios(logits, terms), terms);
    if (!isCrossEntropy(terms.settings.kind))
        return meanByRow(margins(logits, terms), terms);
    const at::Tensor logProbabilities = logits.log_softmax(1);
    const at::Tensor weights = cellWeights(logProbabilities, terms, 0);
    const at::Tensor entropies = logProbabilities.gather(1, terms.labels).neg();
    return meanByRow(weights.defined() ? entropies.mul(weights) : entropies, terms);
}

/// The probabilities less 1 at the label, in the place of their logarithms. They are worked out from the runner-up's,
/// and the label's from the others, so that the direction holds where the label's probability rounds to 1.
at::Tensor entropyGradient(const at::Tensor &logProbabilities, const LossTerms &terms) {
    const at::Tensor &gradient = terms.temperature == 1 ? logProbabilities : logProbabilities.div_(terms.temperature);
    const at::Tensor total = gradient.gather(1, terms.labels).exp_();
    const at::Tensor pull =
        gradient.scatter_(1, terms.labels, -INFINITY).amax(1, /*keepdim=*/true).clamp_min_(-FLT_MAX);
    const at::Tensor others = gradient.sub_(pull).exp_().sum(1, /*keepdim=*/true);
    total.addcmul_(pull.exp_().clamp_min_(terms.keepsDirection ? LeastPull : 0), others);
    return gradient.scatter_(1, terms.labels, others.neg_()).mul_(pull.div_(total));
}

/// Where most cells are saturated, the few that are not would decide every step.
double temperatureFor(const at::Tensor &logits, const LossTerms &terms) {
    constexpr int64_t EnoughCells = 1024;
    const int64_t cells = logits.numel() / logits.size(0) / logits.size(1);
    const bool hasSoftmax =
        terms.settings.kind == LossKind::Lovasz || (isCrossEntropy(terms.settings.kind) && cells > 1);
    if (!terms.keepsDirection || !hasSoftmax)
        return 1;
    const auto some = [&](const at::Tensor &all) {
        return all.reshape({all.size(0), all.size(1), cells}).slice(2, 0, cells, (cells / EnoughCells) | 1);
    };
    const at::Tensor best = std::get<0>(some(logits).topk(2, 1));
    const at::Tensor leads = best.narrow(1, 0, 1).sub(best.narrow(1, 1, 1));
    if (terms.isIgnored.defined())
        leads.masked_fill_(some(terms.isIgnored), NAN);
    const auto lead = leads.cpu().nanmedian().item<double>();
    return std::isfinite(lead) && lead > SaturatingLead ? lead : 1;
}

/// Without autograd, so that the gradient takes the place of the log-probabilities.
Loss crossEntropy(const at::Tensor &logProbabilities, const LossTerms &terms, double progress, bool wantsGradient) {
    const bool weighsLoss = terms.settings.kind == LossKind::Hardest;
    const at::Tensor weights =
        wantsGradient || weighsLoss ? cellWeights(logProbabilities, terms, progress) : at::Tensor();
    const at::Tensor entropies = logProbabilities.gather(1, terms.labels).neg_();
    Loss loss{meanByRow(weighsLoss ? entropies.mul_(weights) : entropies, terms)};
    if (wantsGradient) {
        const at::Tensor gradient = terms.masked(entropyGradient(logProbabilities, terms));
        loss.gradient = (weights.defined() ? gradient.mul_(weights) : gradient).div_(signOf(terms) * terms.counted);
    }
    return loss;
}

/// How many tensors of the logits' size, and how many of the cells' size.
std::pair<int, int> workingCopies(LossKind kind) {
    switch (kind) {
    case LossKind::CrossEntropy:
    case LossKind::Bce:
        return {1, 3};
    case LossKind::SegPgd:
    case LossKind::MaskedCe:
    case LossKind::JensenShannon:
    case LossKind::Hardest:
        return {1, 7};
    case LossKind::CosPgd:
        return {2, 5};
    case LossKind::Margin:
    case LossKind::Dlr:
        return {3, 12};
    default:
        return {5, 12};
    }
}

} // namespace

std::vector<double> Loss::rows() const {
    const Array<double> losses = toArray<double>(byRow);
    return {losses.elements().begin(), losses.elements().end()};
}

void checkLoss(const LossSettings &loss, int64_t classCount) {
    if (loss.kind == LossKind::Feature && loss.namesClasses())
        throw BadInput("The distance of features has no classes, so it takes no target, vanishing class or labels.");
    if (loss.kind == LossKind::Bce && classCount != 2)
        throw BadInput(
            "Binary cross-entropy is for masks, and the model has " + std::to_string(classCount) +
            R"( classes of which one wins; if they may overlap, give it the card {"output": {"activation": "sigmoid"}}.)");
    if (loss.kind == LossKind::Dlr && classCount < (loss.target ? 4 : 3))
        throw BadInput(std::string(loss.target ? "Targeted DLR needs four" : "DLR needs three") +
                       " classes or more, and the model has " + std::to_string(classCount) + "; take the margin loss.");
    for (const std::optional<int> &named : {loss.target, loss.vanishing}) {
        if (named && (*named < 0 || *named >= classCount))
            throw BadInput("There is no class " + std::to_string(*named) + "; the model's run from 0 to " +
                           std::to_string(classCount - 1) + ".");
    }
}

void prepareLoss(LossTerms &terms, const at::Tensor &logits) {
    terms.temperature = temperatureFor(logits, terms);
    if (terms.settings.kind != LossKind::Lovasz)
        return;
    terms.countedPlaces = terms.isIgnored.defined() ? terms.isIgnored.logical_not().flatten().nonzero().flatten()
                                                    : at::arange(terms.labels.numel(), terms.labels.options());
    const Array<int64_t> present =
        toArray<int64_t>(terms.labels.flatten().index_select(0, terms.countedPlaces).bincount().nonzero());
    terms.presentLabels.assign(present.elements().begin(), present.elements().end());
}

Loss lossOf(const at::Tensor &logits, const at::Tensor &logProbabilities, const LossTerms &terms, double progress,
            bool wantsGradient) {
    if (isCrossEntropy(terms.settings.kind))
        return crossEntropy(logProbabilities, terms, progress, wantsGradient);
    if (!wantsGradient) {
        const at::NoGradGuard keepsNothing;
        return {recordedByRow(logits, terms)};
    }
    const bool isTempered = terms.temperature != 1;
    const at::Tensor reported = isTempered ? recordedByRow(logits.detach(), terms) : at::Tensor();
    const at::AutoGradMode recording(true);
    const at::Tensor leaf = (isTempered ? logits.div(terms.temperature) : logits).detach().requires_grad_();
    const at::Tensor byRow = recordedByRow(leaf, terms);
    return {isTempered ? reported : byRow.detach(), torch::autograd::grad({byRow.sum()}, {leaf}).front()};
}

at::Tensor recordedLoss(const at::Tensor &logits, const LossTerms &terms) { return recordedByRow(logits, terms).sum(); }

int64_t workingBytes(LossKind kind, int64_t logitBytes, int64_t cellBytes) {
    const auto [ofLogits, ofCells] = workingCopies(kind);
    return ofLogits * logitBytes + ofCells * cellBytes;
}

} // namespace blindspot
