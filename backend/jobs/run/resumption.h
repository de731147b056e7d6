#pragma once

#include "protocol/events.h"

namespace blindspot {

/// Makes the events of a job that has gone on from a checkpoint follow those that came before.
struct Resumption {
    int nextStep = 0;
    double seconds = 0;              ///< Of the latest step or sample.
    double earlierSeconds = seconds; ///< When the worker's clock began again.

    /// Moves its time on. Returns false for a step between the checkpoint and the break, which is known already.
    bool follow(Event &event) {
        if (auto *step = std::get_if<Step>(&event)) {
            if (step->index < nextStep)
                return false;
            nextStep = step->index + 1;
            seconds = std::max(seconds, step->endedAt += earlierSeconds);
        } else if (auto *sample = std::get_if<MemorySample>(&event)) {
            seconds = std::max(seconds, sample->seconds += earlierSeconds);
        }
        return true;
    }
};

} // namespace blindspot
