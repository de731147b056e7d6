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
    int depth() const { return depth_; }
    /// For another list.
    void restart() { finishedRows_ = rowBytes_ = 0; }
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

/// Finds each sample's list in a results file, and has a RowHandler read it. It throws BadInput with a sentence.
class SampleHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, SampleHandler> {
public:
    SampleHandler(std::string subject, std::vector<std::string_view> keys,
                  const std::function<void(const std::string &, const TableRow &)> &onRow,
                  std::function<void(const std::string &)> onSample)
        : subject_(std::move(subject)), onSample_(std::move(onSample)),
          rows_(std::move(keys), [this, onRow](const TableRow &row) { onRow(token_, row); }) {}

    bool hasFoundResults() const { return hasFoundResults_; }
    /// Empty outside the samples' lists.
    std::string place() const {
        const size_t number = rows_.rowNumber();
        return isInList() ? "box " + std::to_string(number) + " (index " + std::to_string(number - 1) +
                                ") of the sample " + inQuotes(token_)
                          : "";
    }
    void countBytes(size_t bytes) {
        toRows([&] {
            rows_.countBytes(bytes);
            return true;
        });
    }

    bool StartArray() {
        if (!isInList() && !isAtSample())
            return passOver(1);
        return toRows([&] { return rows_.StartArray(); });
    }
    bool EndArray(rapidjson::SizeType count) {
        if (!isInList())
            return ascend();
        rows_.EndArray(count);
        if (!isInList()) {
            rows_.restart();
            onSample_(token_);
        }
        return true;
    }
    bool StartObject() {
        if (isInList())
            return toRows([&] { return rows_.StartObject(); });
        if (depth_ == 0 || (depth_ == 1 && isInResults_)) {
            ++depth_;
            return true;
        }
        return passOver(1);
    }
    bool EndObject(rapidjson::SizeType count) {
        return isInList() ? toRows([&] { return rows_.EndObject(count); }) : ascend();
    }
    bool Key(const char *text, rapidjson::SizeType length, bool isCopy) {
        if (isInList())
            return rows_.Key(text, length, isCopy);
        if (isAtSample())
            token_.assign(text, length);
        if (depth_ == 1) {
            isInResults_ = std::string_view(text, length) == "results";
            if (isInResults_ && std::exchange(hasFoundResults_, true))
                refuse("it has 'results' twice");
        }
        return true;
    }
    bool String(const char *text, rapidjson::SizeType length, bool isCopy) {
        return isInList() ? toRows([&] { return rows_.String(text, length, isCopy); }) : passOver(0);
    }
    bool Bool(bool isTrue) {
        return isInList() ? toRows([&] { return rows_.Bool(isTrue); }) : passOver(0);
    }
    bool Null() { return rows_.depth() > 2 ? String("NaN", 3, false) : String("", 0, false); }

private:
    bool isInList() const { return rows_.depth() > 0; }
    bool isAtSample() const { return depth_ == 2 && isInResults_; }

    [[noreturn]] void refuse(const std::string &clause) const {
        throw BadInput(subject_ + " cannot be used: " + clause + ".");
    }

    bool toRows(const auto &call) {
        try {
            return call();
        } catch (const BadInput &problem) {
            refuse((isInList() ? place() : "a part outside its boxes") + " " + problem.what());
        }
    }

    /// For a value that is no part of the results, and that opens that many levels.
    bool passOver(int levels) {
        if (depth_ == 0)
            refuse("it is not an object with 'meta' and 'results'");
        if (isInResults_)
            refuse(depth_ == 1 ? "its 'results' is not an object of samples by their tokens"
                               : "the sample " + inQuotes(token_) + " is not a list of boxes");
        depth_ += levels;
        if (depth_ > limits::TableDepth)
            refuse("it is nested deeper than the limit of " + std::to_string(limits::TableDepth) + " levels");
        return true;
    }

    bool ascend() {
        --depth_;
        return true;
    }

