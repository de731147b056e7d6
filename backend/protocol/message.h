#pragma once

#include "core/byte_buffer.h"

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace blindspot {

/// Bytes that stay valid for as long as `owner` lives.
struct SharedBytes {
    std::span<const std::byte> bytes;
    std::shared_ptr<const void> owner;
};

/// A JSON object, and the arrays that it refers to by their offset in the joined `payload`.
struct Message {
    std::string json;
    std::vector<SharedBytes> payload;

    size_t payloadSize() const;
    SharedBytes joinedPayload() const;
};

class MalformedMessage : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// What precedes a message's payload on a stream: a marker, both lengths, and the JSON.
std::string streamHeader(const Message &message);

/// Cuts a byte stream into messages. The caller reads straight into `space()`, so large arrays are not copied.
class MessageReader {
public:
    MessageReader();

    /// Where the stream's next bytes belong. Never empty.
    std::span<std::byte> space();
    /// Records that `count` bytes were written to space(), and returns true if they completed a message.
    /// Throws MalformedMessage if the stream is not one of messages.
    bool advance(size_t count);
    Message take();

private:
    enum class Part : uint8_t { Prefix, Json, Payload, Complete };

    void expect(Part part, size_t size);
    void finishPart();

    Part part_ = Part::Prefix;
    ByteBuffer buffer_;
    size_t size_ = 0;
    size_t filled_ = 0;
    size_t payloadSize_ = 0;
    Message message_;
};

} // namespace blindspot
