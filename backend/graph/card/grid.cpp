#include "graph/card/grid.h"

#include "graph/tensor_array.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/stack.h>

namespace blindspot {

at::Tensor facingUp(const at::Tensor &cells, const GridCard &grid) {
    const std::array axes = grid.facingUp();
    Shape order{0, 1};
    Shape flipped;
    for (const GridAxis axis : std::span(axes).first(grid.axes.size())) {
        if (axis.isReversed != (grid.reversed.find(axis.letter()) != std::string::npos))
            flipped.push_back(std::ssize(order));
        order.push_back(2 + static_cast<int64_t>(grid.axes.find(axis.letter())));
    }
    return flipped.empty() ? cells.permute(order) : cells.permute(order).flip(flipped);
}

at::Tensor transformed(const at::Tensor &points, const at::Tensor &matrix) {
    const at::Tensor rows = matrix.narrow(0, 0, 3);
    return points.matmul(rows.narrow(1, 0, 3).t()).add(rows.select(1, 3));
}

at::Tensor placesInGrid(const Frame &frame, const GridCard &grid) {
    at::Tensor points = toTensor(frame.points).narrow(1, 0, 3).to(at::kDouble);
    for (const Array<double> &matrix : frame.calibration.stepsTo(grid.frame))
        points = transformed(points, toTensor(matrix));
    std::vector<at::Tensor> shares;
    for (const GridAxis axis : grid.facingUp()) {
        const at::Tensor share =
            (points.select(1, static_cast<int64_t>(axis.index)) - grid.range.at(axis.index)) / grid.span(axis.index);
        shares.push_back(axis.isReversed ? 1 - share : share);
    }
    return at::stack(shares, 1);
}

} // namespace blindspot
