#include "graph/card/box3d_steps.h"

#include "core/text.h"
#include "graph/unsupported.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>

namespace blindspot {
namespace {

constexpr int64_t CodeNumbers = 10;
constexpr int64_t WithoutVelocity = 8;

at::Tensor floatOutput(const std::string &key, const std::vector<NamedOutput> &outputs) {
    const size_t place = placeOfOutput(key, infoOf(outputs));
    return place < outputs.size() && outputs[place].tensor.is_floating_point() ? outputs[place].tensor : at::Tensor();
}

/// A model without velocities stands still, and Sparse4D's last number, the speed upwards, is not scored.
at::Tensor tenNumbers(const at::Tensor &codes) {
    if (codes.size(1) != WithoutVelocity)
        return codes.size(1) == CodeNumbers ? codes : codes.slice(1, 0, CodeNumbers);
    Shape padding(static_cast<size_t>(2 * (codes.dim() - 1)));
    padding.back() = CodeNumbers - WithoutVelocity;
    return at::constant_pad_nd(codes, padding);
}

/// [1, numbers, queries]. Of a decoder's layers, only the last is decoded.
at::Tensor byQuery(at::Tensor values) {
    if (values.defined() && values.dim() == 4)
        values = values.select(0, values.size(0) - 1);
    if (values.defined() && values.dim() == 2)
        values = values.unsqueeze(0);
    return values.defined() && values.dim() == 3 && values.size(0) == 1 ? values.transpose(1, 2) : at::Tensor();
}

Box3dOutputs findQueries(const std::vector<NamedOutput> &outputs, const OutputCard &card) {
    const at::Tensor scores = byQuery(floatOutput(card.logits, outputs));
    const at::Tensor codes = byQuery(floatOutput(card.boxes, outputs));
    if (!scores.defined() || !codes.defined() || scores.size(2) != codes.size(2) ||
        placeOfOutput(card.logits, infoOf(outputs)) == placeOfOutput(card.boxes, infoOf(outputs)) ||
        (codes.size(1) != WithoutVelocity && codes.size(1) != CodeNumbers && codes.size(1) != CodeNumbers + 1))
        throw UnsupportedModel("but the code " + inQuotes(card.code) +
                               R"( needs "logits" as [1, queries, classes] and "boxes" as [1, queries, 10])");
    return {scores, tenNumbers(codes), {scores.size(1)}};
}

/// `start` is what the names of one task's maps begin with.
at::Tensor codesOfTask(const std::string &start, const at::Tensor &heatmap, const std::vector<NamedOutput> &outputs) {
    Tensors maps;
    for (const auto &[name, channels] : {std::pair("reg", 2), {"height", 1}, {"dim", 3}, {"rot", 2}, {"vel", 2}}) {
        const at::Tensor map = floatOutput(start + name, outputs);
        if (!map.defined() && std::string_view(name) == "vel")
            break;
        if (!map.defined() || heatmap.dim() != 4 || map.sizes() != Shape{1, channels, heatmap.size(2), heatmap.size(3)})
            throw UnsupportedModel("but CenterPoint's " + inQuotes(start + "heatmap") + " needs " +
                                   inQuotes(start + name) + " beside it, as [1, " + std::to_string(channels) +
                                   ", rows, columns]");
        maps.push_back(map);
    }
    return tenNumbers(at::cat(maps, 1));
}

Box3dOutputs findMaps(const std::vector<NamedOutput> &outputs, const OutputCard &card) {
    constexpr std::string_view Heatmap = "heatmap";
    const at::Tensor scores = floatOutput(card.logits, outputs);
    const at::Tensor codes = floatOutput(card.boxes, outputs);
    if (scores.defined() && codes.defined() && !scores.is_same(codes) && scores.dim() == 4 && scores.size(0) == 1 &&
        codes.dim() == 4 && (codes.size(1) == CodeNumbers || codes.size(1) == WithoutVelocity) &&
        codes.sizes() == Shape{1, codes.size(1), scores.size(2), scores.size(3)})
        return {scores, tenNumbers(codes), {scores.size(1)}};
    Tensors heatmaps;
    Tensors tasks;
    Shape classes;
    for (const auto &[name, tensor] : outputs) {
        if (!name.ends_with(Heatmap))
            continue;
        tasks.push_back(codesOfTask(name.substr(0, name.size() - Heatmap.size()), tensor, outputs));
        classes.push_back(heatmaps.emplace_back(tensor).size(1));
    }
    if (tasks.empty() ||
        std::ranges::any_of(tasks, [&](const at::Tensor &task) { return task.sizes() != tasks[0].sizes(); }))
        throw UnsupportedModel(
            "but the code 'centerpoint' needs maps of one size, named heatmap, reg, height, dim, rot "
            R"(and vel for each task; or "logits" as [1, classes, rows, columns] and "boxes" as )"
            "[1, 10, rows, columns]");
    return {tasks.size() == 1 ? heatmaps[0] : at::cat(heatmaps, 1), at::cat(tasks, 1), classes};
}

} // namespace

Box3dOutputs findBoxes3d(const std::vector<NamedOutput> &outputs, const OutputCard &card) {
    Box3dOutputs found = card.isCenterPoint() ? findMaps(outputs, card) : findQueries(outputs, card);
    if (found.scores.size(1) != std::ssize(card.classes))
        throw UnsupportedModel("with scores for " + std::to_string(found.scores.size(1)) +
                               " classes, but its card has " + std::to_string(card.classes.size()) +
                               R"(; name them in order under "classes")");
    if (card.isCenterPoint() && card.boxGrid().axes == "xy")
        return {found.scores.transpose(2, 3), found.codes.transpose(2, 3), found.taskClasses};
    return found;
}

} // namespace blindspot
