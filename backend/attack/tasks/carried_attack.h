#pragma once

#include "attack/tasks/frame_loop.h"

namespace blindspot {

/// Scores the steps of a sweep whose frames remember the attack on those before.
///
/// The clean frames, the attacked ones and the noisy ones each have a history of their own, so each figure is of a
/// drive that was all clean, all attacked or all noisy. None of these is stored: a sweep that goes on in the middle of
/// a scene attacks that scene's earlier frames again.
class CarriedAttack {
public:
    CarriedAttack(const task::Sweep &task, const JobContext &context, FrameLoop &frames);

    /// Leaves `scores` empty if the frame was skipped.
    FrameScore score(int step, std::optional<AttackScores> &scores);

private:
    struct Drives {
        SceneHistory attacked;
        SceneHistory noisy;
    };

    FrameScore take(int step, std::optional<AttackScores> &scores);
    FrameScore takeClean(int frame, const AttackSettings &attack);

    const task::Sweep &task_;
    const JobContext &context_;
    FrameLoop &frames_;
    int nextStep_ = -1;
    std::vector<Drives> drives_; ///< By eps.
    FrameScore cleanFrame_{.frame = -1};
    Score cleanScore_;
    Outputs cleanOutputs_;
};

} // namespace blindspot
