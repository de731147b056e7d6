#include "attack/checkpoints.h"

#include "core/errors.h"
#include "graph/tensor_array.h"

namespace blindspot {
namespace {

/// A checkpoint is sent, packed and stored at about 120 MB/s, so one at this rate costs under 2% of the time.
/// Steps since the last are stored all the same, and are computed again when the run resumes.
constexpr double BytesPerSecond = 2e6;
constexpr double LeastSecondsBetween = 0.1;

at::Tensor inStoredOrder(const at::Tensor &part) { return part.dim() == 4 ? part.permute({0, 2, 3, 1}) : part; }

} // namespace

bool Checkpoints::isDue(const Tensors &parts) const {
    double bytes = 0;
    for (const at::Tensor &part : parts)
        bytes += static_cast<double>(part.nbytes());
    return context_.job.purpose == Purpose::Keep &&
           context_.seconds() - sentAt_ >= std::max(bytes / BytesPerSecond, LeastSecondsBetween);
}

void Checkpoints::send(Checkpoint checkpoint, const Tensors &parts) {
    for (const at::Tensor &part : parts)
        checkpoint.parts.push_back(toArray<uint8_t>(inStoredOrder(part).contiguous().flatten().view(at::kByte)));
    context_.report(checkpoint);
    sentAt_ = context_.seconds();
}

at::Tensor Checkpoints::fetch(size_t part, at::ScalarType type, at::IntArrayRef shape) const {
    const Array<uint8_t> bytes = context_.fetch(static_cast<int>(part));
    if (bytes.elements().size() != static_cast<size_t>(elementCount(shape)) * at::elementSize(type))
        throw BadInput("The run's checkpoint does not fit its frame and its model.");
    return toTensor(bytes).view(type).view(shape);
}

void Checkpoints::restore(const Tensors &parts) const {
    for (size_t place = 0; place < parts.size(); ++place) {
        const at::Tensor target = inStoredOrder(parts[place]);
        target.copy_(fetch(place, target.scalar_type(), target.sizes()));
    }
}

Tensors concatenated(std::initializer_list<Tensors> lists) {
    Tensors all;
    for (const Tensors &list : lists)
        all.insert(all.end(), list.begin(), list.end());
    return all;
}

} // namespace blindspot
