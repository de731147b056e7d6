#include "engine/kernels/filter_weights.h"

#include "engine/kernels/depthwise_loops.h"
#include "engine/kernels/product_loops.h"
#include "engine/kernels/winograd_loops.h"

namespace blindspot {

std::vector<FilterWeights::LayoutInUse> FilterWeights::inUse() const {
    std::vector<LayoutInUse> all;
    for (const std::weak_ptr<Layout> &known : layouts_) {
        if (LayoutInUse layout = known.lock())
            all.push_back(std::move(layout));
    }
    return all;
}

FilterWeights::LayoutInUse FilterWeights::use(Layout wanted) {
    for (const LayoutInUse &layout : inUse()) {
        if (layout->routine == wanted.routine && layout->isBackward == wanted.isBackward &&
            layout->variant == wanted.variant)
            return layout;
    }
    std::erase_if(layouts_, [](const std::weak_ptr<Layout> &known) { return known.expired(); });
    LayoutInUse layout = std::make_shared<Layout>(std::move(wanted));
    layouts_.emplace_back(layout);
    return layout;
}

at::Tensor FilterWeights::plain() const {
    switch (sourceRoutine_) {
    case Routine::Winograd:
        return winograd::unpack(source_);
    case Routine::Product:
        return product::unpack(source_, sizes_[0]);
    case Routine::Depthwise:
        return depthwise::unpack(source_);
    case Routine::OneDnn:
        return source_.to_dense().reshape(sizes_);
    case Routine::Aten:
        break;
    }
    return source_;
}

at::Tensor FilterWeights::read(Layout &layout) const {
    if (layout.held.defined())
        return layout.held;
    at::Tensor arranged = layout.arrange(plain());
    if (keepsBackward_ || !layout.isBackward)
        layout.held = arranged;
    return arranged;
}

void FilterWeights::layOutForward() {
    for (const LayoutInUse &layout : inUse()) {
        if (!layout->isBackward) {
            source_ = read(*layout);
            sourceRoutine_ = layout->routine;
        }
    }
}

void FilterWeights::keepBackward(bool keeps) {
    keepsBackward_ = keeps;
    for (const LayoutInUse &layout : inUse()) {
        if (layout->isBackward && !keeps)
            layout->held.reset();
    }
}

int64_t FilterWeights::backwardBytes(bool onlyHeld) const {
    return bytes() * std::ranges::count_if(inUse(), [&](const LayoutInUse &layout) {
               return layout->isBackward && (layout->held.defined() || !onlyHeld);
           });
}

} // namespace blindspot
