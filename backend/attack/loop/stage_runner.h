#pragma once

#include "attack/loop/objective.h"
#include "attack/loop/previews.h"
#include "attack/methods/samples.h"

namespace blindspot {

/// Runs one of the worst case's attacks at a time, on the samples that still stand. Points are pixels.
class StageRunner {
public:
    /// A randomised model's points are compared under these draws, and reported under others.
    static constexpr int RankingPass = 1;

    StageRunner(const JobContext &context, Objective &objective);

    /// The score as points are ranked by it: by the harm done, whatever the loss.
    Score ranked(Score score) const;

    /// The point at which the stage did most harm. Finished samples keep their part of `worst`.
    /// Gives `step` the pictures of its last gradient.
    Tensors run(size_t stage, const Tensors &worst, const Samples &samples, Step &step);

private:
    Tensors runLeg(const Stage::Leg &leg, int firstPass, std::optional<int> start, Tensors point, Samples samples,
                   Step &step);
    void runSquare(size_t stage, const Tensors &point, Samples samples);
    void skipFinished(const Tensors &point, const Samples &samples);

    const JobContext &context_;
    Objective &objective_;
    Previews previews_;
    bool classifiesImages_;
};

} // namespace blindspot
