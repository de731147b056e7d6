#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace blindspot {

/// The wanted fields of one object of a table.
class TableRow {
public:
    explicit TableRow(std::vector<std::string_view> keys)
        : keys_(std::move(keys)), values_(keys_.size()), arePresent_(keys_.size()) {}

    bool has(std::string_view key) const;
    /// A string's contents, or a number, true or false as it is spelt. Empty if it is absent or null.
    const std::string &text(std::string_view key) const;
    /// From a number, or lists of any depth. Empty if it is absent, an empty list, or not finite.
    /// Throws BadInput unless there are `count`.
    std::vector<double> numbers(std::string_view key, size_t count) const;
    /// The same, with those that are not finite.
    std::vector<double> anyNumbers(std::string_view key, size_t count) const;
    /// 0 if it is absent.
    double number(std::string_view key) const;

    /// For the reader: where a field's text goes, or null if it is not wanted. A list's items have spaces between them.
    std::string *placeOf(std::string_view key);
    void clear();

private:
    std::vector<std::string_view> keys_;
    std::vector<std::string> values_;
    std::vector<bool> arePresent_;
};

/// Streams a JSON list of objects, in memory that does not grow with the file. `onBytes` hears of each piece that is
/// read. Throws BadInput, naming the file and the row.
void readTable(const std::filesystem::path &path, std::vector<std::string_view> keys,
               const std::function<void(const TableRow &)> &onRow, const std::function<void(size_t)> &onBytes);

/// Streams a results file, whose "results" has a table for each sample. There, a null in a list reads as NaN. `onRow`
/// may throw BadInput with a clause, to which the file, the sample and the row are added. `onSample` follows its rows.
void readResultRows(const std::filesystem::path &path, std::vector<std::string_view> keys,
                    const std::function<void(const std::string &token, const TableRow &)> &onRow,
                    const std::function<void(const std::string &token)> &onSample);

} // namespace blindspot
