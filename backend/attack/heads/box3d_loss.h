#pragma once

#include "attack/heads/box3d_decoder.h"
#include "attack/heads/box3d_truth.h"

namespace blindspot {

/// Throws BadInput unless each of the `wanted` numbers is an object's.
void requireObjects(const std::vector<int> &wanted, const std::vector<Box3d> &objects);

/// The loss of a 3D detector against one frame's objects, with its boxes matched anew at each call.
/// The decoder and the truth must outlive it.
class Box3dLoss {
public:
    struct Value {
        at::Tensor loss; ///< With the autograd history of the values.
        bool isFooled = true;
    };

    /// `objects` are the true boxes or the clean ones.
    Box3dLoss(const JobSpec &spec, const Box3dDecoder &decoder, const Box3dTruth &truth, std::vector<Box3d> objects,
              const std::vector<DecodedBox> &clean);

    /// Whether it needs objects, and the job leaves it none.
    bool isIdle() const;
    Value of(const Box3dDecoder::Values &values, const std::vector<DecodedBox> &boxes) const;

private:
    /// For each object, the box that matches it, as BEV-Attack pairs them.
    std::vector<const DecodedBox *> pair(const std::vector<DecodedBox> &boxes) const;
    /// The object that a box of this class at this place would be taken for.
    std::optional<size_t> ownerOf(int label, double x, double y) const;
    bool isAimedAt(const Box3d &box) const;
    std::vector<Candidate> likeliestInventions(const Box3dDecoder::Values &values, const at::Tensor &centres,
                                               int label) const;

    Value vanishing(const Box3dDecoder::Values &values, const std::vector<DecodedBox> &boxes) const;
    Value inventing(const Box3dDecoder::Values &values) const;
    /// For the class that the one chosen object is to take: the logarithm of its likeliest box's score.
    at::Tensor takingOver(const Box3dDecoder::Values &values) const;
    Value ofMatches(const Box3dDecoder::Values &values, const std::vector<DecodedBox> &boxes) const;
    at::Tensor placeTerms(const at::Tensor &geometry, const std::vector<Box3d> &objects) const;

    const Box3dDecoder &decoder_;
    const Box3dTruth &truth_;
    LossSettings settings_;
    LossKind kind_;
    std::optional<Aim> aim_;
    bool hasGoal_; ///< One object is to take another class or place, and so must not simply vanish.
    GridCard grid_;
    double shownScore_;
    std::vector<bool> isClassChosen_;
    std::vector<Box3d> objects_;
    std::vector<bool> isChosen_; ///< These two are by object.
    std::vector<bool> wasMatched_;
};

} // namespace blindspot
