#include "engine/call_check.h"

#include "engine/kernels/kernels.h"
#include "engine/out_of_memory.h"

#include <ATen/ExpandUtils.h>
#include <ATen/core/function_schema.h>

#include <c10/util/strides.h>

#include <sstream>

namespace blindspot {
namespace {

// Shares of a result's L2 norm, each some tens of times what rounding does to it.
constexpr double Float32Tolerance = 1e-3;
constexpr double Tf32Tolerance = 1e-2;
constexpr double Bfloat16Tolerance = 5e-2;

Shape contiguousStrides(const Value &value) {
    const c10::DimVector strides = c10::contiguous_strides(value.sizes);
    return {strides.begin(), strides.end()};
}

/// Whether the kernel has made its own copy of the weights, and the graph may have freed them.
bool hasPreparedWeights(const Program &program, size_t node) {
    return program.inputs(node).size() > 1 && !program.kernel(node).readsInput(1);
}

/// All that can decide which code runs.
std::string signatureOf(const Program &program, size_t index, const CallLayout &layout) {
    const Node &node = program.graph().nodes[index];
    std::ostringstream text;
    text << node.schema().operator_name() << program.reachesMaximum(node.output())
         << hasPreparedWeights(program, index);
    for (const Argument &argument : node.arguments)
        text << ' ' << argument.literal << '/' << argument.values.size();
    for (const ValueId input : program.inputs(index))
        text << ' ' << program.graph()[input].dtype << at::IntArrayRef(program.graph()[input].sizes)
             << (!layout.outputGradients.empty() && program.needsGradient(input));
    for (const Strides &list : {layout.inputs, layout.outputGradients, Strides{layout.sum}}) {
        for (const std::optional<Shape> &strides : list)
            text << (strides ? c10::str(at::IntArrayRef(*strides)) : "none");
    }
    return text.str();
}

/// Nothing if the kernel refuses the made-up numbers.
std::optional<CallTrial> attempt(const Program &program, const Node &node, const Kernel &kernel,
                                 const CallLayout &layout) {
    try {
        return runTrial(program, node, kernel, layout);
    } catch (const c10::Error &error) {
        TORCH_CHECK_WITH(OutOfMemoryError, !isOutOfMemory(error), error.msg());
        return {};
    }
}

} // namespace

/// Follows the strides through one program, forwards and then backwards.
class CallCheck::Traversal {
public:
    Traversal(CallCheck &check, const Program &program, bool usesTf32, const StopCheck &checkStop)
        : outcomes_(check.outcomes_), program_(program), graph_(program.graph()), usesTf32_(usesTf32),
          checkStop_(checkStop), values_(graph_.values.size()), gradients_(graph_.values.size()) {}

    Findings run() {
        placeInputsAndConstants();
        for (size_t node = 0; node < graph_.nodes.size(); ++node)
            forward(node);
        // A loss gives its gradient in one of these two layouts.
        const Value &logits = graph_[graph_.output];
        if (const std::optional<Shape> &strides = values_[graph_.output]; strides && logits.rank() > 0)
            gradients_[graph_.output] = {at::infer_dense_strides(logits.sizes, *strides)};
        receive(graph_.output, contiguousStrides(logits));
        for (size_t node = graph_.nodes.size(); node-- > 0;) {
            if (program_.isDifferentiated(node))
                backward(node);
        }
        // Last, since a backward trial compares the outputs too, and an unselected view's calls are like the others'.
        for (size_t node = 0; node < graph_.nodes.size(); ++node) {
            if (!program_.isDifferentiated(node) &&
                !comparedForwards_.contains(signatureOf(program_, node, forwardLayout(node))))
                resultsOf(node, forwardLayout(node), Purpose::Compare);
        }
        return findings_;
    }

private:
    enum class Purpose : uint8_t { FindStrides, Compare };

    void placeInputsAndConstants() {
        for (ValueId id = 0; id < values_.size(); ++id) {
            const at::Tensor &expected = program_.placeholder(id);
            values_[id] = expected.defined() ? expected.strides().vec() : contiguousStrides(graph_[id]);
        }
        for (size_t view = 0; view + graph_.weights.size() < graph_.inputs.size(); ++view)
            values_[graph_.inputs[view]] = c10::get_channels_last_strides_2d(graph_[graph_.inputs[view]].sizes);
        for (const Weight &weight : graph_.weights)
            values_[weight.value] = weight.tensor.strides().vec();
    }

    CallLayout forwardLayout(size_t node) const {
        CallLayout layout;
        for (const ValueId input : program_.inputs(node))
            layout.inputs.push_back(values_[input]);
        return layout;
    }

    void forward(size_t node) {
        const std::vector<ValueId> &outputs = graph_.nodes[node].outputs;
        const Strides found = resultsOf(node, forwardLayout(node), Purpose::FindStrides);
        for (size_t place = 0; place < outputs.size(); ++place)
            values_[outputs[place]] = found.empty() ? contiguousStrides(graph_[outputs[place]]) : found.at(place);
    }

