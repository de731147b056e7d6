#pragma once

#include "project/project.h"

namespace blindspot {

/// Stores a live run, one transaction a step. A job that never gets as far as a plan leaves nothing behind.
class RunRecorder {
public:
    /// Throws BadInput at once if the project could not be written.
    RunRecorder(std::filesystem::path path, Job job);

    void record(const Event &event);

private:
    std::filesystem::path path_;
    Job job_;
    std::optional<Project> project_;
    Project::RunId run_ = 0;
    std::vector<Event> waiting_;
};

} // namespace blindspot
