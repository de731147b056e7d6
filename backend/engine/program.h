#pragma once

#include "engine/placement.h"

namespace blindspot {

/// Whether no gradient passes from its inputs to its outputs, whatever their types.
bool stopsGradient(const Node &node);

/// A graph, with what follows from the choice of inputs that change and get gradients.
class Program {
public:
    /// Positions in stepNodes().
    struct ViewRun {
        size_t view = 0;
        size_t begin = 0;
        size_t end = 0;
    };

    /// `placement` has taken the weights of the graph, or of the one that it was made from.
    /// Values of `uncachedBytes` or more that no pixel affects are made again in each step, if only steps read them.
    Program(Graph graph, const std::vector<bool> &isInputSelected, Placement placement,
            int64_t uncachedBytes = INT64_MAX);
    Program(const Program &) = delete; // Kernels refer to it.
    Program &operator=(const Program &) = delete;

    const Graph &graph() const { return graph_; }
    const Placement &placement() const { return placement_; }
    at::Device device() const { return placement_.device(); }
    bool usesCpuLoops() const { return device().is_cpu() && placement_.kernels() == KernelSet::Fastest; }
    /// The CPU's loops, or the CUDA kernels that some of them have.
    bool usesOwnKernels() const;
    /// What convolutions are given, and give.
    Layout imageLayout() const { return placement_.imageLayout(); }

    /// Whether the value can differ from one step to the next.
    bool varies(ValueId value) const { return varies_[value]; }
    bool needsGradient(ValueId value) const { return needsGradient_[value]; }
    /// Whether the gradient comes to the value through a maximum or minimum, where the last bit decides its way.
    bool reachesMaximum(ValueId value) const { return reachesMaximum_[value]; }
    bool isDifferentiated(size_t node) const;
    /// Whether the node takes the plain route: ATen's own kernels, on contiguous tensors.
    bool isPlain(size_t node) const { return isPlain_[node]; }
    /// A tensor without data that has the strides which the value is expected to have. Only speed and the memory
    /// forecast depend on its being right.
    const at::Tensor &placeholder(ValueId value) const { return placeholders_[value]; }

    /// Whether the output has a row for each input, on which no other input has a bearing.
    bool hasIndependentRows() const { return !soleInputs_.empty(); }
    /// Then, the place among the graph's inputs of the one that the value comes from, or NoValue.
    size_t soleInput(ValueId value) const { return soleInputs_[value]; }
    /// Then, whether the value is one of the rows.
    bool isRow(ValueId value) const { return std::ranges::find(inputs_.back(), value) != inputs_.back().end(); }
    ValueId rowOf(size_t view) const { return inputs_.back().at(view); }
    /// Then, each selected view's calls, if those share no random call. Only the joining of the rows follows them.
    const std::vector<ViewRun> &viewRuns() const { return viewRuns_; }

    /// The value that is given the view's clean pixels once for a job, or NoValue.
    ValueId cleanInput(size_t view) const {
        if (!varies(graph_.inputs[view]))
            return graph_.inputs[view];
        return view < graph_.cleanInputs.size() ? graph_.cleanInputs[view] : NoValue;
    }
    const std::vector<ValueId> &selectedInputs() const { return selectedInputs_; }
    /// The nodes that run once for a job, and those that run at every step.
    const std::vector<size_t> &onceNodes() const { return onceNodes_; }
    const std::vector<size_t> &stepNodes() const { return stepNodes_; }

    const std::vector<ValueId> &inputs(size_t node) const { return inputs_[node]; }
    const Kernel &kernel(size_t node) const { return *kernels_[node]; }
    const Cost &cost(size_t node) const { return costs_[node]; }

private:
    void traceSteps(const std::vector<bool> &isUncached);
    std::vector<bool> uncachedNodes(int64_t fewestBytes) const;
    void traceGradients();
    void traceRows();
    void findViewRuns();
    void placeGivenValues();
    void makeKernels();
    void placeOutputs(const Node &node, Cost &cost);

    Graph graph_;
    Placement placement_;
    std::vector<bool> varies_;
    std::vector<bool> needsGradient_;
    std::vector<bool> reachesMaximum_;
    std::vector<bool> isPlain_;
    std::vector<size_t> soleInputs_;
    std::vector<ViewRun> viewRuns_;
    Tensors placeholders_;
    std::vector<ValueId> selectedInputs_;
    std::vector<size_t> onceNodes_;
    std::vector<size_t> stepNodes_;
    std::vector<std::vector<ValueId>> inputs_;
    std::vector<std::unique_ptr<Kernel>> kernels_;
    std::vector<Cost> costs_;
};

/// The base of kernels, which all belong to one node of one program.
class NodeKernel : public Kernel {
public:
    NodeKernel(const Program &program, const Node &node) : program_(program), graph_(program.graph()), node_(node) {}

protected:
    const Value &output() const { return graph_[node_.output()]; }

    const Program &program_;
    const Graph &graph_;
    const Node &node_;
};

} // namespace blindspot
