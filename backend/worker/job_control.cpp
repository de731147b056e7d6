#include "worker/job_control.h"

#include "core/errors.h"

#include <csignal>

namespace blindspot {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> wasTerminated = false;

/// How soon a SIGTERM is noticed while there is nothing else to do.
constexpr auto IdlePatience = 100ms;

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

} // namespace

JobControl::JobControl(Channel &channel) : channel_(channel) {
    (void)std::signal(SIGTERM, [](int) { wasTerminated = true; });
}

std::optional<Job> JobControl::nextJob() {
    isCancelled_ = isPaused_ = false;
    phase_ = Phase::Other;
    while (!mustStop()) {
        // A request that comes now was meant for a job that has ended.
        std::optional<Request> request = channel_.receive(IdlePatience);
        if (request && std::holds_alternative<Job>(*request)) {
            origin_ = now();
            return std::get<Job>(std::move(*request));
        }
    }
    return {};
}

bool JobControl::mustStop() const { return isCancelled_ || wasTerminated || channel_.isClosed(); }

void JobControl::obey(const std::optional<Request> &request) {
    if (request && std::holds_alternative<Cancel>(*request)) {
        isCancelled_ = true;
        isPaused_ = false;
    } else if (const Pause *pause = request ? std::get_if<Pause>(&*request) : nullptr) {
        isPaused_ = pause->isPaused;
    }
}

void JobControl::check(Phase next) {
    obey(channel_.receive(0ms));
    while (isPaused_ && !mustStop()) {
        const double start = now();
        const std::optional<Request> request = channel_.receive(IdlePatience);
        origin_ += now() - start; // Before the pause ends, so that no sample is taken with the clock wrong.
        obey(request);
    }
    if (mustStop())
        throw Cancelled();
    phase_ = next;
}

template <class Answer> Answer JobControl::ask(const Query &query) {
    channel_.send(query);
    while (!mustStop()) {
        const std::optional<Request> request = channel_.receive(IdlePatience);
        if (request && std::holds_alternative<Answer>(*request))
            return std::get<Answer>(*request);
        obey(request);
    }
    throw Cancelled();
}

RealArray JobControl::fetch(const FetchTensor &tensor) { return ask<FetchedTensor>(tensor).values; }

FetchedFrame JobControl::fetchFrame(const FetchFrame &wanted) { return ask<FetchedFrame>(wanted); }

Claimed JobControl::claim() { return ask<Claimed>(Claim{}); }

bool JobControl::wasStoppedFromOutside() {
    // A scheduler signals the parent too, which then cancels the job in its usual way.
    for (const double end = now() + 1; !isCancelled_ && !channel_.isClosed() && now() < end;)
        obey(channel_.receive(IdlePatience));
    return !isCancelled_ && !channel_.isClosed();
}

double JobControl::seconds() const { return now() - origin_; }

} // namespace blindspot
