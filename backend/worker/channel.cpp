#include "worker/channel.h"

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
}

std::optional<Job> Channel::receiveJob() {
    MessageReader reader;
    while (true) {
        const std::span<std::byte> space = reader.space();
        const ssize_t count = read(STDIN_FILENO, space.data(), space.size());
        if (count == 0 || (count < 0 && errno != EINTR))
            return {};
        if (count > 0 && reader.advance(static_cast<size_t>(count)))
            return decode<Job>(reader.take());
    }
}

void Channel::send(const Event &event) {
    const Message message = encode(event);
    const std::string header = streamHeader(message);
    const std::scoped_lock lock(mutex_);
    writeAll(std::as_bytes(std::span(header)));
    for (const SharedBytes &part : message.payload)
        writeAll(part.bytes);
}

bool Channel::isClosed() const {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    return isBroken_ || poll(&input, 1, 0) > 0; // Nothing follows the job, so anything to read is the end.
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
