#include "core/card_section.h"
#include "core/card_text.h"
#include "core/input_geometry.h"
#include "core/json.h"
#include "core/text.h"

#include <algorithm>

namespace blindspot {
namespace {

using nlohmann::json;

constexpr int64_t MostConstantElements = int64_t{1} << 28;

bool isSide(int64_t length) { return length > 0 && length <= LongestInputSide; }

bool isExtent(std::span<const int64_t> list) { return list.size() == 2 && std::ranges::all_of(list, isSide); }

bool isCrop(const std::vector<int64_t> &list) {
    const auto isOffset = [](int64_t offset) { return offset == 0 || isSide(offset); };
    return isExtent(list) ||
           (list.size() == 4 && isOffset(list[0]) && isOffset(list[1]) && isExtent(std::span(list).last(2)));
}

InputCard readInput(const json &object) {
    InputCard input;
    CardSection section(object, "input.");
    const char *sizes = "[height, width] or the shorter side, in whole pixels up to 16384";
    if (object.value("resize", json()).is_number())
        section.read("resize", input.resize.emplace_back(), sizes, isSide);
    else
        section.read("resize", input.resize, sizes, isExtent);
    section.choose("interpolation", input.interpolation, {"bilinear", "bicubic"});
    section.read("antialias", input.antialias, "true or false");
    section.read("crop", input.crop, "[height, width] or [top, left, height, width] in whole pixels", isCrop);
    section.choose("channels", input.channels, {"rgb", "bgr", "grey"});
    section.read("scale", input.scale, "a number above 0", isPositive);
    const auto readByChannel = [&](const char *key, std::vector<double> &numbers, const char *bound, double least) {
        const std::string expected =
            (input.channelCount() == 1 ? "one number" : "one or three numbers") + std::string(bound);
        const auto isValid = [least](double number) { return number > least; };
        if (object.value(key, json()).is_number())
            section.read(key, numbers.emplace_back(), expected.c_str(), isValid);
        else
            section.read(key, numbers, expected.c_str(), [&](const std::vector<double> &list) {
                return (list.size() == 1 || std::ssize(list) == input.channelCount()) &&
                       std::ranges::all_of(list, isValid);
            });
    };
    readByChannel("mean", input.mean, "", -HUGE_VAL);
    readByChannel("std", input.deviation, " above 0", 0);
    section.read("pad_to", input.padTo, "[height, width] in whole pixels up to 16384", isExtent);
    section.choose("layout", input.layout, {"channels-first", "channels-last"});
    section.readOptional("batch_axis", input.hasBatchAxis, "true or false", [](bool) { return true; });
    section.read("frames", input.frames, "a whole number from 1 to 32",
                 [](int count) { return count >= 1 && count <= 32; });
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

/// Infinite if a size is not above 0.
double countOf(const std::vector<int64_t> &shape) {
    double count = 1;
    for (const int64_t size : shape)
        count *= size > 0 ? static_cast<double>(size) : HUGE_VAL;
    return count;
}

ArgumentCard readConstant(CardSection &section) {
    ArgumentCard constant{.from = "constant"};
    const json given = section.any("constant", "a number, or lists of numbers that are equally long",
                                   [&](const json &nested) { return appendElements(nested, 0, constant); });
    section.read("shape", constant.shape, "a list of sizes that the numbers fill",
                 [&](const std::vector<int64_t> &shape) {
                     const double count = countOf(shape);
                     return count <= MostConstantElements &&
                            (constant.values.size() == 1 || count == static_cast<double>(constant.values.size()));
                 });
    constant.type = given.is_boolean() ? "bool" : constant.type;
    section.choose("dtype", constant.type, {"float32", "int64", "bool"});
    return constant;
}

std::vector<std::string> sourceNames() {
    std::vector<std::string> names{"images", "points", "timestamp"};
    names.insert(names.end(), MatrixSources.begin(), MatrixSources.end());
    names.insert(names.end(), PoseSources.begin(), PoseSources.end());
    names.insert(names.end(), HistorySources.begin(), HistorySources.end());
    return names;
}

bool isSource(const std::string &from) {
    const std::string name = from.substr(0, from.find('.'));
    const bool isPart = from == name + ".rotation" || from == name + ".translation";
    const bool isTransform = name.find('2') != std::string::npos;
    return std::ranges::count(sourceNames(), name) > 0 && (from == name || (isPart && isTransform));
}

void readState(CardSection &section, ArgumentCard &state, const std::string &place) {
    readOutputKey(section, "output", state.output);
    section.read("shape", state.shape, "a list of sizes",
                 [](const std::vector<int64_t> &shape) { return countOf(shape) <= MostConstantElements; });
    if (state.output.empty())
        throw BadInput("has a state in " + inQuotes(place) +
                       R"( without the output that it comes from, as in {"from": "state", "output": "bev"})");
}

ArgumentCard readArgument(const json &given, const std::string &place) {
    const json object = given.is_object() ? given : json{{"from", given}};
    CardSection section(object, place + '.');
    ArgumentCard argument;
    if (section.has("constant")) {
        argument = readConstant(section);
    } else {
        section.read("from", argument.from,
                     (joined(sourceNames()) + ", or a 4x4 one's .rotation or .translation").c_str(), isSource);
        if (argument.isState())
            readState(section, argument, place);
        section.read("columns", argument.columns, "3, 4 or 5", [](int count) { return count >= 3 && count <= 5; });
    }
    section.rejectUnknownKeys();
    return argument;
}

/// Depth first. `place` is how errors name the entry.
void appendArguments(const json &given, const std::string &place, const std::vector<std::string> &path,
                     std::vector<ArgumentCard> &arguments) {
    // An entry that does not say where it is from is the images.
    const bool isOfImages = given == json::object() || (given.contains("columns") && given["columns"].is_number());
    if (!given.is_structured() || given.contains("from") || given.contains("constant") || isOfImages) {
        arguments.emplace_back(readArgument(given, place)).path = path;
        return;
    }
    if (given.empty())
        throw BadInput("has nothing in " + inQuotes(place));
    for (const auto &item : given.items()) {
        const std::string &key = item.key();
        if (given.is_object() && hasOnlyDigits(key))
            throw BadInput("has the key " + inQuotes(key) + " in " + inQuotes(place) + ", which must be a word");
        std::vector<std::string> inner = path;
        inner.push_back(key);
        const std::string step = given.is_array() ? '[' + key + ']' : '.' + key;
        appendArguments(item.value(), place + step, inner, arguments);
    }
}

std::vector<ArgumentCard> readArguments(const json &list) {
    std::vector<ArgumentCard> arguments;
    if (!list.empty())
        appendArguments(list, "arguments", {}, arguments);
    if (std::ranges::all_of(arguments, [](const ArgumentCard &argument) { return argument.path.size() == 1; })) {
        for (ArgumentCard &argument : arguments)
            argument.path.clear();
    }
    if (std::ranges::count(arguments, "images", &ArgumentCard::from) != 1)
        throw BadInput(R"(must have "images" once among its 'arguments')");
    return arguments;
}

void readHeads(const json &list, Card &card) {
    std::vector<OutputCard> heads;
    for (const json &given : list) {
        const std::string place = "heads[" + std::to_string(heads.size()) + "]";
        OutputCard head = readHead(given, place + '.');
        if (head.name.empty() || std::ranges::count(heads, head.name, &OutputCard::name) > 0)
            throw BadInput("needs a \"name\" of its own for " + inQuotes(place));
        if (given.value("logits", json()).is_null())
            head.logits = head.name;
        heads.push_back(std::move(head));
    }
    if (std::ranges::none_of(heads, isPositive, &OutputCard::weight))
        throw BadInput("needs a head whose weight is above 0");
    card.output = heads.front();
    card.otherHeads.assign(heads.begin() + 1, heads.end());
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
    CardSection section(object, "");
    section.read("name", card.name, "text");
    section.read("note", card.note, "text");
    section.read("cameras", card.cameras, R"(a list of different names without / \ , or :)", areCameraNames);
    card.namesCameras = section.has("cameras");
    card.input = readInput(section.child("input"));
    if (const json list = section.any("arguments", "a list", [](const json &given) { return given.is_array(); });
        !list.is_null())
        card.arguments = readArguments(list);
    card.output = readHead(section.child("output"), "output.");
    const json heads = section.any("heads", "a list of two or more objects", [](const json &list) {
        return list.is_array() && list.size() > 1 && std::ranges::all_of(list, &json::is_object);
    });
    if (!heads.is_null() && section.has("output"))
        throw BadInput("has both 'output' and 'heads'; make the output one of the heads");
    if (!heads.is_null())
        readHeads(heads, card);
    section.rejectUnknownKeys();
    return card;
}

} // namespace blindspot
