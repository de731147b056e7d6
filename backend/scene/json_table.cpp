#include "scene/json_table.h"

#include "core/errors.h"
#include "core/files.h"
#include "scene/limits.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <utility>

namespace blindspot {
namespace {

// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method): RapidJSON's names.

/// A file as RapidJSON reads it. Its own stream has no place to report from, or to be stopped at.
class PieceStream {
public:
    using Ch = char;

    PieceStream(const std::filesystem::path &path, std::function<void(size_t)> onBytes)
        : file_(path, std::ios::binary), onBytes_(std::move(onBytes)) {
        refill();
        if (buffer_.starts_with("\xEF\xBB\xBF"))
            next_ += 3;
    }

    bool isUtf16() const { return buffer_.starts_with("\xFF\xFE") || buffer_.starts_with("\xFE\xFF"); }
    bool isAtEnd() const { return next_ == end_; }

    char Peek() const { return *next_; }
    char Take() {
        const char taken = *next_;
        if (++next_ >= end_)
            refill();
        return taken;
    }
    size_t Tell() const { return before_ + static_cast<size_t>(next_ - buffer_.data()); }

    // Only for parsing in place.
    static char *PutBegin() { return nullptr; }
    static void Put(char /*letter*/) {}
    static size_t PutEnd(char * /*begin*/) { return 0; }

private:
    void refill() {
        before_ += static_cast<size_t>(end_ - buffer_.data());
        file_.read(buffer_.data(), std::ssize(buffer_) - 1);
        const auto count = static_cast<size_t>(file_.gcount());
        buffer_[count] = '\0';
        next_ = buffer_.data();
        end_ = next_ + count;
        onBytes_(count);
    }

    std::ifstream file_;
    std::function<void(size_t)> onBytes_;
    std::string buffer_ = std::string(256 * KiB, '\0');
    const char *next_ = buffer_.data();
    const char *end_ = next_;
    size_t before_ = 0;
};

/// Gathers rows. It throws BadInput with a clause.
class RowHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, RowHandler> {
public:
    RowHandler(std::vector<std::string_view> keys, std::function<void(const TableRow &)> onRow)
        : row_(std::move(keys)), onRow_(std::move(onRow)) {}

    size_t rowNumber() const { return finishedRows_ + 1; }
    void countBytes(size_t bytes) {
        rowBytes_ += bytes;
        if (std::cmp_greater(rowBytes_, limits::TableRowBytes))
            throw BadInput("is longer than the limit of " + formatBytes(limits::TableRowBytes));
    }

    bool StartArray() { return descend(depth_ != 1); }
    bool EndArray(rapidjson::SizeType /*count*/) {
        --depth_;
        return true;
    }
    bool StartObject() { return descend(depth_ != 0); }
    bool EndObject(rapidjson::SizeType /*count*/) {
        if (--depth_ == 1) {
            onRow_(row_);
            row_.clear();
            ++finishedRows_;
            rowBytes_ = 0;
        }
        return true;
    }
    bool Key(const char *text, rapidjson::SizeType length, bool /*isCopy*/) {
        if (depth_ == 2)
            value_ = row_.placeOf({text, length});
        return true;
    }
    bool String(const char *text, rapidjson::SizeType length, bool /*isCopy*/) { return add({text, length}); }
    bool Bool(bool isTrue) { return add(isTrue ? "true" : "false"); }
    bool Null() { return add(""); }

private:
    static void requireTable(bool holds) {
        if (!holds)
            throw BadInput("is not an object in a list");
    }

    bool descend(bool isExpected) {
        requireTable(isExpected);
        if (++depth_ > limits::TableDepth)
            throw BadInput("is nested deeper than the limit of " + std::to_string(limits::TableDepth) + " levels");
        return true;
    }

    bool add(std::string_view text) {
        requireTable(depth_ >= 2);
        if (value_ != nullptr)
            (value_->empty() ? *value_ : *value_ += ' ') += text;
        return true;
    }

    TableRow row_;
    std::function<void(const TableRow &)> onRow_;
    std::string *value_ = nullptr;
    int depth_ = 0;
    size_t finishedRows_ = 0;
    size_t rowBytes_ = 0;
};

// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

} // namespace

const std::string &TableRow::text(std::string_view key) const {
    return values_.at(static_cast<size_t>(std::ranges::find(keys_, key) - keys_.begin()));
}

std::vector<double> TableRow::numbers(std::string_view key, size_t count) const {
    const std::string_view list = text(key);
    std::vector<double> found;
    found.reserve(count);
    bool areNumbers = true;
    for (size_t at = 0; at < list.size() && areNumbers;) {
        const std::string_view item = list.substr(at, list.find(' ', at) - at);
        const auto [end, error] = std::from_chars(item.begin(), item.end(), found.emplace_back());
        areNumbers = error == std::errc() && end == item.end();
        at += item.size() + 1;
    }
    if (!areNumbers || (!found.empty() && found.size() != count))
        throw BadInput("has a " + inQuotes(key) + " that is not " +
                       (count == 1 ? "a number" : std::to_string(count) + " numbers"));
    if (!std::ranges::all_of(found, [](double value) { return std::isfinite(value); }))
        found.clear();
    return found;
}

double TableRow::number(std::string_view key) const {
    const std::vector<double> found = numbers(key, 1);
    return found.empty() ? 0 : found.front();
}

std::string *TableRow::placeOf(std::string_view key) {
    const auto wanted = std::ranges::find(keys_, key);
    if (wanted == keys_.end())
        return nullptr;
    std::string &value = values_[static_cast<size_t>(wanted - keys_.begin())];
    value.clear();
    return &value;
}

void TableRow::clear() {
    for (std::string &value : values_)
        value.clear();
}

void readTable(const std::filesystem::path &path, std::vector<std::string_view> keys,
               const std::function<void(const TableRow &)> &onRow, const std::function<void(size_t)> &onBytes) {
    // Most rows are passed over, so numbers are converted only when they are asked for.
    constexpr unsigned Flags =
        unsigned{rapidjson::kParseNumbersAsStringsFlag} | unsigned{rapidjson::kParseNanAndInfFlag};
    requireReadableFile(path, "table");
    const std::string subject = "The table " + inQuotes(path.string());
    RowHandler handler(std::move(keys), onRow);
    PieceStream stream(path, [&](size_t bytes) {
        handler.countBytes(bytes);
        onBytes(bytes);
    });
    if (stream.isUtf16())
        throw BadInput(subject + " is UTF-16; save it as UTF-8.");
    rapidjson::Reader reader;
    try {
        reader.Parse<Flags>(stream, handler);
    } catch (const BadInput &problem) {
        throw BadInput(subject + " cannot be used: row " + std::to_string(handler.rowNumber()) + " " + problem.what() +
                       "; mend it, or copy the table again.");
    }
    if (reader.HasParseError() && stream.isAtEnd())
        throw BadInput(subject + " is cut short; copy it again.");
    if (reader.HasParseError()) {
        std::string cause = lowerCase(rapidjson::GetParseError_En(reader.GetParseErrorCode()));
        cause.pop_back();
        throw BadInput(subject + " is not JSON at byte " + std::to_string(reader.GetErrorOffset()) + ", in row " +
                       std::to_string(handler.rowNumber()) + " (" + cause + "); mend it, or copy the table again.");
    }
}

} // namespace blindspot
