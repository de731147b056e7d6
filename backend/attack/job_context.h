#pragma once

#include "engine/device.h"
#include "protocol/transport.h"

namespace blindspot {

class LoadedModel;
struct Past;

/// What a job runs with.
struct JobContext {
    const Job &job;
    Device &device;
    LoadedModel &model;
    EventSink report;
    std::function<double()> seconds; ///< A clock that stands still during pauses.
    std::function<RealArray(const FetchTensor &)> fetch;
    std::function<FetchedFrame(const FetchFrame &)> fetchFrame;
    std::function<Claimed()> claim;
    std::shared_ptr<const Past> past; ///< What the model has of earlier frames. Null if it has nothing.

    int64_t budgetBytes() const {
        return job.spec.budgetBytes ? std::min(*job.spec.budgetBytes, device.mostBytes())
                                    : device.defaultBudgetBytes() / std::max(job.workerCount, 1);
    }
};

} // namespace blindspot
