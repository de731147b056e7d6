#pragma once

#include "attack/loaded_model.h"
#include "engine/device.h"

namespace blindspot {

/// What a job runs with.
struct JobContext {
    const Job &job;
    Device &device;
    LoadedModel &model;
    EventSink report;
    std::function<double()> seconds;          ///< A clock that stands still during pauses.
    std::function<Array<uint8_t>(int)> fetch; ///< A part of the job's checkpoint.
    std::function<FetchedFrame(int)> fetchFrame;

    int64_t budgetBytes() const { return job.spec.budgetBytes.value_or(device.defaultBudgetBytes()); }
};

} // namespace blindspot
