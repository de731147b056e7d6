#include "core/card.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace blindspot {
namespace {

using nlohmann::json;

/// One JSON object of a card. Errors are the end of a sentence that loadCardBeside begins.
class Section {
public:
    Section(const json &object, std::string prefix) : object_(object), prefix_(std::move(prefix)) {}

    /// Reads `key` if it is there. `expected` describes the values that `isValid` accepts.
    template <class T, class Check> void read(const char *key, T &value, const char *expected, Check isValid) {
        known_.emplace_back(key);
        if (!object_.contains(key) || object_[key].is_null())
            return;
        const json &given = object_[key];
        try {
            given.get_to(value);
            // Comparing with the text catches fractions that were cut to fit an integer.
            if (json(value) == given && isValid(value))
                return;
        } catch (const json::type_error &) { // NOLINT(bugprone-empty-catch): reported below.
        }
        throw BadInput("has " + given.dump().substr(0, 60) + " for " + inQuotes(prefix_ + key) + ", which must be " +
                       expected);
    }

    template <class T> void read(const char *key, T &value, const char *expected) {
        read(key, value, expected, [](const T &) { return true; });
    }

    json child(const char *key) {
        json object = json::object();
        read(key, object, "an object", [](const json &value) { return value.is_object(); });
        return object;
    }

    void rejectUnknownKeys() const {
        for (const auto &item : object_.items()) {
            if (std::ranges::find(known_, item.key()) == known_.end())
                throw BadInput("has the unknown key " + inQuotes(prefix_ + item.key()) + "; the keys there are " +
                               joined(known_));
        }
    }

private:
    const json &object_;
    std::string prefix_;
    std::vector<std::string> known_;
};

bool isPositive(double value) { return value > 0; }

bool isColour(const std::string &text) {
    return text.size() == 7 && text[0] == '#' &&
           text.find_first_not_of("0123456789abcdefABCDEF", 1) == std::string::npos;
}

InputCard readInput(const json &object) {
    InputCard input;
    Section section(object, "input.");
    section.read("channels", input.channels, R"("rgb" or "bgr")",
                 [](const auto &order) { return order == "rgb" || order == "bgr"; });
    section.read("scale", input.scale, "a number above 0", isPositive);
    section.read("mean", input.mean, "a list of three numbers", [](const auto &list) { return list.size() == 3; });
    section.read("std", input.deviation, "a list of three numbers above 0",
                 [](const auto &list) { return list.size() == 3 && std::ranges::all_of(list, isPositive); });
    section.read("pad_to", input.padTo, "[height, width] in whole pixels",
                 [](const auto &list) { return list.size() == 2 && list[0] > 0 && list[1] > 0; });
    section.rejectUnknownKeys();
    return input;
}

OutputCard readOutput(const json &object) {
    OutputCard output;
    Section section(object, "output.");
    section.read("kind", output.kind, R"("birds-eye" or "boxes")",
                 [&](const auto &) { return output.isBirdsEye() || output.isBoxes(); });
    section.read("metres_per_cell", output.metresPerCell, "a number above 0", isPositive);
    section.read("classes", output.classes, "a list of names");
    section.read("colours", output.colours, R"(a list of colours such as "#3d9bf0")",
                 [](const auto &list) { return std::ranges::all_of(list, isColour); });
    section.read("empty_class", output.emptyClass, "a class's number, from 0", [](int index) { return index >= 0; });
    section.rejectUnknownKeys();
    return output;
}

json parse(const std::string &text) {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
        throw BadInput("is saved as UTF-16; save it as UTF-8");
    const auto limitDepth = [](int depth, json::parse_event_t, json &) {
        if (depth > 32)
            throw BadInput("is nested more than 32 levels deep");
        return true;
    };
    try {
        return json::parse(text, limitDepth, true, /*ignore_comments=*/true);
    } catch (const json::exception &error) {
        const std::string reason = error.what();
        const size_t start = reason.find("] ") + 2;
        throw BadInput("is not valid JSON: " + reason.substr(start, reason.find("; last read") - start));
    }
}

Card readCard(const json &object) {
    if (!object.is_object())
        throw BadInput("must hold one JSON object");
    Card card;
    Section section(object, "");
    section.read("name", card.name, "text");
    section.read("note", card.note, "text");
    section.read("cameras", card.cameras, R"(a list of different names without / \ , or :)", areCameraNames);
    card.namesCameras = !object.value("cameras", json()).is_null();
    card.input = readInput(section.child("input"));
    card.output = readOutput(section.child("output"));
    section.rejectUnknownKeys();
    return card;
}

} // namespace

bool areCameraNames(const std::vector<std::string> &names) {
    const auto isPlain = [](const std::string &name) {
        return !name.empty() && name[0] != '.' && name.find_first_of(std::string("/\\,:\0", 5)) == std::string::npos;
    };
    return !names.empty() && std::ranges::all_of(names, isPlain) &&
           std::set(names.begin(), names.end()).size() == names.size();
}

Card loadCardBeside(const std::filesystem::path &model) {
    const std::filesystem::path path = std::filesystem::path(model).replace_extension(".json");
    std::error_code error;
    if (path == model || !std::filesystem::exists(path, error))
        return {};
    const std::string text = readFile(path, "model card");
    try {
        return readCard(parse(text));
    } catch (const BadInput &problem) {
        throw BadInput("The model card " + inQuotes(path.string()) + " " + problem.what() + ".");
    }
}

} // namespace blindspot
