#pragma once

#include "attack/loop/objective.h"

namespace blindspot {

/// Runs a job, reporting all but its memory samples and its end.
/// Throws BadInput, OverBudget, what the stop check throws, or std::exception if it fails.
void runTask(JobContext context);

// The function of each kind of task. A Plan has none, since every job begins with its plan, and an Attack has
// runAttack().
void runOnFrame(const task::Predict &task, const JobContext &context, Objective &objective);
void runOnFrame(const task::Gradient &task, const JobContext &context, Objective &objective);
/// Takes a gradient, which warns of what is wrong with it, and compares the model's derivative with finite differences.
void runOnFrame(const task::Check &task, const JobContext &context, Objective &objective);

// Each of these makes its own Objective or Model, so the job's must be gone.
/// Reports each Trial, and then Found and that trial's attack. If it is cancelled, those of the best that has fooled.
void runSearch(const JobContext &context, const Search &search, bool isTiled);
/// Reports a Trial for each of Job::repeatedTrials.
void repeatTrials(const JobContext &context, const Search &search);
/// Reports the Activations of Job::audited.
void traceActivations(const JobContext &context);

// These go through a data set, in the memory of one frame. Each resumes from its checkpoint, and if it is cancelled,
// reports what it has before it passes that on.
void runOnDataSet(const task::Sweep &task, const JobContext &context);
void runOnDataSet(const task::Universal &task, const JobContext &context);
void runOnDataSet(const task::MeanGradient &task, const JobContext &context);
void trainPatch(const task::Universal &task, const PatchSpec &patch, const JobContext &context);

} // namespace blindspot
