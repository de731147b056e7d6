#include "protocol/channel.h"

#include "protocol/codec.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

namespace blindspot {

Channel::Channel() : output_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    // With the default 64 KiB, every step's heatmaps would wait on the reader several times.
    fcntl(output_, F_SETPIPE_SZ, 1 << 20);
    fcntl(STDIN_FILENO, F_SETPIPE_SZ, 1 << 20);
}

std::optional<Request> Channel::receive(std::chrono::milliseconds patience) {
    const std::optional<Message> message = receiveMessage(patience);
    return message ? std::optional(decode<Request>(*message)) : std::nullopt;
}

std::optional<Message> Channel::receiveMessage(std::chrono::milliseconds patience) {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    while (!hasInputEnded_ && poll(&input, 1, static_cast<int>(patience.count())) > 0) {
        const std::span<std::byte> space = reader_.space();
        const ssize_t count = read(STDIN_FILENO, space.data(), space.size());
        hasInputEnded_ = count == 0 || (count < 0 && errno != EINTR);
        if (count > 0 && reader_.advance(static_cast<size_t>(count)))
            return reader_.take();
    }
    return {};
}

void Channel::send(const WorkerMessage &message) { send(encode(message)); }

void Channel::send(const Message &message) {
    const std::string header = streamHeader(message);
    const std::scoped_lock lock(mutex_);
    writeAll(std::as_bytes(std::span(header)));
    for (const SharedBytes &part : message.payload)
        writeAll(part.bytes);
}

void Channel::writeAll(std::span<const std::byte> bytes) {
    while (!bytes.empty() && !isBroken_) {
        const ssize_t count = write(output_, bytes.data(), bytes.size());
        if (count >= 0)
            bytes = bytes.subspan(static_cast<size_t>(count));
        else if (errno != EINTR)
            isBroken_ = true;
    }
}

} // namespace blindspot
