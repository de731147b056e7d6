#include "window/playback.h"

namespace blindspot {

Playback::Playback() {
    timer_.setInterval(40);
    timer_.callOnTimeout(this, &Playback::advance);
}

void Playback::start(const ListedRun &listed, int speed) {
    const Run &run = listed.run;
    played_ = {listed.id,
               {.job = run.job,
                .label = run.label,
                .provenance = run.provenance,
                .plan = run.plan,
                .breakdown = run.breakdown,
                .clean = run.clean,
                .notes = run.notes},
               RunState::Running};
    toCome_.clear();
    for (const Step &step : run.steps)
        toCome_.emplace(step.endedAt, step);
    for (const MemorySample &sample : run.memory)
        toCome_.emplace(sample.seconds, sample);
    speed_ = speed;
    clock_.start();
    timer_.start();
    Q_EMIT changed();
}

void Playback::stop() {
    if (!timer_.isActive())
        return;
    timer_.stop();
    played_ = {};
    toCome_.clear();
    Q_EMIT changed();
}

void Playback::advance() {
    if (toCome_.empty()) {
        stop();
        return;
    }
    const double now = static_cast<double>(clock_.elapsed()) / 1000 * speed_;
    for (; !toCome_.empty() && toCome_.begin()->first <= now; toCome_.erase(toCome_.begin()))
        played_.run.apply(toCome_.begin()->second);
    Q_EMIT changed();
}

} // namespace blindspot
