#pragma once

#include "engine/kernel.h"

namespace blindspot {

/// A graph, with what follows from the choice of inputs that change and get gradients.
class Program {
public:
    Program(Graph graph, const std::vector<bool> &isInputSelected, at::Device device);
    Program(const Program &) = delete; // Kernels refer to the graph.
    Program &operator=(const Program &) = delete;

    const Graph &graph() const { return graph_; }
    at::Device device() const { return device_; }

    /// Whether the value can differ from one step to the next.
    bool varies(ValueId value) const { return varies_[value]; }
    bool needsGradient(ValueId value) const { return needsGradient_[value]; }
    bool isDifferentiated(size_t node) const;

    const std::vector<ValueId> &selectedInputs() const { return selectedInputs_; }
    /// The nodes that run once for a job, and those that run at every step.
    const std::vector<size_t> &onceNodes() const { return onceNodes_; }
    const std::vector<size_t> &stepNodes() const { return stepNodes_; }

    const std::vector<ValueId> &inputs(size_t node) const { return inputs_[node]; }
    const Kernel &kernel(size_t node) const { return *kernels_[node]; }
    const Cost &cost(size_t node) const { return costs_[node]; }

private:
    void traceDependence();

    Graph graph_;
    at::Device device_;
    std::vector<bool> varies_;
    std::vector<bool> needsGradient_;
    std::vector<ValueId> selectedInputs_;
    std::vector<size_t> onceNodes_;
    std::vector<size_t> stepNodes_;
    std::vector<std::vector<ValueId>> inputs_;
    std::vector<std::unique_ptr<Kernel>> kernels_;
    std::vector<Cost> costs_;
};

} // namespace blindspot
