#include "core/card_text.h"

#include "core/json.h"

namespace blindspot {
namespace {

using Json = nlohmann::ordered_json;

template <class T> Json orNull(const std::optional<T> &value) { return value ? Json(*value) : Json(); }

Json outputKey(const std::string &key) {
    const Json place = Json::parse(key, nullptr, /*allow_exceptions=*/false);
    return place.is_number_unsigned() && place.dump() == key ? place : Json(key);
}

Json jsonOf(const InputCard &input) {
    return {{"resize", input.resize.size() == 1 ? Json(input.resize[0]) : Json(input.resize)},
            {"antialias", input.antialias},
            {"crop", input.crop},
            {"channels", input.channels},
            {"scale", input.scale},
            {"mean", input.mean},
            {"std", input.deviation},
            {"pad_to", input.padTo},
            {"layout", input.layout},
            {"batch_axis", orNull(input.hasBatchAxis)}};
}

Json jsonOf(const ArgumentCard &argument) {
    if (argument.from != "constant")
        return argument.columns == ArgumentCard().columns
                   ? Json(argument.from)
                   : Json{{"from", argument.from}, {"columns", argument.columns}};
    return {{"constant", argument.values.size() == 1 ? Json(argument.values[0]) : Json(argument.values)},
            {"shape", argument.shape},
            {"dtype", argument.type}};
}

Json jsonOf(const OutputCard &output) {
    const std::optional<GridCard> &grid = output.grid;
    return {{"kind", output.kind},
            {"logits", outputKey(output.logits)},
            {"boxes", outputKey(output.boxes)},
            {"class_axis", orNull(output.classAxis)},
            {"scores", output.scores},
            {"threshold", orNull(output.threshold)},
            {"grid", grid ? Json{{"frame", grid->frame}, {"axes", grid->axes}, {"range", grid->range}} : Json()},
            {"metres_per_cell", output.metresPerCell},
            {"classes", output.classes},
            {"colours", output.colours},
            {"empty_class", output.emptyClass},
            {"ignored_label", output.ignoredLabel}};
}

Json jsonOf(const Card &card) {
    Json arguments = Json::array();
    for (const ArgumentCard &argument : card.arguments)
        arguments.push_back(jsonOf(argument));
    return {{"name", card.name},
            {"note", card.note},
            {"cameras", card.namesCameras ? Json(card.cameras) : Json()},
            {"input", jsonOf(card.input)},
            {"arguments", arguments},
            {"output", jsonOf(card.output)}};
}

std::string oneLine(const Json &value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// A line for each key that differs from `usual`.
std::string differences(const Json &object, const Json &usual, const std::string &indent) {
    std::string text;
    for (const auto &[key, value] : object.items()) {
        if (value == usual[key])
            continue;
        text += (text.empty() ? "\n  " : ",\n  ") + indent + oneLine(key) + ": ";
        text += usual[key].is_object() ? differences(value, usual[key], indent + "  ") : oneLine(value);
    }
    return "{" + text + "\n" + indent + "}";
}

} // namespace

std::string cardText(const Card &card) { return differences(jsonOf(card), jsonOf(Card()), "") + "\n"; }

} // namespace blindspot
