#include "attack/model/packing.h"

namespace blindspot {

OutputPacking::OutputPacking(const Graph &graph) : sizes_(graph[graph.output].sizes) {
    const int64_t perPlace = elementCount(sizes_) / sizes_.at(1);
    int64_t next = 0;
    for (size_t head = 0; head < graph.heads.size(); ++head) {
        const HeadOutput &output = graph.heads[head];
        const auto add = [&](const char *name, int64_t channels) {
            Shape sizes = output.sizes;
            sizes.at(1) = channels;
            const int64_t length = elementCount(sizes) / perPlace;
            parts_.push_back({(graph.heads.size() > 1 ? keyPrefix(head) : "") + name, sizes,
                              std::exchange(next, next + length), length});
        };
        add(Logits, output.sizes.at(1) - output.boxNumbers);
        if (output.boxNumbers > 0)
            add(BoxCodes, output.boxNumbers);
    }
    headParts_ = parts_.size();
    for (const Shape &sizes : graph.states) {
        const int64_t length = elementCount(sizes) / perPlace;
        parts_.push_back({stateKey(parts_.size() - headParts_), sizes, std::exchange(next, next + length), length});
    }
}

OutputShapes OutputPacking::shapes() const {
    OutputShapes shapes;
    for (const Part &part : std::span(parts_).first(headParts_))
        shapes[part.name] = part.sizes;
    return shapes;
}

Outputs OutputPacking::unpack(const at::Tensor &packed) const {
    Outputs outputs;
    for (const Part &part : parts_) {
        const at::Tensor own = packed.narrow(1, part.first, part.length);
        outputs[part.name] = own.sizes() == part.sizes ? own : own.reshape(part.sizes);
    }
    return outputs;
}

at::Tensor OutputPacking::pack(const Outputs &gradients) const {
    if (parts_.size() == 1)
        return gradients.at(Logits);
    at::Tensor packed = gradients.begin()->second.new_zeros(sizes_);
    for (const auto &[name, gradient] : gradients) {
        const Part &part = *std::ranges::find(parts_, name, &Part::name);
        packed.narrow(1, part.first, part.length).view(part.sizes).copy_(gradient);
    }
    return packed;
}

} // namespace blindspot
