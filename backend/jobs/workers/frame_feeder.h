#pragma once

#include "jobs/options/fingerprint.h"

#include "protocol/transport.h"

namespace blindspot {

/// Reads the frames of a job's data set or history, as long as they are those that it began with.
/// For one thread at a time.
class FrameFeeder {
public:
    explicit FrameFeeder(JobSpec spec) : spec_(std::move(spec)) {}

    FetchedFrame read(int index);
    /// Reads the frame that is likely to be wanted after `index`, so that read() has it at once.
    void readAhead(int index);

private:
    void open();
    FetchedFrame loadOrBlame(int index) const;
    Frame load(int index) const;

    JobSpec spec_;
    std::optional<std::pair<int, Frame>> ahead_;
    std::unique_ptr<Scene> scene_;
    std::unique_ptr<Fingerprint> fingerprint_; ///< Null until the scene has proved to be the run's.
};

} // namespace blindspot
