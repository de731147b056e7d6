#include "jobs/workers/worker_pool.h"

#include "protocol/devices.h"

namespace blindspot {

std::vector<WorkerPool::WorkerSlot> WorkerPool::slotsOf(const JobSpec &spec) {
    std::vector<WorkerSlot> found;
    const std::vector<std::string> devices = devicesIn(spec.device); // A project may name any number.
    for (const std::string &device : std::span(devices).first(std::min(devices.size(), MostDevices)))
        found.push_back({spec.host, device, std::ranges::count(found, device, &WorkerSlot::device)});
    return found;
}

std::vector<WorkerPool::WorkerSlot> WorkerPool::freeSlotsFor(const JobSpec &spec) const {
    std::vector<WorkerSlot> found = slotsOf(spec);
    const size_t taken = std::erase_if(
        found, [this](const WorkerSlot &slot) { return workers_.contains(slot) && workers_.at(slot).isRunning(); });
    if (spec.is<task::Sweep>())
        return taken == 0 ? found : std::vector<WorkerSlot>();
    found.resize(std::min<size_t>(found.size(), 1));
    return found;
}

RunningJob &WorkerPool::start(const Job &job) {
    const std::vector<WorkerSlot> named = slotsOf(job.spec);
    for (auto &[slot, worker] : workers_) {
        if (!worker.isRunning() && std::ranges::count(named, slot) == 0)
            worker.retire();
    }
    std::vector<RunningJob::Place> places;
    for (const WorkerSlot &slot : freeSlotsFor(job.spec))
        places.push_back({&workers_[slot], slot.device});
    return *new RunningJob(job, std::move(places), this);
}

std::vector<qint64> WorkerPool::processIds() const {
    std::vector<qint64> ids;
    for (const auto &[slot, worker] : workers_) {
        if (worker.processId() != 0)
            ids.push_back(worker.processId());
    }
    return ids;
}

} // namespace blindspot
