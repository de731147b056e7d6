#include "jobs/workers/worker_pool.h"

#include "protocol/devices.h"

namespace blindspot {

std::vector<WorkerPool::Seat> WorkerPool::seatsOf(const JobSpec &spec) {
    std::vector<Seat> seats;
    const std::vector<std::string> devices = devicesIn(spec.device); // A project may name any number.
    for (const std::string &device : std::span(devices).first(std::min(devices.size(), MostDevices)))
        seats.push_back({spec.host, device, std::ranges::count(seats, device, &Seat::device)});
    return seats;
}

std::vector<WorkerPool::Seat> WorkerPool::freeSeatsFor(const JobSpec &spec) const {
    std::vector<Seat> seats = seatsOf(spec);
    const size_t taken = std::erase_if(
        seats, [this](const Seat &seat) { return workers_.contains(seat) && workers_.at(seat).isRunning(); });
    if (spec.task == Task::Sweep)
        return taken == 0 ? seats : std::vector<Seat>();
    seats.resize(std::min<size_t>(seats.size(), 1));
    return seats;
}

Shift &WorkerPool::start(const Job &job) {
    const std::vector<Seat> named = seatsOf(job.spec);
    for (auto &[seat, worker] : workers_) {
        if (!worker.isRunning() && std::ranges::count(named, seat) == 0)
            worker.retire();
    }
    std::vector<Shift::Place> places;
    for (const Seat &seat : freeSeatsFor(job.spec))
        places.push_back({&workers_[seat], seat.device});
    return *new Shift(job, std::move(places), this);
}

std::vector<qint64> WorkerPool::processIds() const {
    std::vector<qint64> ids;
    for (const auto &[seat, worker] : workers_) {
        if (worker.processId() != 0)
            ids.push_back(worker.processId());
    }
    return ids;
}

} // namespace blindspot
