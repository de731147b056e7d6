#pragma once

#include "attack/losses.h"
#include "attack/scores.h"

namespace blindspot {

/// The loss that a job asks for, with the figures that show what an attack did.
/// An aim narrows the loss; the other figures are always of the whole output. A model that returns its own loss, or
/// features, has no other figures.
class Objective {
public:
    /// `output` is the shape of the model's. Throws BadInput if the loss cannot be taken of it.
    Objective(const JobSpec &spec, const Shape &output, Truth truth);

    /// The first output that it is given is taken for the clean one. Sets `*gradient`, unless that is null.
    /// Throws BadInput if the loss has no cell to be taken over.
    Score evaluate(const at::Tensor &output, at::Tensor *gradient, double progress = 0);
    /// Only after evaluate().
    at::Tensor recordedLoss(const at::Tensor &output) const;

    /// What was made of the clean output. Only after evaluate().
    std::vector<Note> notes() const;

    /// Once there has been an output, it is against the truth or the clean prediction.
    const LossSettings &settings() const { return terms_.settings; }
    /// Without a detector's boxes.
    at::Tensor logitsIn(const at::Tensor &output) const { return output.narrow(1, 0, classCount_); }

private:
    void checkSettings(const OutputCard &card) const;
    void takeAsClean(const at::Tensor &logits, const Answer &answer);
    void chooseLabels();
    at::Tensor trueLabels();
    void ignore(const at::Tensor &cells);
    void judgeRows(Score &score, const at::Tensor &classes) const;

    bool hasBoxes_;
    bool isOwnLoss_;
    bool hasClasses_;
    bool mayBeProbabilities_;       ///< The card does not say.
    bool areProbabilities_ = false; ///< However the model came to them. Their logarithms are then the logits.
    double rounding_;
    int64_t classCount_;
    std::optional<Aim> aim_;
    bool hasNamedReference_;
    Truth truth_;
    Answer clean_;
    LossTerms terms_;
    at::Tensor isOutsideAim_; ///< Or in a filler's row. Undefined if no cell is.
};

} // namespace blindspot
