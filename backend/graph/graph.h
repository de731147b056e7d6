#pragma once

#include "core/array.h"
#include "core/card.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <deque>
#include <initializer_list>
#include <string>
#include <string_view>

namespace c10 {
class OperatorHandle;
struct FunctionSchema;
} // namespace c10

namespace blindspot {

using Tensors = std::vector<at::Tensor>;
using Stack = std::vector<c10::IValue>;
using ValueId = size_t;
constexpr ValueId NoValue = SIZE_MAX;

/// A tensor of the graph.
struct Value {
    at::ScalarType dtype = at::kFloat;
    Shape sizes;
    Shape strides;       ///< As exported. Only removeMutation relies on them.
    at::Tensor constant; ///< Defined for weights and other constants.

    int64_t rank() const { return static_cast<int64_t>(sizes.size()); }
    int64_t size(int64_t axis) const { return sizes.at(static_cast<size_t>(axis < 0 ? axis + rank() : axis)); }
    int64_t elements() const { return elementCount(sizes); }
    int64_t bytes() const { return elements() * static_cast<int64_t>(at::elementSize(dtype)); }
};

struct Argument {
    enum class Kind : uint8_t { Literal, Tensor, TensorList, OptionalTensorList };

    Kind kind = Kind::Literal;
    c10::IValue literal;
    std::vector<ValueId> values; ///< NoValue stands for None in an OptionalTensorList.

    static Argument of(c10::IValue literal) { return {Kind::Literal, std::move(literal), {}}; }
    static Argument tensor(ValueId value) {
        return value == NoValue ? Argument{} : Argument{Kind::Tensor, {}, {value}};
    }
    static Argument list(std::vector<ValueId> values) { return {Kind::TensorList, {}, std::move(values)}; }
};

/// One operator call. Calls never change their inputs: an in-place operator is given a copy.
struct Node {
    const c10::OperatorHandle *op = nullptr;
    std::vector<Argument> arguments; ///< All of the schema's, in its order.
    std::vector<ValueId> outputs;    ///< With lists flattened.
    std::string module;              ///< The path of the nn.Module that made the call.

    const c10::FunctionSchema &schema() const;
    /// Without namespace or overload, as in "conv2d".
    std::string_view name() const;
    bool is(std::initializer_list<std::string_view> names) const;
    /// Whether two calls with the same inputs can differ.
    bool isRandom() const;
    /// Whether each output element depends only on the same element of each broadcast input.
    bool isPointwise() const;
    bool isLinear() const { return is({"linear", "linear_of_rows"}); }
    bool isResizing() const { return name().starts_with("upsample_") || name().starts_with("_upsample_"); }
    std::vector<size_t> writtenArguments() const;
    bool declaresAlias() const;
    bool mayReturnAlias() const;

    /// Every tensor argument in order, repeats included.
    std::vector<ValueId> inputs() const;
    ValueId input() const { return arguments.at(0).values.at(0); }
    ValueId output() const { return outputs.at(0); }

    /// These give None, NoValue or nothing if the operator has no such argument.
    const c10::IValue &literal(std::string_view argument) const;
    ValueId tensor(std::string_view argument) const;
    Shape integers(std::string_view argument) const;

    Argument &argument(std::string_view name);
    void replaceInputs(const std::function<ValueId(ValueId)> &replacement);
};

/// One of a model's parameters.
struct Weight {
    std::string name;
    at::Tensor tensor;
    ValueId value = NoValue;
};

/// An argument of the model that another frame may give otherwise, such as its calibration.
struct FrameInput {
    size_t argument = 0; ///< Its place among the card's.
    at::Tensor tensor;
    ValueId value = NoValue;
    bool decidesGraph = false; ///< A size, a number or a branch was taken from it.
};

/// One head's part of a graph's output.
struct HeadOutput {
    OutputCard card; ///< With what the output's shape has settled.
    Shape sizes;
    bool hasOneLogit = false;
    int64_t boxNumbers = 0; ///< How many of the last places on axis 1 are a detector's boxes.
    Shape taskClasses;      ///< How many classes each of a CenterPoint head's tasks has.
};

/// A flat list of ATen calls in an order that can be run.
struct Graph {
    std::deque<Value> values; ///< Adding one leaves references to the others valid.
    std::vector<Node> nodes;
    std::vector<ValueId> inputs;
    std::vector<ValueId> cleanInputs; ///< By view, where keepToCone() has given it clean pixels. Otherwise NoValue.
    std::vector<FrameInput> frameInputs;
    ValueId output = NoValue;
    bool wasWidened = false;       ///< The model computes in half precision somewhere, and the graph in float32.
    std::vector<Weight> weights;   ///< Only if the graph was made for their gradients.
    std::string reading;           ///< Sentences on what was assumed of the model's outputs, if anything was.
    std::vector<HeadOutput> heads; ///< See loadModel().
    std::vector<Shape> states;     ///< The sizes of the outputs that the next frame takes.

    const Value &operator[](ValueId id) const { return values.at(id); }

    ValueId addValue(at::ScalarType dtype, Shape sizes);
    ValueId addValueLike(ValueId other) { return addValue(values[other].dtype, values[other].sizes); }
    ValueId addConstant(const at::Tensor &tensor);
    /// Appends a call, as makeNode makes it, and returns its one output.
    ValueId addCall(std::string_view op, std::vector<Argument> arguments, ValueId result, std::string module);
    ValueId addReshape(ValueId value, const Shape &sizes, const std::string &module);
    ValueId addPermute(ValueId value, const Shape &order, const std::string &module);

    /// For each value, the index of the node that makes it, or NoValue.
    std::vector<size_t> producers() const;
    /// For each value, how many arguments read it. The graph's output counts as one.
    std::vector<int> useCounts() const;
    /// Drops the calls and constants that the output does not depend on.
    void removeDeadCode();
};

/// `op` is written as "aten::add.Tensor". Null if LibTorch has no such operator.
const c10::OperatorHandle *findOperator(std::string_view op);

/// Arguments left off the end take their defaults.
Node makeNode(std::string_view op, std::vector<Argument> arguments, std::vector<ValueId> outputs, std::string module);

/// Runs `node` on `inputs`, ordered as Node::inputs(). Tensors that it creates are placed on `device`.
Tensors callNode(const Node &node, const Tensors &inputs, at::Device device);
/// The same, with the results as the operator gives them.
Stack callBoxed(const Node &node, const Tensors &inputs, at::Device device);
/// With lists flattened.
Tensors tensorsIn(const Stack &stack);

} // namespace blindspot
