#pragma once

#include "attack/outputs.h"
#include "graph/graph.h"

namespace blindspot {

/// The engine has one output, in which the named ones lie side by side as loadModel() describes.
class OutputPacking {
public:
    explicit OutputPacking(const Graph &graph);

    /// Of the heads' outputs, without the states.
    OutputShapes shapes() const;
    Outputs unpack(const at::Tensor &packed) const;
    /// Outputs that have no gradient may be left out, but not all.
    at::Tensor pack(const Outputs &gradients) const;

private:
    struct Part {
        std::string name;
        Shape sizes;
        int64_t first = 0; ///< These two are along axis 1 of the engine's output.
        int64_t length = 0;
    };

    Shape sizes_;
    std::vector<Part> parts_;
    size_t headParts_ = 0;
};

} // namespace blindspot
