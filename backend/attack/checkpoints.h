#pragma once

#include "attack/job_context.h"

namespace blindspot {

/// Sends a job's tensors as the parts of checkpoints, and fetches them back. Images travel as they lie in memory.
class Checkpoints {
public:
    explicit Checkpoints(const JobContext &context) : context_(context), sentAt_(context.seconds()) {}

    /// Whether the job is to be kept, and enough time has passed to be worth storing these.
    bool isDue(const Tensors &parts) const;
    /// The parts share the tensors' memory, which is sent before this returns.
    void send(Checkpoint checkpoint, const Tensors &parts);
    /// Fills each tensor from the part at its place. These two throw BadInput if a part has another size.
    void restore(const Tensors &parts) const;
    at::Tensor fetch(size_t part, at::ScalarType type, at::IntArrayRef shape) const;

private:
    const JobContext &context_;
    double sentAt_;
};

/// One list of several.
Tensors concatenated(std::initializer_list<Tensors> lists);

} // namespace blindspot