    /// A sum of gradients has the layout of one of its terms, so the call is tried with each of those.
    void backward(size_t node) {
        const std::vector<ValueId> &inputs = program_.inputs(node);
        const std::vector<ValueId> &outputs = graph_.nodes[node].outputs;
        size_t layoutCount = 0;
        for (const ValueId output : outputs)
            layoutCount = std::max(layoutCount, gradients_[output].size());
        CallLayout layout = forwardLayout(node);
        if (program_.cost(node).sumsInPlace && !gradients_[inputs[0]].empty())
            layout.sum = gradients_[inputs[0]].front();
        for (size_t choice = 0; choice < layoutCount; ++choice) {
            layout.outputGradients.clear();
            for (const ValueId output : outputs) {
                const std::vector<Shape> &terms = gradients_[output];
                layout.outputGradients.push_back(terms.empty() ? std::nullopt
                                                               : std::optional(terms[choice % terms.size()]));
            }
            const Strides found = resultsOf(node, layout, Purpose::Compare);
            for (size_t place = 0; place < inputs.size(); ++place)
                receive(inputs[place], found.empty() ? contiguousStrides(graph_[inputs[place]]) : found.at(place));
        }
    }

    void receive(ValueId value, const std::optional<Shape> &strides) {
        if (strides && program_.needsGradient(value) && std::ranges::count(gradients_[value], *strides) == 0)
            gradients_[value].push_back(*strides);
    }

    /// Empty for a call on the plain route, whose results are contiguous.
    Strides resultsOf(size_t node, const CallLayout &layout, Purpose purpose) {
        if (program_.isPlain(node))
            return {};
        const bool compares = purpose == Purpose::Compare;
        const std::string signature = signatureOf(program_, node, layout) + (compares ? " compared" : "");
        auto known = outcomes_.find(signature);
        if (known == outcomes_.end())
            known = outcomes_.emplace(signature, tryCall(node, layout, compares)).first;
        if (compares && known->second.verdict == Verdict::Right)
            comparedForwards_.insert(signatureOf(program_, node, forwardLayout(node)));
        else if (known->second.verdict == Verdict::Wrong)
            findings_.wrong.insert(callName(graph_.nodes[node]));
        else if (known->second.verdict == Verdict::Unchecked)
            findings_.unchecked.insert(callName(graph_.nodes[node]));
        return known->second.results;
    }

    Outcome tryCall(size_t index, const CallLayout &layout, bool compares) const try {
        checkStop_(Phase::Other);
        const Node &node = graph_.nodes[index];
        const std::optional<CallTrial> ours = hasPreparedWeights(program_, index)
                                                  ? attempt(program_, node, *withTrialWeights(node, layout), layout)
                                                  : attempt(program_, node, program_.kernel(index), layout);
        Outcome outcome;
        if (ours)
            outcome.results = layout.outputGradients.empty() ? ours->outputs : ours->inputGradients;
        const std::optional<CallTrial> plain =
            compares ? attempt(program_, node, *makePlainKernel(program_, node), layout) : std::nullopt;
        if (plain && !(ours && ours->agreesWith(*plain, toleranceFor(node))))
            outcome.verdict = Verdict::Wrong;
        return outcome;
    } catch (const c10::OutOfMemoryError &) {
        return {Verdict::Unchecked, {}};
    }

    std::unique_ptr<Kernel> withTrialWeights(const Node &node, const CallLayout &layout) const {
        return makePreparedConvolutionKernel(program_, node,
                                             trialInput(program_, node, 1, layout.inputs[1].value_or(Shape())));
    }

    double toleranceFor(const Node &node) const {
        if (graph_[node.output()].dtype == at::kBFloat16)
            return Bfloat16Tolerance;
        return usesTf32_ ? Tf32Tolerance : Float32Tolerance;
    }

    std::map<std::string, Outcome> &outcomes_;
    const Program &program_;
    const Graph &graph_;
    bool usesTf32_;
    const StopCheck &checkStop_;
    Strides values_;
    std::vector<std::vector<Shape>> gradients_; ///< By value, the strides of the terms that it has received.
    std::set<std::string> comparedForwards_;
    Findings findings_;
};

CallCheck::Findings CallCheck::run(const Program &program, bool usesTf32, const StopCheck &checkStop) {
    return Traversal(*this, program, usesTf32, checkStop).run();
}

int64_t CallCheck::peakBytes(const Program &program) {
    constexpr int64_t PreparedWeightCopies = 9; // Winograd's form is four times as large, in each direction.
    const Graph &graph = program.graph();
    int64_t peak = 0;
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
        if (program.isPlain(index))
            continue;
        const Node &node = graph.nodes[index];
        const Cost &ours = program.cost(index);
        const Cost plain = makePlainKernel(program, node)->cost();
        int64_t inputs = 0;
        int64_t outputs = 0;
        int64_t backward = plain.keptBytes + std::max(ours.backwardScratch, plain.backwardScratch);
        for (const ValueId input : program.inputs(index)) {
            inputs += graph[input].bytes();
            backward += program.needsGradient(input) ? graph[input].bytes() : 0;
        }
        for (const ValueId output : node.outputs)
            outputs += graph[output].bytes();
        for (const ValueId kept : plain.keptValues)
            backward += graph[kept].bytes();
        const int64_t forward = inputs + std::max(ours.forwardScratch, plain.forwardScratch);
        const int64_t weights =
            hasPreparedWeights(program, index) ? PreparedWeightCopies * graph[program.inputs(index)[1]].bytes() : 0;
        peak = std::max(peak, weights + outputs + std::max(forward, program.isDifferentiated(index) ? backward : 0));
    }
    return peak;
}

} // namespace blindspot
