#pragma once

#include "attack/loop/attack_loop.h"
#include "attack/loop/checkpoints.h"
#include "attack/model/model_guard.h"
#include "attack/tasks/history.h"

#include <set>

namespace blindspot {

/// What jobs on a data set share: steps with checkpoints between them, and an Objective for each frame in turn.
class FrameLoop {
public:
    using Visit = std::function<void(const JobContext &, Objective &)>;

    explicit FrameLoop(const JobContext &context);

    /// Restores `tensors`, takes the steps that are left, and calls `finish`, which reports the result.
    /// A step must change `state` and `tensors` only after its last pass, so that a cancelled one leaves no trace.
    void run(const NamedTensors &tensors, const std::function<void(Step &)> &takeStep,
             const std::function<void(bool isWhole)> &finish);

    /// A frame that cannot be read, or that `work` refuses, is skipped with a warning, and its problem is set.
    /// Any other failure stops the job, so that it can be resumed. `inputCopies` are those that `work` will make.
    /// The model has the past that `drive` gives it, or without one, the clean `history`.
    FrameScore visit(int frame, const AttackSettings &attack, int inputCopies, const Visit &work,
                     SceneHistory *drive = nullptr);
    /// On the job's own frame. Throws BadInput.
    void visitShownFrame(const Visit &work);
    /// Gives a result that all frames share its prediction on the job's own frame, unless that cannot be used.
    void scoreShownFrame(Result &result, const std::function<AttackScores(const JobContext &, Objective &)> &score);
    /// Throws BadInput if frames have been visited, and all were skipped, unless others may have more.
    void requireSomeFrame() const;

    Checkpoint state;
    SceneHistory history;

private:
    /// Calls `work` with the model set up for the job's frame. `report` hears what is found on the way.
    void withObjective(Job job, const SharedPast &past, int inputCopies, const EventSink &report, const Visit &work);
    void visit(const Job &job, SceneHistory &drive, int inputCopies, const Visit &work);
    void requireModelToLoad();
    void passOnOnce(const Event &event);
    bool findNextStep();

    const JobContext &context_;
    JobContext forHistory_; ///< It reports each kind of warning once.
    Checkpoints checkpoints_;
    ModelGuard model_;
    std::pair<int, FetchedFrame> fetched_{-1, {}};
    Claimed claimed_;
    std::set<std::string> reportedCodes_; ///< Of warnings and notes.
    std::string firstProblem_;
    bool hasUsedFrame_;
    int64_t shareBytes_;
};

/// Makes the step that of a frame with these scores, and returns what it adds to the curve. A frame that was skipped
/// has no scores.
CurvePoint recordFrame(Step &step, FrameScore frame, const std::optional<AttackScores> &scores);

} // namespace blindspot
