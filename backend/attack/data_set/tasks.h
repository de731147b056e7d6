#pragma once

#include "attack/job_context.h"

// Jobs that go through a data set, in the memory of one frame. Each resumes from its checkpoint, and if it is
// cancelled, reports what it has before it passes that on.
namespace blindspot {

void sweep(const JobContext &context, const DataSet &set);
void trainUniversal(const JobContext &context, const DataSet &set);
void takeMeanGradient(const JobContext &context, const DataSet &set);

/// The one that the job asks for.
inline void runOnDataSet(const JobContext &context) {
    const Task task = context.job.spec.task;
    const auto run = task == Task::Sweep ? sweep : (task == Task::Attack ? trainUniversal : takeMeanGradient);
    run(context, context.job.spec.dataSet.value_or(DataSet{}));
}

} // namespace blindspot
