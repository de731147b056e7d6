#pragma once

#include "attack/heads/box_decoder.h"

namespace blindspot {

/// A 2D detector's losses. Each step matches the anchors to the objects anew, view by view.
///
///     const BoxLoss::Picks picks = loss.pick(view);
///     const auto [scores, boxes] = picks.columnsOf(outputs);
///     const at::Tensor row = loss.of(picks, scores, boxes);
class BoxLoss {
public:
    /// The boxes of one view that the loss is taken over at one step.
    struct Picks {
        size_t view = 0;
        std::vector<std::vector<Box2d>> byObject; ///< For each chosen object of the view, what stands for it.
        std::vector<Box2d> unwanted;              ///< These are to vanish, and the next to appear.
        std::vector<Box2d> invented;
        Shape anchors; ///< Of them all, rising and each once.

        at::Tensor anchorsOn(at::Device device) const;
        /// The model's scores and boxes at those anchors.
        std::array<at::Tensor, 2> columnsOf(const Outputs &outputs) const;
    };

    /// How far the attack has come in one view.
    struct Progress {
        int64_t standing = 0; ///< The boxes that are not yet as the attack wants them.
        bool isFooled = false;
    };

    /// `objects` are the true boxes or the clean ones.
    BoxLoss(const JobSpec &spec, const BoxDecoder &decoder, std::vector<ImageBox> objects);

    /// Whether the loss is of objects, and none is chosen.
    bool isIdle() const;
    /// The loss is a mean over this many.
    double count() const;

    Picks pick(const BoxDecoder::View &view) const;
    /// What the view adds to the loss, on the CPU.
    at::Tensor of(const Picks &picks, const at::Tensor &scores, const at::Tensor &boxes) const;
    Progress progressIn(const std::vector<Box2d> &shown, size_t view) const;

private:
    struct Objects {
        std::vector<ImageBox> all; ///< The chosen ones first.
        size_t chosenCount = 0;

        std::span<const ImageBox> chosen() const { return std::span(all).first(chosenCount); }
        /// The place of the one of its class that a box overlaps most, if it overlaps any enough.
        std::optional<size_t> ownerOf(const Box2d &box) const;
    };

    bool isAimedAt(const BoxArea &area, size_t view) const;
    bool invents() const { return kind_ == LossKind::Invent || (kind_ == LossKind::Detection && !aim_); }
    bool isUnwanted(const Box2d &box, size_t view) const;
    bool isInvented(const Box2d &box, size_t view) const;
    std::vector<int> classesOfObjects(size_t view) const;
    /// The likeliest boxes of those classes, at anchors within the aim or at a chosen object.
    std::vector<Box2d> likeliest(BoxDecoder::View view, const std::vector<int> &classes) const;
    std::vector<std::vector<Box2d>> matchObjects(const BoxDecoder::View &view) const;
    std::vector<Box2d> likeliestInventions(const BoxDecoder::View &view) const;
    at::Tensor classTerm(const at::Tensor &logOdds, int label) const;
    at::Tensor placeTerm(const at::Tensor &areas, const BoxArea &object, size_t view) const;

    const BoxDecoder &decoder_;
    LossSettings settings_;
    LossKind kind_;
    std::optional<Aim> aim_;
    std::optional<BoxArea> goalArea_; ///< Of the job's one object. The aim is then its view.
    std::vector<int> classes_;        ///< Those that the loss is limited to, or all.
    std::vector<Objects> objects_;
    size_t chosenCount_ = 0;
};

} // namespace blindspot
