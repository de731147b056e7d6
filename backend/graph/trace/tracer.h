#pragma once

#include "graph/trace/interceptor.h"

#include <unordered_map>
#include <unordered_set>

namespace blindspot {

/// Runs a function on tensors without data, and writes down its calls. Where a size, a number or a branch is taken from
/// a tensor that the pixels do not affect, that tensor is computed, and the frame's inputs behind it decide the graph.
class Tracer : public Interceptor {
public:
    using Interceptor::Interceptor;

    /// The graph still has its writes in place. Throws NeedsPlainRun if no fixed list of calls does what the function
    /// does, and whatever the function throws.
    /// `weights` are those that are to have gradients too.
    Graph trace(const Value &pixels, const std::vector<Weight> &weights, std::vector<FrameInput> frameInputs);

protected:
    Stack call(const c10::OperatorHandle &op, Stack arguments) override;

private:
    ValueId define(const at::Tensor &standIn);
    ValueId addConstant(const at::Tensor &tensor);
    ValueId valueOf(const at::Tensor &tensor);
    Argument argumentOf(const c10::IValue &value);
    bool isOnPlainNumbers(const c10::OperatorHandle &op, const Stack &arguments) const;
    at::Tensor evaluate(ValueId value, const Node &reader);
    Tensors settleDecidingInputs(Node &node);
    Stack recordWrite(Node node, const at::Tensor &target);
    Stack inferResults(Node &node, const CallSite &site);
    void record(Node node, const Tensors &outputs);
    bool carriesGradient(ValueId value) const;

    Graph graph_;
    Tensors standIns_; ///< By value.
    /// The tensors that the function may pass again. Each is held, so that its address is not reused.
    std::unordered_map<const c10::TensorImpl *, std::pair<at::Tensor, ValueId>> seen_;
    std::unordered_set<const c10::StorageImpl *> gradientCarriers_;
};

} // namespace blindspot
