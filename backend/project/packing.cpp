#include "project/packing.h"

#include "core/byte_buffer.h"
#include "core/json.h"
#include "core/text.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <sqlite3.h>
#include <zstd.h>

#include <climits>

namespace blindspot {
namespace {

constexpr size_t LeastPackedBytes = 256;
constexpr auto MostUnpackedBytes = 16 * static_cast<unsigned long long>(GiB);

SharedBytes packed(const Message &message) {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setPledgedSrcSize(context.get(), message.payloadSize());
    const size_t room = ZSTD_compressBound(message.payloadSize());
    const ByteBuffer buffer = newByteBuffer(room);
    ZSTD_outBuffer output{buffer.get(), room, 0};
    const auto feed = [&](std::span<const std::byte> bytes, ZSTD_EndDirective then) {
        ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
        for (size_t left = 1; input.pos < input.size || (then == ZSTD_e_end && left > 0);) {
            left = ZSTD_compressStream2(context.get(), &output, &input, then);
            if (ZSTD_isError(left) != 0)
                throw std::runtime_error(std::string("A result could not be packed: ") + ZSTD_getErrorName(left) + ".");
        }
    };
    for (const SharedBytes &part : message.payload)
        feed(part.bytes, ZSTD_e_continue);
    feed({}, ZSTD_e_end);
    return {{buffer.get(), output.pos}, buffer};
}

SharedBytes unpacked(std::span<const std::byte> bytes) {
    const unsigned long long size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
    if (size > MostUnpackedBytes) // The codes for "unknown" and "not Zstandard" are larger too.
        throw MalformedMessage("a packed array has no size that could be right");
    const ByteBuffer buffer = newByteBuffer(size);
    if (ZSTD_decompress(buffer.get(), size, bytes.data(), bytes.size()) != size)
        throw MalformedMessage("a packed array fails its checksum");
    return {{buffer.get(), size}, buffer};
}

} // namespace

int64_t insertMessage(SQLite::Statement &statement, const Message &message) {
    const bool isPacked = message.payloadSize() >= LeastPackedBytes;
    const SharedBytes payload = isPacked ? packed(message) : message.joinedPayload();
    if (payload.bytes.size() > INT_MAX)
        throw SQLite::Exception("a result is too large for SQLite", SQLITE_TOOBIG);
    statement.bind(1, isPacked ? R"({"packing":"zstd",)" + message.json.substr(1) : message.json);
    const void *bytes = payload.bytes.empty() ? "" : static_cast<const void *>(payload.bytes.data());
    statement.bindNoCopy(2, bytes, static_cast<int>(payload.bytes.size()));
    statement.exec();
    statement.reset();
    return std::ssize(payload.bytes);
}

Message messageIn(SQLite::Statement &row, Arrays arrays) {
    Message message{row.getColumn(0).getString(), {}};
    if (arrays == Arrays::Skip)
        return message;
    const SQLite::Column column = row.getColumn(1);
    const std::span bytes(static_cast<const std::byte *>(column.getBlob()), static_cast<size_t>(column.getBytes()));
    if (bytes.empty())
        return message;
    if (nlohmann::json::parse(message.json, nullptr, /*allow_exceptions=*/false).contains("packing")) {
        message.payload = {unpacked(bytes)};
    } else {
        const auto copy = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
        message.payload = {{*copy, copy}};
    }
    return message;
}

} // namespace blindspot
