#pragma once

#include "project/project.h"

namespace blindspot {

/// Stores a live run, one transaction a step. A new job that never gets as far as a plan leaves nothing behind.
class RunRecorder {
public:
    /// For a new run. Throws at once if the project could not be written.
    RunRecorder(std::filesystem::path path, Run run);
    RunRecorder(std::shared_ptr<Project> project, Run run) : unstored_(std::move(run)), project_(std::move(project)) {}
    /// For a run that is in the project.
    RunRecorder(std::shared_ptr<Project> project, RunId id) : project_(std::move(project)), id_(id) {}

    void record(const std::vector<Event> &events);
    /// 0 until the run is stored.
    RunId id() const { return id_; }

private:
    std::filesystem::path path_;
    Run unstored_;
    std::shared_ptr<Project> project_;
    RunId id_ = 0;
    std::vector<Event> waiting_;
};

/// Samples come too often for a transaction each, so they wait for the next step.
inline bool isWorthATransaction(const Event &event) { return !std::holds_alternative<MemorySample>(event); }

} // namespace blindspot
