#pragma once

#include "attack/job_context.h"
#include "graph/card/past.h"

namespace blindspot {

using SharedPast = std::shared_ptr<const Past>;

/// Gives each frame of a scene what the model remembers of the frames before it. It runs the model on the clean frames
/// that it has not been told of, so the past of a frame does not depend on where a job began.
///
///     SceneHistory history(context);
///     SharedPast past = history.before(7, frame);       // runs the scene's frames up to 6
///     history.pass(7, frame, {}, statesAfterFrame7);    // optional: the caller has run this one
class SceneHistory {
public:
    explicit SceneHistory(const JobContext &context) : context_(&context) {}

    /// Null for a scene's first frame, and for a model without history.
    SharedPast before(int number, const Frame &frame);
    /// After before() for the same frame. `pixels` are by view of the frame, and undefined where they were clean.
    void pass(int number, const Frame &frame, Tensors pixels, Tensors states);

private:
    Tensors statesAfter(int number, const Frame &frame) const;
    void walkOver(int number);

    const JobContext *context_;
    std::map<int, SharedPast> known_; ///< By the frame that they lead to: the last that was asked for, and the next.
};

/// The past of the job's own frame. A job that only plans with it gets one of the right sizes, which costs no passes.
SharedPast pastOfOwnFrame(const JobContext &context, bool onlyPlans);

} // namespace blindspot
