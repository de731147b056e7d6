#pragma once

#include "attack/job_context.h"
#include "attack/methods/attack.h"

namespace blindspot {

/// The tensors that a job must remember, each under the name and camera that checkpoints have for it.
class NamedTensors {
public:
    struct Entry {
        FetchTensor key;
        at::Tensor tensor;
    };

    /// Without cameras, they are numbered, as in "sum.0".
    NamedTensors &add(const std::string &name, const Tensors &tensors, const std::vector<std::string> &cameras);
    NamedTensors &add(const Attack::State &state, const std::vector<std::string> &cameras);

    const std::vector<Entry> &entries() const { return entries_; }

private:
    std::vector<Entry> entries_;
};

/// Sends a job's tensors in checkpoints, and fetches them back. Images travel as they lie in memory.
class Checkpoints {
public:
    explicit Checkpoints(const JobContext &context) : context_(context), sentAt_(context.seconds()) {}

    /// Whether the job is to be kept, and enough time has passed to be worth storing these.
    bool isDue(const Checkpoint &checkpoint, const NamedTensors &tensors) const;
    /// The checkpoint shares the tensors' memory, which is sent before this returns.
    void send(Checkpoint checkpoint, const NamedTensors &tensors);
    /// Fills each tensor. These two throw BadInput if the checkpoint lacks one, or has it in another size or type.
    void restore(const NamedTensors &tensors) const;
    at::Tensor fetch(const FetchTensor &key, at::ScalarType type, at::IntArrayRef shape) const;

private:
    const JobContext &context_;
    double sentAt_;
};

} // namespace blindspot
