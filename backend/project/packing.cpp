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
constexpr double LeastSlowValues = 4e6;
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

using Blob = std::unique_ptr<sqlite3_blob, decltype(&sqlite3_blob_close)>;

void readPart(const Blob &blob, std::span<std::byte> into, size_t from) {
    if (const int code =
            sqlite3_blob_read(blob.get(), into.data(), static_cast<int>(into.size()), static_cast<int>(from)))
        throw SQLite::Exception(sqlite3_errstr(code), code);
}

Blob payloadOf(SQLite::Database &database, const char *table, int64_t row) {
    sqlite3_blob *opened = nullptr;
    if (const int code = sqlite3_blob_open(database.getHandle(), "main", table, "payload", row, 0, &opened))
        throw SQLite::Exception(database.getHandle(), code);
    return {opened, sqlite3_blob_close};
}

/// A piece at a time, since fresh memory for a copy of the row takes as long as unpacking does.
SharedBytes unpacked(const Blob &blob, size_t mostBytes = SIZE_MAX) {
    const auto stored = static_cast<size_t>(sqlite3_blob_bytes(blob.get()));
    std::vector<std::byte> piece(std::min<size_t>(stored, MiB / 2));
    readPart(blob, piece, 0);
    const unsigned long long whole = ZSTD_getFrameContentSize(piece.data(), piece.size());
    if (whole > MostUnpackedBytes) // The codes for "unknown" and "not Zstandard" are larger too.
        throw MalformedMessage("a packed array has no size that could be right");
    const size_t size = std::min<size_t>(whole, mostBytes);
    const ByteBuffer buffer = newByteBuffer(size);
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    ZSTD_outBuffer output{buffer.get(), size, 0};
    ZSTD_inBuffer input{piece.data(), piece.size(), 0};
    size_t read = piece.size();
    for (size_t left = 1; left > 0;) {
        if (output.pos == size && size < whole)
            return {{buffer.get(), size}, buffer};
        if (input.pos == input.size && read < stored) {
            input = {piece.data(), std::min(piece.size(), stored - read), 0};
            readPart(blob, std::span(piece).first(input.size), std::exchange(read, read + input.size));
        }
        const std::pair before(input.pos, output.pos);
        left = ZSTD_decompressStream(context.get(), &output, &input);
        if (ZSTD_isError(left) != 0 || (left > 0 && before == std::pair(input.pos, output.pos)))
            throw MalformedMessage("a packed array fails its checksum");
    }
    if (output.pos != size || input.pos != input.size || read != stored)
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

Message messageIn(SQLite::Database &database, const char *table, SQLite::Statement &row, Arrays arrays) {
    Message message{row.getColumn(0).getString(), {}};
    if (arrays == Arrays::Skip)
        return message;
    const Blob blob = payloadOf(database, table, row.getColumn(1).getInt64());
    const auto stored = static_cast<size_t>(sqlite3_blob_bytes(blob.get()));
    if (stored == 0)
        return message;
    if (nlohmann::json::parse(message.json, nullptr, /*allow_exceptions=*/false).contains("packing")) {
        message.payload = {unpacked(blob)};
    } else {
        const auto copy = std::make_shared<std::vector<std::byte>>(stored);
        readPart(blob, *copy, 0);
        message.payload = {{*copy, copy}};
    }
    return message;
}

std::optional<Message> resultWithoutValues(SQLite::Database &database, int64_t eventRow, const std::string &json) try {
    nlohmann::json result = nlohmann::json::parse(json);
    if (result.at("event") != "result" || !result.contains("packing") || result["values"].empty())
        return {};
    const nlohmann::json &first = result["values"].at(result.at("cameras").at(0).get<std::string>());
    auto count = static_cast<double>(result["values"].size());
    for (const double size : first.at("shape"))
        count *= size;
    const auto offset = first.at("offset").get<size_t>();
    if (count < LeastSlowValues || (offset == 0 && !(result["prediction"].empty() && result["curve"].empty())))
        return {};
    result.erase("values");
    result.erase("arrays");
    return Message{result.dump(), {unpacked(payloadOf(database, "events", eventRow), offset)}};
} catch (const nlohmann::json::exception &error) {
    throw MalformedMessage(error.what());
}

} // namespace blindspot
