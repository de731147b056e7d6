#pragma once

#include "protocol/job.h"

namespace blindspot {

/// A run's place among runs that differ in one setting.
struct SweepPoint {
    enum class Axis : uint8_t { Eps, Camera };

    Axis axis = Axis::Eps;
    double value = 0; ///< Eps, or a count of the cameras before this one.
    std::string label;

    bool operator==(const SweepPoint &) const = default;
};

struct SweepJob {
    Job job;
    SweepPoint point;
};

/// `list` is as typed: "1/255, 2/255, 4/255". The step size keeps its ratio to eps. Throws BadInput.
std::vector<SweepJob> sweepEps(const Job &job, const std::string &list);

/// Each camera that has selected pixels, with those pixels alone.
std::vector<SweepJob> sweepCameras(const Job &job);

} // namespace blindspot
