#pragma once

#include "jobs/workers/shift.h"

namespace blindspot {

/// A worker for each device that jobs name, and two for one that is named twice.
class WorkerPool : public QObject {
public:
    /// Whether one of the job's devices is free, or for a sweep, all.
    bool canStart(const JobSpec &spec) const { return !freeSeatsFor(spec).empty(); }
    /// Only if it can. Idle workers of other devices give up their memory.
    Shift &start(const Job &job);

    /// Those that have a process.
    std::vector<qint64> processIds() const;

private:
    struct Seat {
        std::string host;
        std::string device;
        int64_t repeat = 0;

        auto operator<=>(const Seat &) const = default;
    };

    static std::vector<Seat> seatsOf(const JobSpec &spec);
    std::vector<Seat> freeSeatsFor(const JobSpec &spec) const;

    std::map<Seat, Worker> workers_;
};

} // namespace blindspot
