#pragma once

#include "jobs/workers/sweep_collator.h"
#include "jobs/workers/worker.h"

namespace blindspot {

/// One job at its workers, of which only a sweep has more than one. It deletes itself after its Ended.
class Shift : public QObject {
    Q_OBJECT

public:
    struct Place {
        Worker *worker; ///< Null once it has ended, and may have another job.
        std::string device;
    };

    Shift(const Job &job, std::vector<Place> places, QObject *parent);

    /// As Worker's, for all of them.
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
