#include "attack/tasks/activation_maps.h"

#include "graph/card/grid.h"
#include "graph/tensor_array.h"

#include <ATen/ATen.h>

#include <cmath>

namespace blindspot {
namespace {

constexpr int LongestMapSide = 160;
/// A class token and registers come before a transformer's patches.
constexpr int64_t MostLeadingTokens = 8;

/// Whether one stride, give or take a cell at each edge, makes those rows and columns of the input.
bool isStrideOf(int64_t rows, int64_t columns, Extent input) {
    const double stride = std::sqrt(static_cast<double>(input.area()) / static_cast<double>(rows * columns));
    const auto fits = [&](int64_t cells, int64_t pixels) {
        return std::abs(static_cast<double>(pixels) / stride - static_cast<double>(cells)) <= 1;
    };
    return std::min(rows, columns) > 1 && fits(rows, input.height) && fits(columns, input.width);
}

/// [maps, tokens, channels] as a map, if the tokens are the patches of a usual size.
at::Tensor patchesOf(const at::Tensor &tokens, Extent input) {
    for (const int64_t patch : {2, 4, 8, 14, 16, 32, 64}) {
        for (const int64_t rounding : {int64_t{0}, patch - 1}) {
            const int64_t rows = (input.height + rounding) / patch;
            const int64_t columns = (input.width + rounding) / patch;
            const int64_t leading = tokens.size(1) - rows * columns;
            if (std::min(rows, columns) > 1 && leading >= 0 && leading <= MostLeadingTokens)
                return tokens.slice(1, leading).unflatten(1, {rows, columns}).permute({0, 3, 1, 2});
        }
    }
    return {};
}

} // namespace

void inSlices(const at::Tensor &one, const at::Tensor &other, int64_t axis,
              const std::function<void(const at::Tensor &, const at::Tensor &)> &use) {
    constexpr int64_t SliceElements = 1 << 19;
    const int64_t length = one.size(axis);
    const int64_t step = std::max<int64_t>(SliceElements * length / std::max<int64_t>(one.numel(), 1), 1);
    for (int64_t first = 0; first < length; first += step)
        use(one.slice(axis, first, first + step), other.slice(axis, first, first + step));
}

ActivationMaps::ActivationMaps(const Job &job, const Model::Info &info)
    : frame_(job.frame), cellPixels_((std::max(frame_.height(), frame_.width()) - 1) / LongestMapSide + 1) {
    for (size_t view = 0; view < frame_.cameras.size(); ++view)
        inputs_.emplace_back(job.spec.card.input, frame_.sizeOf(view));
    for (const HeadOutput &head : info.heads) {
        const OutputCard &card = head.card;
        std::optional<GridCard> &grid = grids_.emplace_back(card.grid);
        if (card.isCenterPoint())
            grid = GridCard{card.boxGrid().frame, "yx", card.boxGrid().range};
        if (grid)
            std::erase(grid->axes, grid->facingUp()[2].letter());
    }
}

at::Tensor ActivationMaps::overViews(const at::Tensor &activation, int view) const {
    const int64_t maps = view >= 0 ? 1 : std::ssize(frame_.cameras);
    at::Tensor cells = activation;
    while (cells.dim() > 3 && cells.size(0) == 1 && (cells.dim() > 4 || maps > 1))
        cells = cells[0];
    if (cells.dim() == 3 && maps == 1 && cells.size(0) > 1 && cells.size(1) == 1) // The tokens come first.
        cells = cells.transpose(0, 1);
    if (cells.dim() < 3 || cells.dim() > 4 || cells.size(0) != maps || view >= std::ssize(inputs_))
        return {};
    const Extent input = inputs_[static_cast<size_t>(std::max(view, 0))].padded;
    if (cells.dim() == 3)
        return patchesOf(cells, input);
    if (isStrideOf(cells.size(2), cells.size(3), input))
        return cells;
    return isStrideOf(cells.size(1), cells.size(2), input) ? cells.permute({0, 3, 1, 2}) : at::Tensor();
}

ActivationMaps::Cells ActivationMaps::changeOf(const at::Tensor &now, const at::Tensor &clean,
                                               const Model::Activation &which) const {
    const int view = which.view;
    const bool isFromAbove = which.laidOutAs.has_value();
    const auto mapOf = [&](const at::Tensor &of) { return isFromAbove ? of : overViews(of, view); };
    const at::Tensor map = mapOf(now);
    if (!map.defined())
        return {};
    const at::Tensor squares = map.new_zeros({map.size(0), map.size(2), map.size(3)}, at::kFloat);
    inSlices(map, mapOf(clean), 1, [&](const at::Tensor &one, const at::Tensor &other) {
        squares.add_(one.sub(other).nan_to_num_(0, 0, 0).square_().sum(1, false, at::kFloat));
    });
    const int64_t pooled = (std::max(map.size(2), map.size(3)) - 1) / LongestMapSide + 1;
    at::Tensor cells = at::adaptive_avg_pool2d(squares.div_(map.size(1)),
                                               {(map.size(2) - 1) / pooled + 1, (map.size(3) - 1) / pooled + 1})
                           .cpu();
    if (const std::optional<GridCard> grid = which.laidOutAs ? grids_.at(*which.laidOutAs) : std::nullopt)
        cells = facingUp(cells.unsqueeze(0), *grid)[0];
    return {cells, std::max(view, 0), isFromAbove};
}

/// Each cell of the heatmap takes the activation's that lies under its middle, or 0 outside the card's crop.
at::Tensor ActivationMaps::inSourcePixels(const at::Tensor &cells, size_t view) const {
    const InputGeometry &input = inputs_[view];
    const auto along = [&](const at::Tensor &map, int64_t axis, int pixels, double scale, int64_t start,
                           int64_t length) {
        const at::Tensor shares = at::arange((pixels - 1) / cellPixels_ + 1, at::kDouble)
                                      .add(0.5)
                                      .mul(cellPixels_ * scale)
                                      .sub(start)
                                      .div(length);
        const at::Tensor places = shares.mul(map.size(axis)).floor().clamp(0, map.size(axis) - 1).to(at::kLong);
        return map.index_select(axis, places).mul(shares.ge(0).logical_and(shares.lt(1)).unsqueeze(1 - axis));
    };
    return along(along(cells, 0, frame_.height(), input.scaleDown(), input.top, input.padded.height), 1, frame_.width(),
                 input.scaleAcross(), input.left, input.padded.width);
}

void ActivationMaps::draw(const std::vector<Cells> &maps, double meanSquare, ModuleChange &change) const {
    at::Tensor sum;
    at::Tensor counts;
    for (const Cells &map : maps) {
        if (!map.squares.defined() || (sum.defined() && (change.isFromAbove || map.isFromAbove)))
            continue;
        change.isFromAbove = map.isFromAbove;
        if (map.isFromAbove) {
            sum = map.squares;
            counts = sum.new_ones({1, 1, 1});
            continue;
        }
        for (int64_t place = 0; place < map.squares.size(0); ++place) {
            const at::Tensor own = inSourcePixels(map.squares[place], static_cast<size_t>(map.firstView + place));
            if (!sum.defined()) {
                sum = own.new_zeros({std::ssize(frame_.cameras), own.size(0), own.size(1)});
                counts = own.new_zeros({sum.size(0), 1, 1});
            }
            sum[map.firstView + place].add_(own);
            counts[map.firstView + place].add_(1);
        }
    }
    if (!sum.defined() || meanSquare <= 0)
        return;
    const at::Tensor relative = sum.div(counts.clamp_min(1)).div(meanSquare).sqrt_();
    const auto top = relative.max().item<double>();
    constexpr double Power = 2; // The attacked views' change can be far above the others'.
    change.cells = toArray<uint8_t>(relative.div(top > 0 ? top : 1).pow_(1 / Power).mul_(255).round_());
    change.cellPixels = change.isFromAbove ? 1 : cellPixels_;
    change.top = top;
}

} // namespace blindspot
