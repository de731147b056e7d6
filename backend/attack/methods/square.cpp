#include "attack/methods/square.h"

#include <ATen/ATen.h>

namespace blindspot {
namespace {

/// The first place that has a selected pixel, and how many reach to the last.
std::pair<int64_t, int64_t> selectedSpan(const at::Tensor &hasAny) {
    const at::Tensor places = hasAny.cpu().nonzero().flatten();
    if (places.numel() == 0)
        return {};
    const auto first = places[0].item<int64_t>();
    return {first, places[-1].item<int64_t>() + 1 - first};
}

/// Of the area. AutoAttack's schedule, stretched to the number of queries.
double squareShare(int query, int queries) {
    constexpr std::array Halvings{10, 50, 200, 500, 1000, 2000, 4000};
    const double place = 5000.0 * query / queries;
    return std::ldexp(0.8, -static_cast<int>(std::ranges::count_if(Halvings, [&](int at) { return at < place; })));
}

} // namespace

Square::Square(const Samples &samples, double eps, int queries, uint64_t seed)
    : samples_(samples), eps_(eps), queries_(queries), random_(seed), undoes_(samples.count()) {
    for (const SelectedView &view : samples.views) {
        const at::Tensor mask = view.mask[0][0];
        const auto [top, height] = selectedSpan(mask.any(1));
        const auto [left, width] = selectedSpan(mask.any(0));
        bounds_.push_back({top, left, height, width});
    }
}

at::Tensor Square::moved(size_t view, const Box &part, int64_t columns, at::ScalarType type) {
    const SelectedView &of = samples_.views[view];
    std::vector<double> changes(static_cast<size_t>(3 * columns));
    std::ranges::generate(changes, [this] { return below(2) == 0 ? -eps_ : eps_; });
    const at::Tensor change = at::tensor(changes, at::kDouble).view({1, 3, 1, columns}).to(of.bytes.device(), type);
    return toPixels(part.of(of.bytes), type).addcmul_(change, part.of(of.mask).to(type)).clamp_(0, 1);
}

void Square::begin(const Tensors &pixels) {
    for (size_t view = 0; view < pixels.size(); ++view) {
        if (const Box &all = bounds_[view]; all.width > 0 && !samples_.isFinished[samples_.of(view)])
            all.of(pixels[view]).copy_(moved(view, all, all.width, pixels[view].scalar_type()));
    }
}

/// By the areas of their bounds.
size_t Square::drawView(size_t sample) {
    if (samples_.areViews)
        return sample;
    int64_t area = 0;
    for (const Box &box : bounds_)
        area += box.height * box.width;
    size_t view = 0;
    for (int64_t place = below(std::max<int64_t>(area, 1)); view + 1 < bounds_.size(); ++view) {
        place -= bounds_[view].height * bounds_[view].width;
        if (place < 0)
            break;
    }
    return view;
}

void Square::propose(const Tensors &pixels, int query) {
    constexpr int MostDraws = 4;
    for (size_t sample = 0; sample < samples_.count(); ++sample) {
        undoes_[sample] = {};
        const size_t view = drawView(sample);
        const Box &all = bounds_[view];
        if (samples_.isFinished[sample] || all.width == 0)
            continue;
        const auto area = static_cast<double>(all.height * all.width);
        const int64_t side = std::clamp<int64_t>(std::llround(std::sqrt(squareShare(query, queries_) * area)), 1,
                                                 std::min(all.height, all.width));
        const Box part{all.top + below(all.height - side + 1), all.left + below(all.width - side + 1), side, side};
        const at::Tensor place = part.of(pixels[view]);
        undoes_[sample] = {place, place.clone()};
        for (int draw = 0; draw < MostDraws && place.equal(undoes_[sample].second); ++draw) // No query is wasted.
            place.copy_(moved(view, part, 1, place.scalar_type()));
    }
}

void Square::undo(size_t sample) const {
    if (const auto &[place, before] = undoes_[sample]; place.defined())
        place.copy_(before);
}

} // namespace blindspot
