#include "graph/passes.h"
#include "graph/unsupported.h"

#include <ATen/ATen.h>

namespace blindspot {
namespace {

/// Too little to turn a gradient that is there, and enough to give a sign to one that is not.
constexpr double LeastSlope = 1e-6;

std::string nameOfCall(const Node &node) { return node.schema().name() + ' ' + placeOf(node.module); }

/// The gradient that a call's output is given, besides its own.
struct Surrogate {
    ValueId of = NoValue;
    double slope = 0;
    bool isFlat = false; ///< The call has no gradient anywhere.
};

class StraightThrough {
public:
    explicit StraightThrough(Graph &graph)
        : graph_(graph), original_(graph.nodes), producers_(graph.producers()), uses_(graph.useCounts()),
          varies_(graph.values.size()) {
        for (const ValueId input : graph.inputs)
            varies_[input] = true;
        for (const Node &node : original_) {
            const bool follows = !node.is({"detach"}) &&
                                 std::ranges::any_of(node.inputs(), [this](ValueId input) { return varies_[input]; });
            for (const ValueId output : node.outputs)
                varies_[output] = follows;
        }
    }

    std::set<std::string> rewrite() {
        std::set<std::string> flatCalls;
        graph_.nodes.clear();
        for (Node node : original_) {
            if (const std::optional<Surrogate> whole = node.module == "(card)" ? std::nullopt : ofWholeNumbers(node)) {
                const ValueId cast = graph_.addValue(graph_[node.output()].dtype, graph_[node.input()].sizes);
                flatCalls.insert(nameOfCall(original_[producers_[node.input()]]));
                add(makeNode("aten::to.dtype", {Argument::tensor(node.input()), Argument::of(graph_[cast].dtype)},
                             {cast}, node.module),
                    *whole);
                node.arguments[0] = Argument::tensor(cast);
                graph_.nodes.push_back(node);
            } else if (const std::optional<Surrogate> own = node.module == "(card)" ? std::nullopt : ofCall(node)) {
                if (own->isFlat) { // Autograd refuses some of these.
                    flatCalls.insert(nameOfCall(node));
                    node.arguments[0] = Argument::tensor(detached(node.input(), node.module));
                }
                add(node, *own);
            } else {
                graph_.nodes.push_back(node);
            }
        }
        graph_.removeDeadCode();
        return flatCalls;
    }

private:
    bool isReal(ValueId value) const { return at::isFloatingType(graph_[value].dtype); }

    /// Whether only its first input follows the pixels, and has the size of its one output.
    bool isElementwiseInPixels(const Node &node) const {
        const std::vector<ValueId> inputs = node.inputs();
        return node.outputs.size() == 1 && !node.arguments.empty() &&
               node.arguments[0].kind == Argument::Kind::Tensor && varies_[node.input()] &&
               graph_[node.input()].sizes == graph_[node.output()].sizes &&
               std::none_of(inputs.begin() + 1, inputs.end(), [this](ValueId input) { return varies_[input]; });
    }

    /// A value that is read elsewhere too may have its gradient there: x - floor(x) must keep its slope of 1.
    double flatSlope(ValueId input) const { return uses_[input] == 1 ? 1 : LeastSlope; }

    /// Its second argument, if that is one known number other than 0, and otherwise 1.
    double factorOf(const Node &node) const {
        const Argument &other = node.arguments.at(1);
        const at::Tensor constant = other.values.empty() ? at::Tensor() : graph_[other.values.front()].constant;
        double factor = other.literal.isScalar() ? other.literal.toScalar().toDouble() : 1;
        if (constant.defined() && constant.numel() == 1)
            factor = constant.item<double>();
        return factor != 0 ? factor : 1;
    }

    static bool dividesRounding(const Node &node) {
        return node.is({"floor_divide"}) || node.literal("rounding_mode").isString();
    }

    std::optional<Surrogate> ofCall(const Node &node) const {
        if (!isElementwiseInPixels(node) || !isReal(node.input()) || !isReal(node.output()))
            return {};
        if (node.is({"round", "floor", "ceil", "trunc", "fix", "sign", "sgn"}))
            return Surrogate{node.input(), flatSlope(node.input()), true};
        if (dividesRounding(node))
            return Surrogate{node.input(), flatSlope(node.input()) / factorOf(node), true};
        const bool isClamp =
            (node.is({"clamp", "clip"}) && !node.literal("min").isNone() && !node.literal("max").isNone()) ||
            (node.is({"hardtanh"}) && node.literal("max_val").toScalar().toDouble() != 6);
        if ((isClamp || node.is({"sigmoid", "tanh", "hardsigmoid", "erf"})) && uses_[node.input()] == 1)
            return Surrogate{node.input(), LeastSlope};
        return {};
    }

    /// For a call that makes real numbers of whole ones, which a cast or a threshold made of real ones.
    std::optional<Surrogate> ofWholeNumbers(const Node &node) const {
        if (!node.is({"to", "_to_copy", "div", "true_divide", "mul", "sub", "add"}) || !isElementwiseInPixels(node) ||
            isReal(node.input()) || !isReal(node.output()))
            return {};
        double slope = 1;
        for (ValueId value = node.input(); producers_[value] != NoValue;) {
            const Node &maker = original_[producers_[value]];
            if (!isElementwiseInPixels(maker))
                return {};
            value = maker.input();
            if (maker.is({"mul"}))
                slope *= factorOf(maker);
            else if (dividesRounding(maker))
                slope /= factorOf(maker);
            else if (maker.is({"lt", "le"}))
                slope = -slope;
            else if (!maker.is({"to", "_to_copy", "gt", "ge", "clamp", "add", "sub", "bitwise_and", "__and__",
                                "__lshift__", "__rshift__", "bitwise_left_shift", "bitwise_right_shift"}))
                return {};
            if (isReal(value))
                return Surrogate{value, slope * flatSlope(value), true};
        }
        return {};
    }

    ValueId detached(ValueId value, const std::string &module) {
        return graph_.addCall("aten::detach", {Argument::tensor(value)}, graph_.addValueLike(value), module);
    }

    /// Appends the call, and adds to its output a zero that has the surrogate's gradient.
    void add(Node call, const Surrogate &surrogate) {
        const std::string module = call.module;
        const ValueId result = std::exchange(call.outputs.front(), graph_.addValueLike(call.output()));
        const ValueId exact = call.output();
        graph_.nodes.push_back(std::move(call));
        const auto unary = [&](const char *op, std::vector<Argument> arguments) {
            return graph_.addCall(op, std::move(arguments), graph_.addValueLike(surrogate.of), module);
        };
        const ValueId difference = unary(
            "aten::sub.Tensor", {Argument::tensor(surrogate.of), Argument::tensor(detached(surrogate.of, module))});
        ValueId zero = unary("aten::nan_to_num", {Argument::tensor(difference)}); // Infinity less itself.
        if (graph_[zero].dtype != graph_[result].dtype)
            zero = graph_.addCall("aten::to.dtype", {Argument::tensor(zero), Argument::of(graph_[result].dtype)},
                                  graph_.addValueLike(result), module);
        graph_.addCall("aten::add.Tensor",
                       {Argument::tensor(exact), Argument::tensor(zero), Argument::of(surrogate.slope)}, result,
                       module);
    }

    Graph &graph_;
    std::vector<Node> original_;
    std::vector<size_t> producers_;
    std::vector<int> uses_;
    std::vector<bool> varies_; ///< With the pixels, and not only through a detach.
};

} // namespace

std::set<std::string> passGradientsThrough(Graph &graph) { return StraightThrough(graph).rewrite(); }

} // namespace blindspot
