#pragma once

#include "protocol/events.h"
#include "protocol/job.h"

#include <atomic>
#include <mutex>

namespace blindspot {

/// The worker's end of its standard streams: one job comes in, and its events go out.
/// The end of the input means "stop", so a worker also stops when whoever started it dies.
class Channel {
public:
    /// Takes over standard output, and points that at standard error, because libraries print.
    Channel();

    /// Nothing if the input ends first.
    static std::optional<Job> receiveJob();
    /// May be called from any thread.
    void send(const Event &event);
    /// Whether the input has ended or the output is no longer read. Cheap enough to ask between operators.
    bool isClosed() const;

private:
    void writeAll(std::span<const std::byte> bytes);

    int output_;
    std::mutex mutex_;
    std::atomic<bool> isBroken_ = false;
};

} // namespace blindspot
