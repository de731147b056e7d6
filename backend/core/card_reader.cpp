#include "core/card_text.h"
#include "core/errors.h"
#include "core/input_geometry.h"
#include "core/json.h"
#include "core/text.h"

#include <algorithm>

namespace blindspot {
namespace {

using nlohmann::json;

constexpr int64_t MostConstantElements = int64_t{1} << 28;

/// One JSON object of a card. Errors are the end of a sentence.
class Section {
public:
    Section(const json &object, std::string prefix) : object_(object), prefix_(std::move(prefix)) {}

    /// Reads `key` if it is there. `expected` describes the values that `isValid` accepts.
    template <class T, class Check> void read(const char *key, T &value, const char *expected, Check isValid) {
        known_.emplace_back(key);
        if (!has(key))
            return;
        const json &given = object_[key];
        try {
            given.get_to(value);
            // The comparison catches true, read as 1.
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

    void choose(const char *key, std::string &value, const std::vector<std::string> &choices) {
        read(key, value, ('"' + joined(choices, R"(" or ")") + '"').c_str(),
             [&](const std::string &given) { return std::ranges::find(choices, given) != choices.end(); });
    }

    template <class T, class Check>
    void readOptional(const char *key, std::optional<T> &value, const char *expected, Check isValid) {
        T given{};
        read(key, given, expected, isValid);
        if (has(key))
            value = given;
    }

    /// Null if it is not there.
    template <class Check> json any(const char *key, const char *expected, Check isValid) {
        json value;
        read(key, value, expected, isValid);
        return value;
    }

    bool has(const char *key) const { return object_.contains(key) && !object_[key].is_null(); }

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

bool isSide(int64_t length) { return length > 0 && length <= LongestInputSide; }

bool isExtent(std::span<const int64_t> list) { return list.size() == 2 && std::ranges::all_of(list, isSide); }

bool isCrop(const std::vector<int64_t> &list) {
    const auto isOffset = [](int64_t offset) { return offset == 0 || isSide(offset); };
    return isExtent(list) ||
           (list.size() == 4 && isOffset(list[0]) && isOffset(list[1]) && isExtent(std::span(list).last(2)));
}

InputCard readInput(const json &object) {
    InputCard input;
    Section section(object, "input.");
    const char *sizes = "[height, width] or the shorter side, in whole pixels up to 16384";
    if (object.value("resize", json()).is_number())
        section.read("resize", input.resize.emplace_back(), sizes, isSide);
    else
        section.read("resize", input.resize, sizes, isExtent);
    section.read("antialias", input.antialias, "true or false");
    section.read("crop", input.crop, "[height, width] or [top, left, height, width] in whole pixels", isCrop);
    section.choose("channels", input.channels, {"rgb", "bgr"});
    section.read("scale", input.scale, "a number above 0", isPositive);
    section.read("mean", input.mean, "a list of three numbers", [](const auto &list) { return list.size() == 3; });
    section.read("std", input.deviation, "a list of three numbers above 0",
                 [](const auto &list) { return list.size() == 3 && std::ranges::all_of(list, isPositive); });
    section.read("pad_to", input.padTo, "[height, width] in whole pixels up to 16384", isExtent);
    section.choose("layout", input.layout, {"channels-first", "channels-last"});
    section.readOptional("batch_axis", input.hasBatchAxis, "true or false", [](bool) { return true; });
    section.rejectUnknownKeys();
    return input;
}

/// False unless it is a number, or lists of numbers that make a whole block.
bool appendElements(const json &nested, size_t depth, ArgumentCard &constant) {
    if (nested.is_number() || nested.is_boolean()) {
        constant.values.push_back(nested.is_boolean() ? (nested.get<bool>() ? 1 : 0) : nested.get<double>());
        return depth == constant.shape.size();
    }
    if (!nested.is_array() || nested.empty())
        return false;
    if (constant.values.empty())
        constant.shape.push_back(std::ssize(nested));
    return depth < constant.shape.size() && constant.shape[depth] == std::ssize(nested) &&
           std::ranges::all_of(nested, [&](const json &item) { return appendElements(item, depth + 1, constant); });
}

ArgumentCard readConstant(Section &section) {
    ArgumentCard constant{.from = "constant"};
    const json given = section.any("constant", "a number, or lists of numbers that are equally long",
                                   [&](const json &nested) { return appendElements(nested, 0, constant); });
    section.read("shape", constant.shape, "a list of sizes that the numbers fill",
                 [&](const std::vector<int64_t> &shape) {
                     double count = 1;
                     for (const int64_t size : shape)
                         count *= size > 0 ? static_cast<double>(size) : HUGE_VAL;
                     return count <= MostConstantElements &&
                            (constant.values.size() == 1 || count == static_cast<double>(constant.values.size()));
                 });
    constant.type = given.is_boolean() ? "bool" : constant.type;
    section.choose("dtype", constant.type, {"float32", "int64", "bool"});
    return constant;
}

ArgumentCard readArgument(const json &given, size_t index) {
    const json object = given.is_object() ? given : json{{"from", given}};
    Section section(object, "arguments[" + std::to_string(index) + "].");
    ArgumentCard argument;
    if (section.has("constant")) {
        argument = readConstant(section);
    } else {
        section.choose("from", argument.from, {ArgumentSources.begin(), ArgumentSources.end()});
        section.read("columns", argument.columns, "3, 4 or 5", [](int count) { return count >= 3 && count <= 5; });
    }
    section.rejectUnknownKeys();
    return argument;
}

std::vector<ArgumentCard> readArguments(const json &list) {
    std::vector<ArgumentCard> arguments;
    for (const json &given : list)
        arguments.push_back(readArgument(given, arguments.size()));
    if (std::ranges::count(arguments, "images", &ArgumentCard::from) != 1)
        throw BadInput(R"(must have "images" once among its 'arguments')");
    return arguments;
}

GridCard readGrid(const json &object) {
    GridCard grid;
    Section section(object, "output.grid.");
    section.choose("frame", grid.frame, {"lidar", "ego"});
    section.read("axes", grid.axes, R"(x and y, with or without z, in some order such as "zyx")", [](std::string axes) {
        std::ranges::sort(axes);
        return axes == "xy" || axes == "xyz";
    });
    section.read("range", grid.range, "the least x, y and z in metres, and then the greatest", [](const auto &list) {
        return list.size() == 6 && list[0] < list[3] && list[1] < list[4] && list[2] < list[5];
    });
    section.rejectUnknownKeys();
    if (grid.range.empty())
        throw BadInput("has a grid without 'output.grid.range'");
    return grid;
}

void readOutputKey(Section &section, const char *key, std::string &value) {
    const json given = section.any(key, "an output's place, from 0, or its name", [](const json &chosen) {
        return chosen.is_number_unsigned() || chosen.is_string();
    });
    if (!given.is_null())
        value = given.is_string() ? given.get<std::string>() : given.dump();
}

OutputCard readOutput(const json &object) {
    const auto isClass = [](int index) { return index >= 0; };
    OutputCard output;
    Section section(object, "output.");
    section.choose("kind", output.kind, outputKindWords());
    readOutputKey(section, "logits", output.logits);
    readOutputKey(section, "boxes", output.boxes);
    section.readOptional("class_axis", output.classAxis, "a whole number", [](int) { return true; });
    section.choose("scores", output.scores, {"logits", "softmax", "sigmoid"});
    section.readOptional("threshold", output.threshold, "a number between 0 and 1",
                         [](double score) { return score > 0 && score < 1; });
    if (const json grid = section.child("grid"); section.has("grid"))
        output.grid = readGrid(grid);
    section.read("metres_per_cell", output.metresPerCell, "a number above 0", isPositive);
    section.read("classes", output.classes, "a list of names");
    section.read("colours", output.colours, R"(a list of colours such as "#3d9bf0")",
                 [](const auto &list) { return std::ranges::all_of(list, isColour); });
    section.read("empty_class", output.emptyClass, "a class's number, from 0", isClass);
    section.read("ignored_label", output.ignoredLabel, "a class's number, from 0", isClass);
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

} // namespace

std::string withoutComments(const std::string &text) {
    try {
        return parse(text).dump();
    } catch (const BadInput &) {
        return {};
    }
}

Card parseCard(const std::string &text) {
    const json object = parse(text);
    if (!object.is_object())
        throw BadInput("must hold one JSON object");
    Card card;
    Section section(object, "");
    section.read("name", card.name, "text");
    section.read("note", card.note, "text");
    section.read("cameras", card.cameras, R"(a list of different names without / \ , or :)", areCameraNames);
    card.namesCameras = section.has("cameras");
    card.input = readInput(section.child("input"));
    if (const json list = section.any("arguments", "a list", [](const json &given) { return given.is_array(); });
        !list.is_null())
        card.arguments = readArguments(list);
    card.output = readOutput(section.child("output"));
    section.rejectUnknownKeys();
    return card;
}

} // namespace blindspot
