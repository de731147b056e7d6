#pragma once

#include "attack/heads/head.h"
#include "attack/heads/losses.h"
#include "attack/heads/truth.h"

namespace blindspot {

/// For logits of which the highest wins: one for each image, cell of a map, voxel or lidar point.
/// An aim narrows the loss; the other figures are always of the whole output.
class ClassHead : public Head {
public:
    explicit ClassHead(const Setup &setup);

    Score evaluate(const Outputs &outputs, Outputs *gradients, double progress) override;
    at::Tensor recordedLoss(const Outputs &outputs) const override;
    Memory memory() const override;
    bool isSumOverRows() const override;

protected:
    /// Called once, with the clean outputs, when `cleanClasses_` is known.
    virtual void chooseLossCells(const Outputs &outputs);
    /// Adds the arrays to draw. `classes` are the winners.
    virtual void describe(Score &score, const Outputs &outputs, const at::Tensor &classes,
                          const at::Tensor &logProbabilities) const;

    int64_t classCount_;
    std::optional<Aim> aim_;
    std::optional<ChosenObject> object_;
    Truth truth_;
    at::Tensor cleanClasses_;
    LossTerms terms_;

private:
    const LossSettings &settings() const { return terms_.settings; }
    void takeAsClean(const Outputs &outputs, const at::Tensor &logits, const at::Tensor &classes);
    void chooseLabels(const at::Tensor &logits);
    at::Tensor trueLabels();
    void judgeRows(Score &score, const at::Tensor &classes) const;

    EventSink report_;
    bool mayBeProbabilities_;       ///< The card does not say what the scores are.
    bool areProbabilities_ = false; ///< Then their logarithms serve as the logits.
    double rounding_;
    bool hasNamedReference_;
    at::Tensor isOutsideAim_; ///< Cells outside the aim or in a filler's row. Undefined if there are none.
};

} // namespace blindspot
