#include "attack/loop/previews.h"

#include "graph/tensor_array.h"

namespace blindspot {

void Previews::offer(const Tensors &pixels, const std::vector<SelectedView> &views, const Prediction &prediction) {
    constexpr double LeastSeconds = 0.4;
    constexpr double WorkPerPreview = 30; // Over a slow link they come less often.
    constexpr int64_t BandRows = 64;      // The plan has no room for a copy of the pixels as numbers.
    const double start = context_.seconds();
    if (!context_.job.sendsPreviews || start < dueAt_)
        return;
    try {
        const at::Tensor levels = toTensor(context_.job.frame.pixels).clone();
        for (size_t view = 0; view < views.size(); ++view) {
            const at::Tensor image = pixels[view][0].permute({1, 2, 0});
            const at::Tensor place = levels[static_cast<int64_t>(views[view].index)];
            for (int64_t row = 0; row < image.size(0); row += BandRows)
                place.slice(0, row, row + BandRows).copy_(image.slice(0, row, row + BandRows).mul(255).round_());
        }
        context_.report(Preview{context_.job.frame.cameras, toArray<uint8_t>(levels), prediction});
    } catch (const c10::OutOfMemoryError &) { // NOLINT(bugprone-empty-catch): the attack matters more.
    }
    dueAt_ = context_.seconds() + std::max(LeastSeconds, WorkPerPreview * (context_.seconds() - start));
}

} // namespace blindspot
