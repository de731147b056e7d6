#include "attack/heads/aim.h"

#include "core/errors.h"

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
