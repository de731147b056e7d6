#include "graph/parts/reach.h"

#include "graph/convolution.h"

#include <ATen/ops/conv_transpose2d.h>
#include <ATen/ops/zeros.h>

namespace blindspot {
namespace {

/// In cells. The clean grid that a step reads may be rounded otherwise than the one that is looked at here.
constexpr double SampleMargin = 0.02;

bool movesCells(const Graph &graph, const Node &node) {
    if (const std::optional<Convolution> settings = Convolution::of(graph, node))
        return settings->isTransposed;
    if (node.is({"pad", "constant_pad_nd"}))
        return node.integers("pad").size() <= 4;
    return node.isResizing() || node.is({"slice", "narrow", "avg_pool2d", "reflection_pad2d", "replication_pad2d"});
}

at::Tensor tryOn(const Graph &graph, const Node &node, const at::Tensor &cells) {
    const std::optional<Convolution> settings = Convolution::of(graph, node);
    if (!settings)
        return callNode(node, {cells}, at::kCPU).front();
    const Value &weight = graph[node.tensor("weight")];
    return at::conv_transpose2d(cells, cells.new_ones({1, 1, weight.size(2), weight.size(3)}), {}, settings->stride,
                                settings->padding, settings->outputPadding, 1, settings->dilation);
}

CellScale scaleAfter(const Graph &graph, const Node &node, size_t side, CellScale scale) {
    const int64_t axis = 2 + static_cast<int64_t>(side);
    const int64_t inputs = graph[node.input()].size(axis);
    if (Shape pads = node.integers(node.name().ends_with("pad2d") ? "padding" : "pad"); !pads.empty()) {
        pads.resize(4);
        return scale.then(-static_cast<double>(pads[2 - 2 * side]), 1);
    }
    if (node.is({"slice", "narrow"}) && (node.literal("dim").toInt() + 4) % 4 == axis) {
        const int64_t start = perAxis(node.integers("start"), 1)[0];
        return scale.then(static_cast<double>(start < 0 ? std::max<int64_t>(start + inputs, 0) : start),
                          node.is({"slice"}) ? static_cast<double>(node.literal("step").toInt()) : 1);
    }
    return scale.resized(static_cast<double>(inputs) / static_cast<double>(graph[node.output()].size(axis)));
}

} // namespace

Rects Reach::inView() const {
    Rects inPixels = rects;
    for (Rect &rect : inPixels) {
        for (size_t side = 0; side < 2; ++side) {
            const auto edge = [&](int64_t cell) {
                return std::llround(scales[side].origin + (static_cast<double>(cell) - 0.5) * scales[side].step);
            };
            rect[side] = {edge(rect[side].begin), edge(rect[side].end)};
        }
    }
    return inPixels;
}

Reach reachThrough(const Stencil &stencil, const Value &output, const Reach &input) {
    Reach reach = input;
    for (size_t side = 0; side < 2; ++side) {
        const Slide &slide = stencil.slides[side];
        for (Rect &rect : reach.rects)
            rect[side] = slide.readersOf(rect[side]).within({0, output.sizes[side + 2]});
        reach.scales[side] =
            input.scales[side].then(static_cast<double>(slide.reach) / 2 - static_cast<double>(slide.padding),
                                    static_cast<double>(slide.stride));
    }
    reach.rects = merged(std::move(reach.rects));
    return reach;
}

std::optional<Reach> reachByTrial(const Graph &graph, const Node &node, const Reach &input) {
    if (!movesCells(graph, node) || (node.inputs().size() > 1 && !isPlainConvolution(node)) || node.outputs.size() != 1)
        return {};
    const Value &given = graph[node.input()];
    // Not-a-number spoils all that reads it. Another device may round a resized cell's place to its neighbour.
    const int64_t margin = node.isResizing() ? 1 : 0;
    const at::Tensor cells =
        at::zeros({1, 1, given.size(2), given.size(3)}, given.dtype == at::kDouble ? at::kDouble : at::kFloat);
    for (const auto &[rows, columns] : input.rects)
        cells.slice(2, std::max<int64_t>(rows.begin - margin, 0), rows.end + margin)
            .slice(3, std::max<int64_t>(columns.begin - margin, 0), columns.end + margin)
            .fill_(NAN);
    return Reach{rectsOver(tryOn(graph, node, cells)[0][0].isnan()),
                 {scaleAfter(graph, node, 0, input.scales[0]), scaleAfter(graph, node, 1, input.scales[1])}};
}

Rects queriesThatRead(const Graph &graph, const Node &node, const Rects &changed, const at::Tensor &grid,
                      const MapAxes &axes) {
    const bool alignsCorners = node.literal("align_corners").toBool();
    const auto lands = [&](size_t side, Span cells) {
        const auto size = static_cast<double>(graph[node.input()].sizes[side + 2]);
        const auto onGrid = [&](double cell) {
            return alignsCorners ? 2 * cell / (size - 1) - 1 : (2 * cell + 1) / size - 1;
        };
        const at::Tensor places = grid.select(3, side == 0 ? 1 : 0);
        return places.gt(onGrid(static_cast<double>(cells.begin) - 1 - SampleMargin))
            .logical_and_(places.lt(onGrid(static_cast<double>(cells.end) + SampleMargin)));
    };
    const at::Tensor reads = grid.new_zeros(grid.sizes().slice(0, 3), at::kBool);
    for (const Rect &rect : changed)
        reads.logical_or_(lands(0, rect[0]).logical_and_(lands(1, rect[1])));
    const SpreadShape spread(reads.sizes().vec(), axes);
    const Shape mapAxes{static_cast<int64_t>(spread.axes[0].value_or(0)),
                        static_cast<int64_t>(spread.axes[1].value_or(0))};
    return rectsOver(reads.cpu().reshape(spread.sizes).movedim(mapAxes, Shape{0, 1}).unsqueeze(-1).flatten(2).any(2));
}

} // namespace blindspot