    std::string subject_;
    std::function<void(const std::string &)> onSample_;
    RowHandler rows_;
    std::string token_;
    int depth_ = 0; ///< Outside the samples' lists.
    bool isInResults_ = false;
    bool hasFoundResults_ = false;
};

// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

/// Most rows of tables are passed over, so numbers are converted only when they are asked for.
constexpr unsigned TableFlags =
    unsigned{rapidjson::kParseNumbersAsStringsFlag} | unsigned{rapidjson::kParseNanAndInfFlag};

void requireUtf8(const PieceStream &stream, const std::string &subject) {
    if (stream.isUtf16())
        throw BadInput(subject + " is UTF-16; save it as UTF-8.");
}

/// `place` may be empty, and `noun` is what to call the file.
void requireParsed(const rapidjson::Reader &reader, const PieceStream &stream, const std::string &subject,
                   const std::string &place, const std::string &noun) {
    if (!reader.HasParseError())
        return;
    if (stream.isAtEnd())
        throw BadInput(subject + " is cut short; copy it again.");
    std::string cause = lowerCase(rapidjson::GetParseError_En(reader.GetParseErrorCode()));
    cause.pop_back();
    throw BadInput(subject + " is not JSON at byte " + std::to_string(reader.GetErrorOffset()) +
                   (place.empty() ? "" : ", in " + place) + " (" + cause + "); mend it, or copy the " + noun +
                   " again.");
}

} // namespace

bool TableRow::has(std::string_view key) const {
    return arePresent_.at(static_cast<size_t>(std::ranges::find(keys_, key) - keys_.begin()));
}

const std::string &TableRow::text(std::string_view key) const {
    return values_.at(static_cast<size_t>(std::ranges::find(keys_, key) - keys_.begin()));
}

std::vector<double> TableRow::anyNumbers(std::string_view key, size_t count) const {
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
    return found;
}

std::vector<double> TableRow::numbers(std::string_view key, size_t count) const {
    std::vector<double> found = anyNumbers(key, count);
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
    const auto place = static_cast<size_t>(wanted - keys_.begin());
    arePresent_[place] = true;
    values_[place].clear();
    return &values_[place];
}

void TableRow::clear() {
    for (std::string &value : values_)
        value.clear();
    arePresent_.assign(keys_.size(), false);
}

void readTable(const std::filesystem::path &path, std::vector<std::string_view> keys,
               const std::function<void(const TableRow &)> &onRow, const std::function<void(size_t)> &onBytes) {
    requireReadableFile(path, "table");
    const std::string subject = "The table " + inQuotes(path.string());
    RowHandler handler(std::move(keys), onRow);
    PieceStream stream(path, [&](size_t bytes) {
        handler.countBytes(bytes);
        onBytes(bytes);
    });
    requireUtf8(stream, subject);
    rapidjson::Reader reader;
    try {
        reader.Parse<TableFlags>(stream, handler);
    } catch (const BadInput &problem) {
        throw BadInput(subject + " cannot be used: row " + std::to_string(handler.rowNumber()) + " " + problem.what() +
                       "; mend it, or copy the table again.");
    }
    requireParsed(reader, stream, subject, "row " + std::to_string(handler.rowNumber()), "table");
}

void readResultRows(const std::filesystem::path &path, std::vector<std::string_view> keys,
                    const std::function<void(const std::string &, const TableRow &)> &onRow,
                    const std::function<void(const std::string &)> &onSample) {
    requireReadableFile(path, "results file");
    const std::string subject = "The results file " + inQuotes(path.string());
    SampleHandler handler(subject, std::move(keys), onRow, onSample);
    PieceStream stream(path, [&](size_t bytes) { handler.countBytes(bytes); });
    requireUtf8(stream, subject);
    rapidjson::Reader reader;
    reader.Parse<TableFlags>(stream, handler);
    requireParsed(reader, stream, subject, handler.place(), "file");
    if (!handler.hasFoundResults())
        throw BadInput(subject + " has no 'results', which holds each sample's boxes under its token.");
}

} // namespace blindspot
