#include "attack/loop/checkpoints.h"

#include "core/errors.h"
#include "graph/tensor_array.h"
#include "protocol/checkpoint_pace.h"

namespace blindspot {
namespace {

/// A view of the tensor, with the channels last and at least one axis.
at::Tensor inStoredOrder(const at::Tensor &tensor) {
    if (tensor.dim() == 4)
        return tensor.permute({0, 2, 3, 1}).squeeze(0);
    return tensor.dim() == 0 ? tensor.unsqueeze(0) : tensor;
}

} // namespace

NamedTensors &NamedTensors::add(const std::string &name, const Tensors &tensors,
                                const std::vector<std::string> &cameras) {
    for (size_t place = 0; place < tensors.size(); ++place)
        entries_.push_back(
            {cameras.empty() ? FetchTensor{name + '.' + std::to_string(place)} : FetchTensor{name, cameras[place]},
             tensors[place]});
    return *this;
}

NamedTensors &NamedTensors::add(const Attack::State &state, const std::vector<std::string> &cameras) {
    for (const auto &[name, image] : state.images)
        add("attack." + name, image, cameras);
    return *this;
}

bool Checkpoints::isDue(const Checkpoint &checkpoint, const NamedTensors &tensors) const {
    double bytes = 0;
    for (const auto &[key, tensor] : tensors.entries())
        bytes += static_cast<double>(tensor.nbytes());
    return context_.job.purpose == Purpose::Keep &&
           context_.seconds() - sentAt_ >= secondsBetweenCheckpoints(bytes, checkpoint.curve);
}

void Checkpoints::send(Checkpoint checkpoint, const NamedTensors &tensors) {
    checkpoint.tensors.clear();
    for (const auto &[key, tensor] : tensors.entries()) {
        const at::Tensor stored = inStoredOrder(tensor);
        checkpoint.tensors.push_back({key.name, key.camera,
                                      tensor.scalar_type() == at::kDouble ? RealArray(toArray<double>(stored))
                                                                          : RealArray(toArray<float>(stored))});
    }
    context_.report(checkpoint);
    sentAt_ = context_.seconds();
}

at::Tensor Checkpoints::fetch(const FetchTensor &key, at::ScalarType type, at::IntArrayRef shape) const {
    const at::Tensor found = std::visit(
        [](const auto &values) { return values.empty() ? at::Tensor() : toTensor(values); }, context_.fetch(key));
    if (!found.defined() || found.scalar_type() != type || found.numel() != elementCount(shape))
        throw BadInput("The run's checkpoint does not fit its frame and its model.");
    return found.view(shape);
}

void Checkpoints::restore(const NamedTensors &tensors) const {
    for (const auto &[key, tensor] : tensors.entries()) {
        const at::Tensor target = inStoredOrder(tensor);
        target.copy_(fetch(key, target.scalar_type(), target.sizes()));
    }
}

} // namespace blindspot
