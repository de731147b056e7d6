#include "attack/heads/aim.h"

#include "core/errors.h"
#include "graph/tensor_array.h"

#include <ATen/ops/arange.h>

namespace blindspot {
namespace {

at::Tensor liesBetween(const at::Tensor &values, double low, double high) {
    return values.ge(low).logical_and(values.lt(high));
}

/// The centres of the cells along an axis, as shares of its length, shaped to broadcast against `cells`.
at::Tensor centresAlong(const at::Tensor &cells, int64_t axis) {
    Shape sizes(static_cast<size_t>(cells.dim()), 1);
    sizes[static_cast<size_t>(axis)] = cells.size(axis);
    return at::arange(cells.size(axis), cells.options().dtype(at::kDouble)).add(0.5).div(cells.size(axis)).view(sizes);
}

} // namespace

at::Tensor aimedCells(const Aim &aim, const at::Tensor &cells, const at::Tensor &down, const at::Tensor &across) {
    at::Tensor isAimed = liesBetween(centresAlong(cells, 0).mul(cells.size(0)), aim.map, aim.map + 1.0);
    if (down.defined())
        isAimed = isAimed.logical_and(liesBetween(down, aim.top, aim.bottom).to(cells.device()));
    if (across.defined())
        isAimed = isAimed.logical_and(liesBetween(across, aim.left, aim.right).to(cells.device()));
    return isAimed;
}

at::Tensor aimedCells(const Aim &aim, const at::Tensor &cells) {
    if (cells.dim() > 3)
        return aimedCells(aim, cells, centresAlong(cells, 2), centresAlong(cells, 3));
    return aimedCells(aim, cells, {}, cells.dim() == 3 ? centresAlong(cells, 2) : at::Tensor());
}

at::Tensor objectCells(const ObjectKey &key, const at::Tensor &cells, const at::Tensor &pointPlaces) {
    const bool isOfPoints = pointPlaces.defined();
    if (!key.box.empty() || !key.isValid() || key.maps[0] != cells.size(0) || (cells.dim() < 4 && !isOfPoints))
        throw BadInput("The model's output has no map that " + key.name + " could be a part of.");
    std::vector<uint8_t> mask(static_cast<size_t>(elementCount(key.maps)));
    for (const int64_t cell : key.cellList())
        mask[static_cast<size_t>(cell)] = 1;
    const at::Tensor pictured = toTensor(Array<uint8_t>(key.maps, std::move(mask))).to(at::kBool).to(cells.device());
    const auto placesOf = [&](const at::Tensor &shares, size_t axis) {
        return shares.mul(key.maps[axis]).floor().clamp(0, key.maps[axis] - 1).to(at::kLong).to(cells.device());
    };
    const at::Tensor down = isOfPoints ? pointPlaces.select(1, 0) : centresAlong(cells, 2);
    const at::Tensor across = isOfPoints ? pointPlaces.select(1, 1) : centresAlong(cells, 3);
    return pictured.index({placesOf(centresAlong(cells, 0), 0), placesOf(down, 1), placesOf(across, 2)})
        .logical_and(liesBetween(down, 0, 1).logical_and(liesBetween(across, 0, 1)).to(cells.device()));
}

void chooseCells(LossTerms &terms, const at::Tensor &cells, int64_t fillerRows, const at::Tensor &isAimed,
                 const std::string &nothing) {
    terms.counted = static_cast<double>(cells.numel());
    if (fillerRows > 0)
        terms.ignore(centresAlong(cells, 0).mul(cells.size(0)).gt(cells.size(0) - fillerRows).expand_as(cells));
    if (isAimed.defined())
        terms.ignore(isAimed.logical_not().expand_as(cells));
    if (terms.counted == 0)
        throw BadInput("The loss is aimed at an area that holds " + nothing +
                       " of the clean prediction; aim it elsewhere.");
}

} // namespace blindspot
