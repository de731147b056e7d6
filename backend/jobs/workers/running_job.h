#pragma once

#include "jobs/workers/sweep_collator.h"
#include "jobs/workers/worker.h"

namespace blindspot {

/// A job while it runs, on one worker or for a sweep on several. It deletes itself after its Ended event.
class RunningJob : public QObject {
    Q_OBJECT

public:
    struct Place {
        Worker *worker; ///< Null once it has ended, and may have another job.
        std::string device;
    };

    RunningJob(const Job &job, std::vector<Place> places, QObject *parent);

    /// Each calls the Worker function of that name on all its workers.
    void cancel();
    void dismiss();
    void abandon();
    void setPaused(bool isPaused);

Q_SIGNALS:
    void eventReceived(const blindspot::Event &event);

private:
    void forEachWorker(const std::function<void(Worker &)> &act) const;
    void receive(size_t lane, const Event &event);

    std::vector<Place> places_;
    std::optional<SweepCollator> collator_;
    std::optional<Note> cameraOrder_; ///< Until it has been passed on, after the plan.
    bool isAbandoned_ = false;
};

} // namespace blindspot
