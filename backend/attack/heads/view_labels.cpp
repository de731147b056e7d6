#include "attack/heads/view_labels.h"

#include "attack/heads/label_map.h"
#include "core/errors.h"
#include "core/input_geometry.h"
#include "core/text.h"
#include "graph/tensor_array.h"

#include <ATen/ops/_upsample_nearest_exact2d.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/full.h>
#include <ATen/ops/upsample_bilinear2d.h>

namespace blindspot {
namespace {

/// By view. A lone view's labels.png counts, where it has the image's size and not the output's.
std::vector<Array<int32_t>> labelFilesOf(const Frame &frame, const Shape &logits) {
    const Shape &size = frame.labels.shape();
    if (frame.cameras.size() > 1 || size != Shape{frame.height(), frame.width()} || size == Shape{logits[2], logits[3]})
        return frame.viewLabels;
    return {toArray<int32_t>(toTensor(frame.labels))};
}

void requireFit(Extent size, const InputGeometry &input, const Shape &logits) {
    const Extent output{logits[2], logits[3]};
    if (size != input.source && size != output)
        throw BadInput(
            "The labels are " + size.text() + ", which is neither their image's " + input.source.text() + " nor the " +
            output.text() + " of the model's output " + formatShape(logits) +
            R"(; resize them, or if they are as the model should see the image, give it the card {"input": {"resize": )" +
            formatShape(Shape{size.height * input.padded.height / output.height,
                              size.width * input.padded.width / output.width}) +
            "}}.");
}

} // namespace

ViewLabels::ViewLabels(const Head::Setup &setup, const std::vector<int64_t> &ignored)
    : logits_(setup.shapes.at(Logits)) {
    const OutputCard &card = setup.spec.card.output;
    if (logits_.size() != 4 || logits_[0] != std::ssize(setup.frame.cameras) || card.isBirdsEye() ||
        !card.takesLabelFiles())
        return;
    try {
        read(setup, labelFilesOf(setup.frame, logits_), ignored);
    } catch (const BadInput &misfit) {
        if (setup.spec.loss.against != Reference::Clean) {
            const std::string message =
                misfit.what() +
                std::string(R"( To leave the labels out, give --against clean, or the head "label_map": "none".)");
            if (dynamic_cast<const BadDataSet *>(&misfit) != nullptr)
                throw BadDataSet(message);
            throw BadInput(message);
        }
        views_.clear();
        setup.report(Warning{"labels-unused", misfit.what()});
    }
}

void ViewLabels::read(const Head::Setup &setup, const std::vector<Array<int32_t>> &files,
                      const std::vector<int64_t> &ignored) {
    if (!setup.frame.labelFault.empty())
        throw BadInput(setup.frame.labelFault);
    if (std::ranges::all_of(files, &Array<int32_t>::empty))
        return;
    const bool isLoneMask = setup.frame.viewLabels.empty() && logits_[1] == 1 &&
                            std::ranges::all_of(files.front().elements(), isBlackOrWhiteLabel);
    const LabelMap map(setup, isLoneMask ? LabelCode::BlackAndWhite : setup.frame.labelCode);
    std::vector<int32_t> classes;
    for (size_t index = 0; index < setup.frame.ownViewCount(); ++index) {
        const Array<int32_t> &file = files[index];
        if (file.empty())
            continue;
        const Extent size{file.shape()[0], file.shape()[1]};
        const InputGeometry input(setup.spec.card.input, setup.frame.sizeOf(index));
        requireFit(size, input, logits_);
        const auto inSource = [&](Extent resized) {
            return Extent{std::llround(static_cast<double>(resized.height) / input.scaleDown()),
                          std::llround(static_cast<double>(resized.width) / input.scaleAcross())};
        };
        View view{static_cast<int64_t>(index), size, size};
        Extent corner;
        if (size == input.source) {
            corner = inSource({input.top, input.left});
            const Extent end = inSource({input.top + input.cropped.height, input.left + input.cropped.width});
            const Extent padding =
                inSource({input.padded.height - input.cropped.height, input.padded.width - input.cropped.width});
            view.scored = {end.height - corner.height, end.width - corner.width};
            view.whole = {view.scored.height + padding.height, view.scored.width + padding.width};
        }
        if (view.scored != size)
            setup.report(
                Note{"labels-cropped", "The card crops the images, so only the labels within its crop are scored."});
        for (int64_t row = corner.height; row < corner.height + view.scored.height; ++row) {
            for (const int32_t label :
                 std::span(file.data() + row * size.width + corner.width, static_cast<size_t>(view.scored.width))) {
                const int32_t own = map.classOf(label);
                classes.push_back(std::ranges::count(ignored, own) > 0 ? -1 : own);
            }
        }
        if (view.scored.area() > 0)
            views_.push_back(view);
    }
    if (std::ranges::all_of(classes, [](int32_t own) { return own < 0; })) {
        views_.clear();
        return;
    }
    const int64_t count = std::ssize(classes);
    flat_ = toTensor(Array<int32_t>({count}, std::move(classes)));
    withoutLabel_ = map.unreached();
}

at::Tensor ViewLabels::byCell() const {
    at::Tensor cells = at::full({logits_[0], 1, logits_[2], logits_[3]}, -1, at::kLong);
    int64_t first = 0;
    for (const auto &[index, scored, whole] : views_) {
        const at::Tensor own = flat_.narrow(0, std::exchange(first, first + scored.area()), scored.area())
                                   .view({1, 1, scored.height, scored.width});
        const at::Tensor padded = at::constant_pad_nd(
            own.to(at::kFloat), {0, whole.width - scored.width, 0, whole.height - scored.height}, -1);
        cells.narrow(0, index, 1).copy_(at::_upsample_nearest_exact2d(padded, {logits_[2], logits_[3]}));
    }
    return cells;
}

at::Tensor ViewLabels::resized(const at::Tensor &logits, int64_t classIndex) const {
    std::vector<at::Tensor> parts;
    for (const auto &[index, scored, whole] : views_) {
        const at::Tensor plane =
            logits.narrow(0, index, 1).narrow(1, classIndex, 1).to(at::promoteTypes(logits.scalar_type(), at::kFloat));
        const at::Tensor large =
            at::upsample_bilinear2d(plane.contiguous(), {whole.height, whole.width}, /*align_corners=*/false);
        parts.push_back(large.slice(2, 0, scored.height).slice(3, 0, scored.width).flatten());
    }
    return parts.size() == 1 ? parts.front() : at::cat(parts);
}

/// One class at a time, since all of them at the labels' size can take more memory than the model does.
at::Tensor ViewLabels::winners(const at::Tensor &logits) const {
    const at::Tensor best = resized(logits, 0);
    at::Tensor classes = best.new_zeros(best.sizes(), at::kLong);
    for (int64_t index = 1; index < logits.size(1); ++index) {
        const at::Tensor next = resized(logits, index);
        classes.masked_fill_(next.gt(best), index);
        best.clamp_min_(next);
    }
    return classes;
}

Head::Memory ViewLabels::memory() const {
    // The labels exist before a plan is made, but a GPU gets its copy of two int64 a pixel after that.
    const int64_t pixels = empty() ? 0 : flat_.numel();
    return {16 * pixels, 28 * pixels};
}

} // namespace blindspot
