#pragma once

#include "protocol/job.h"

#include <ATen/core/Tensor.h>

// What an attack raises. Tensors have the classes on axis 1, or a 1 there.
namespace blindspot {

/// The cells that a loss is taken over, and what it compares them with.
struct LossTerms {
    LossSettings settings;
    at::Tensor labels;    ///< Valid classes everywhere. For the distance of features, the clean output.
    at::Tensor sources;   ///< The classes that targeted DLR leads away from.
    at::Tensor isIgnored; ///< Undefined if all cells count.
    double counted = 0;
    at::Tensor countedPlaces; ///< These two are Lovász's.
    std::vector<int64_t> presentLabels;
    /// An attack follows the gradient's direction alone, so it may be enlarged where a softmax would make it vanish.
    bool keepsDirection = false;
    bool ranksByCells = false; ///< Points are ranked by their right cells, even if those are the clean prediction's.
    double temperature = 1;    ///< What the logits are divided by for a softmax's gradient, but not for the loss.

    /// `cells` has the labels' shape.
    void ignore(const at::Tensor &cells) {
        isIgnored = isIgnored.defined() ? isIgnored.logical_or(cells) : cells;
        counted = static_cast<double>(cells.numel() - isIgnored.count_nonzero().item<int64_t>());
    }
    /// Sets ignored cells to zero, in place.
    at::Tensor masked(const at::Tensor &cells) const {
        return isIgnored.defined() ? cells.masked_fill_(isIgnored, 0) : cells;
    }
};

/// Throws BadInput if the loss cannot be taken over that many classes.
void checkLoss(const LossSettings &loss, int64_t classCount);

/// Works out, once and from the clean logits, what would otherwise make every step wait for a GPU.
void prepareLoss(LossTerms &terms, const at::Tensor &logits);

struct Loss {
    at::Tensor byRow;    ///< Doubles that add up to the loss that is reported.
    at::Tensor gradient; ///< With respect to the logits, if it was asked for.

    std::vector<double> rows() const;
};

/// SegPGD and CosPGD weigh the gradient only, and report plain cross-entropy, which can be compared between steps.
/// `progress` is the share of the start's steps that have been taken. `logProbabilities` may be overwritten.
Loss lossOf(const at::Tensor &logits, const at::Tensor &logProbabilities, const LossTerms &terms, double progress,
            bool wantsGradient);

/// The number whose gradient lossOf() gives at a start, through calls that autograd can follow.
at::Tensor recordedLoss(const at::Tensor &logits, const LossTerms &terms);

/// What the loss needs beside the logits and their gradient.
int64_t workingBytes(LossKind kind, int64_t logitBytes, int64_t cellBytes);

} // namespace blindspot
