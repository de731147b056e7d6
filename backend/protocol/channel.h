#pragma once

#include "protocol/message.h"
#include "protocol/transport.h"

#include <atomic>
#include <chrono>
#include <mutex>

namespace blindspot {

/// A worker's or a server's end of its standard streams: requests come in, and events go out.
/// The end of the input means "stop", so a worker also stops when whoever started it dies.
class Channel {
public:
    /// Takes over standard output, and points that at standard error, because libraries print.
    Channel();

    /// Nothing if the input ends, or is silent for `patience`. With none, it is cheap enough to ask between operators.
    std::optional<Request> receive(std::chrono::milliseconds patience);
    std::optional<Message> receiveMessage(std::chrono::milliseconds patience);
    /// These may be called from any thread.
    void send(const WorkerMessage &message);
    void send(const Message &message);
    /// Whether receive() has met the end of the input, or the output is no longer read.
    bool isClosed() const { return hasInputEnded_ || isBroken_; }

private:
    void writeAll(std::span<const std::byte> bytes);

    int output_;
    MessageReader reader_;
    std::mutex mutex_;
    std::atomic<bool> hasInputEnded_ = false;
    std::atomic<bool> isBroken_ = false;
};

} // namespace blindspot
