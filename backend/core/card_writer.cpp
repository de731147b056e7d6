#include "core/card_text.h"

#include "core/cityscapes.h"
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
            {"interpolation", input.interpolation},
            {"antialias", input.antialias},
            {"crop", input.crop},
            {"channels", input.channels},
            {"scale", input.scale},
            {"mean", input.mean},
            {"std", input.deviation},
            {"pad_to", input.padTo},
            {"layout", input.layout},
            {"batch_axis", orNull(input.hasBatchAxis)},
            {"frames", input.frames}};
}

Json jsonOf(const ArgumentCard &argument) {
    if (argument.isState()) {
        Json state{{"from", argument.from}, {"output", outputKey(argument.output)}};
        if (!argument.shape.empty())
            state["shape"] = argument.shape;
        return state;
    }
    if (argument.from != "constant")
        return argument.columns == ArgumentCard().columns
                   ? Json(argument.from)
                   : Json{{"from", argument.from}, {"columns", argument.columns}};
    return {{"constant", argument.values.size() == 1 ? Json(argument.values[0]) : Json(argument.values)},
            {"shape", argument.shape},
            {"dtype", argument.type}};
}

Json labelMapOf(const OutputCard &output) {
    if (!output.takesLabelFiles())
        return "none";
    return output.labelMap == cityscapesLabelMap() ? Json("cityscapes") : Json(output.labelMap);
}

Json jsonOf(const GridCard &grid) {
    Json object{{"frame", grid.frame}, {"axes", grid.axes}, {"range", grid.range}};
    if (!grid.reversed.empty())
        object["reversed"] = grid.reversed;
    return object;
}

Json jsonOf(const OutputCard &output) {
    return {{"name", output.name},
            {"weight", output.weight},
            {"kind", output.kind},
            {"logits", outputKey(output.logits)},
            {"boxes", outputKey(output.boxes)},
            {"class_axis", orNull(output.classAxis)},
            {"activation", output.activation},
            {"scores", output.scores},
            {"threshold", orNull(output.threshold)},
            {"grid", output.grid ? jsonOf(*output.grid) : Json()},
            {"metres_per_cell", output.metresPerCell},
            {"classes", output.classes},
            {"colours", output.colours},
            {"empty_class", output.emptyClass},
            {"ignored_label", output.ignoredLabel},
            {"label_map", labelMapOf(output)},
            {"truth", output.truth},
            {"min_visibility", orNull(output.minVisibility)},
            {"encoding", output.encoding},
            {"align", output.align},
            {"depth_range", output.depthRange},
            {"frame", output.frame},
            {"seconds_per_step", output.secondsPerStep},
            {"code", output.code},
            {"convention", output.convention},
            {"anchors", outputKey(output.anchors)},
            {"nms", orNull(output.nms)},
            {"max_boxes", orNull(output.maxBoxes)}};
}

Json jsonOf(const std::vector<ArgumentCard> &arguments) {
    Json call = Json::array();
    for (const ArgumentCard &argument : arguments) {
        Json *place = argument.path.empty() ? &call[call.size()] : &call;
        for (const std::string &key : argument.path) {
            const bool isInList = outputKey(key).is_number();
            if (!place->is_null() && (isInList ? !place->is_array() : !place->is_object()))
                return "mixed up"; // Only a damaged project has such paths, and parseCard() refuses this.
            place = isInList ? &(*place)[std::min(outputKey(key).get<size_t>(), place->size())] : &(*place)[key];
        }
        *place = jsonOf(argument);
    }
    return call;
}

/// Each with the keys that it needs.
Json headList(const Card &card) {
    Json list;
    for (const OutputCard &head : card.heads()) {
        const Json all = jsonOf(head);
        const Json usual = jsonOf(OutputCard{.logits = head.name});
        Json &own = list[list.size()];
        for (const auto &[key, value] : all.items()) {
            if (value != usual[key])
                own[key] = value;
        }
    }
    return list;
}

Json jsonOf(const Card &card) {
    return {{"name", card.name},
            {"note", card.note},
            {"cameras", card.namesCameras ? Json(card.cameras) : Json()},
            {"input", jsonOf(card.input)},
            {"arguments", jsonOf(card.arguments)},
            {"output", jsonOf(card.otherHeads.empty() ? card.output : OutputCard())},
            {"heads", card.otherHeads.empty() ? Json() : headList(card)}};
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
