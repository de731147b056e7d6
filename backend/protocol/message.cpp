#include "protocol/message.h"

#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace blindspot {
namespace {

static_assert(std::endian::native == std::endian::little, "Messages and stored arrays are little-endian.");

struct Prefix {
    uint32_t marker;
    uint32_t jsonSize;
    uint64_t payloadSize;
};

constexpr uint32_t Marker = 0x31505342; // "BSP1"
constexpr uint64_t LargestPayload = uint64_t{16} << 30U;

} // namespace

size_t Message::payloadSize() const {
    size_t size = 0;
    for (const SharedBytes &part : payload)
        size += part.bytes.size();
    return size;
}

SharedBytes Message::joinedPayload() const {
    if (payload.size() == 1)
        return payload.front();
    const auto whole = std::make_shared<std::vector<std::byte>>();
    whole->reserve(payloadSize());
    for (const SharedBytes &part : payload)
        whole->insert(whole->end(), part.bytes.begin(), part.bytes.end());
    return {*whole, whole};
}

std::string streamHeader(const Message &message) {
    const Prefix prefix{Marker, static_cast<uint32_t>(message.json.size()), message.payloadSize()};
    return std::string(reinterpret_cast<const char *>(&prefix), sizeof prefix) + message.json;
}

MessageReader::MessageReader() { expect(Part::Prefix, sizeof(Prefix)); }

std::span<std::byte> MessageReader::space() { return {buffer_.get() + filled_, size_ - filled_}; }

bool MessageReader::advance(size_t count) {
    filled_ += count;
    while (part_ != Part::Complete && filled_ == size_)
        finishPart();
    return part_ == Part::Complete;
}

Message MessageReader::take() {
    expect(Part::Prefix, sizeof(Prefix));
    return std::exchange(message_, {});
}

void MessageReader::expect(Part part, size_t size) {
    part_ = part;
    buffer_ = newByteBuffer(size);
    size_ = size;
    filled_ = 0;
}

void MessageReader::finishPart() {
    if (part_ == Part::Prefix) {
        Prefix prefix{};
        std::memcpy(&prefix, buffer_.get(), sizeof prefix);
        if (prefix.marker != Marker || prefix.payloadSize > LargestPayload)
            throw MalformedMessage("the stream does not hold Blindspot messages of this version");
        payloadSize_ = prefix.payloadSize;
        expect(Part::Json, prefix.jsonSize);
    } else if (part_ == Part::Json) {
        message_.json.assign(reinterpret_cast<const char *>(buffer_.get()), size_);
        expect(Part::Payload, payloadSize_);
    } else {
        message_.payload = {{{buffer_.get(), size_}, buffer_}};
        part_ = Part::Complete;
    }
}

} // namespace blindspot
