#pragma once

#include "protocol/job.h"
#include "scene/scene.h"

namespace blindspot {

/// Reads the frames that a job on a data set asks for. For one thread at a time.
class FrameFeeder {
public:
    explicit FrameFeeder(JobSpec spec) : spec_(std::move(spec)) {}

    FetchedFrame read(int index);

private:
    Frame load(int index) const;

    JobSpec spec_;
    std::unique_ptr<Scene> scene_;
};

} // namespace blindspot
