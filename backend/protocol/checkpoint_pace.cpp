#include "protocol/checkpoint_pace.h"

namespace blindspot {
namespace {

/// A checkpoint is sent, packed and stored at about 120 MB/s, so one at this rate costs under 2% of the time.
constexpr double BytesPerSecond = 2e6;
constexpr double LeastSecondsBetween = 0.1;

/// Only a detector's matches grow with the frames.
size_t matchBytes(const Tally &tally) {
    constexpr size_t JsonBytes = 330;
    size_t bytes = 0;
    for (const Matches &frame : tally.matches)
        bytes += JsonBytes + frame.labels.elements().size_bytes() + frame.scores.elements().size_bytes() +
                 frame.hits.elements().size_bytes() + frame.errors.elements().size_bytes();
    for (const Tally &other : tally.otherHeads)
        bytes += matchBytes(other);
    return bytes;
}

size_t matchBytes(std::span<const CurvePoint> curve) {
    size_t bytes = 0;
    for (const CurvePoint &point : curve)
        bytes += matchBytes(point.clean) + matchBytes(point.attacked) + matchBytes(point.noise) +
                 matchBytes(point.afterwards);
    return bytes;
}

} // namespace

double secondsBetweenCheckpoints(double tensorBytes, std::span<const CurvePoint> curve) {
    return std::max((tensorBytes + static_cast<double>(matchBytes(curve))) / BytesPerSecond, LeastSecondsBetween);
}

} // namespace blindspot
