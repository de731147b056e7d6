#pragma once

#include "jobs/workers/running_job.h"

namespace blindspot {

/// A worker for each device that jobs name, and two for one that is named twice.
class WorkerPool : public QObject {
public:
    /// Whether one of the job's devices is free, or for a sweep, all.
    bool canStart(const JobSpec &spec) const { return !freeSlotsFor(spec).empty(); }
    /// Only if it can. Idle workers of other devices give up their memory.
    RunningJob &start(const Job &job);

    /// Those that have a process.
    std::vector<qint64> processIds() const;

private:
    struct WorkerSlot {
        std::string host;
        std::string device;
        int64_t repeat = 0;

        auto operator<=>(const WorkerSlot &) const = default;
    };

    static std::vector<WorkerSlot> slotsOf(const JobSpec &spec);
    std::vector<WorkerSlot> freeSlotsFor(const JobSpec &spec) const;

    std::map<WorkerSlot, Worker> workers_;
};

} // namespace blindspot
