#include "scene/results_file.h"

#include "core/errors.h"
#include "core/json.h"
#include "core/text.h"
#include "scene/json_table.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace blindspot {
namespace {

/// These throw BadInput with a clause about the box.
template <size_t Count> std::array<double, Count> boxNumbers(const TableRow &row, std::string_view key) {
    const std::vector<double> found = row.anyNumbers(key, Count);
    if (found.empty())
        throw BadInput("has no " + inQuotes(key));
    for (const double number : found) {
        if (!std::isfinite(number))
            throw BadInput((std::isnan(number) ? "has NaN or null in its " : "has infinity in its ") + inQuotes(key));
    }
    std::array<double, Count> numbers{};
    std::ranges::copy(found, numbers.begin());
    return numbers;
}

int placeOfName(const TableRow &row, std::string_view key, std::span<const std::string_view> names) {
    if (!row.has(key))
        throw BadInput("has no " + inQuotes(key));
    const auto known = std::ranges::find(names, row.text(key));
    if (known != names.end())
        return static_cast<int>(known - names.begin());
    std::vector<std::string> listed;
    std::ranges::transform(names, std::back_inserter(listed), inQuotes);
    throw BadInput("has the " + std::string(key) + " " + inQuotes(row.text(key)) + ", which is none of " +
                   joined(listed));
}

WorldBox boxOfRow(const TableRow &row, const std::string &token) {
    if (const std::string &own = row.text("sample_token"); own != token)
        throw BadInput(own.empty() ? "has no 'sample_token'" : "has the sample_token of another, " + inQuotes(own));
    const WorldBox box{.label = placeOfName(row, "detection_name", DetectionClasses),
                       .centre = boxNumbers<3>(row, "translation"),
                       .size = boxNumbers<3>(row, "size"),
                       .rotation = boxNumbers<4>(row, "rotation"),
                       .velocity = boxNumbers<2>(row, "velocity"),
                       .attribute = placeOfName(row, "attribute_name", AttributeNames),
                       .score = boxNumbers<1>(row, "detection_score").front(),
                       // The devkit drops a prediction too if it says that it has no points.
                       .hasPoints = row.text("num_pts").empty() || std::trunc(row.number("num_pts")) != 0};
    if (std::ranges::min(box.size) <= 0)
        throw BadInput("has a 'size' that is not above 0");
    return box;
}

/// The shortest text that is read as the same number.
std::string exactText(double number) {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.begin(), text.end(), number).ptr};
}

std::string exactList(std::span<const double> numbers) {
    std::vector<std::string> texts;
    std::ranges::transform(numbers, std::back_inserter(texts), exactText);
    return '[' + joined(texts) + ']';
}

} // namespace

void readResults(const std::filesystem::path &path,
                 const std::function<void(const std::string &, std::span<const WorldBox>)> &onSample) {
    std::vector<WorldBox> boxes;
    readResultRows(
        path,
        {"sample_token", "translation", "size", "rotation", "velocity", "detection_name", "detection_score",
         "attribute_name", "num_pts"},
        [&](const std::string &token, const TableRow &row) {
            if (boxes.size() == MostBoxesOfSample)
                throw BadInput("is more than the " + std::to_string(MostBoxesOfSample) + " that a sample may have");
            boxes.push_back(boxOfRow(row, token));
        },
        [&](const std::string &token) {
            onSample(token, boxes);
            boxes.clear();
        });
}

std::string resultsStart(bool usesLidar) {
    const nlohmann::ordered_json meta{{"use_camera", true},
                                      {"use_lidar", usesLidar},
                                      {"use_radar", false},
                                      {"use_map", false},
                                      {"use_external", false}};
    return R"({"meta": )" + meta.dump() + R"(, "results": {)";
}

std::string resultsOfSample(const std::string &token, std::span<const WorldBox> boxes) {
    const std::string key = nlohmann::json(token).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
    std::vector<std::string> lines;
    for (const WorldBox &box : boxes)
        lines.push_back(joined({"\n", R"({"sample_token": )", key, R"(, "translation": )", exactList(box.centre),
                                R"(, "size": )", exactList(box.size), R"(, "rotation": )", exactList(box.rotation),
                                R"(, "velocity": )", exactList(box.velocity), R"(, "detection_name": ")",
                                std::string(DetectionClasses.at(static_cast<size_t>(box.label))),
                                R"(", "detection_score": )", exactText(box.score), R"(, "attribute_name": ")",
                                std::string(AttributeNames.at(static_cast<size_t>(box.attribute))), R"("})"},
                               ""));
    return '\n' + key + ": [" + joined(lines, ",") + ']';
}

} // namespace blindspot
