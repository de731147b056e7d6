#include "graph/operators.h"
#include "graph/passes.h"
#include "graph/unsupported.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty_strided.h>

#include <algorithm>

namespace blindspot {
namespace {

/// How an exported value relates to the memory that it lives in.
struct Alias {
    ValueId root = NoValue;    ///< The value that owns its elements and its gradient.
    ValueId storage = NoValue; ///< As root, but looking through detach(), which shares elements and no gradient.
    ValueId sameAs = NoValue;  ///< For the result of an in-place call: the value that it wrote to.
    const Node *view = nullptr;
    at::Tensor geometry;       ///< On the meta device. Undefined if the view's strides could not be worked out.
    ValueId current = NoValue; ///< What holds its elements in the new graph,
    int version = 0;           ///< as they were after this many writes to its storage.
};

/// The operator that is named as the in-place one, without its underscore.
const c10::OperatorHandle *outOfPlaceTwin(const Node &node) {
    const std::string &name = node.schema().name();
    const auto *twin = findOperator(name.substr(0, name.size() - 1) + "." + node.schema().overload_name());
    return twin != nullptr && twin->schema().arguments().size() == node.arguments.size() ? twin : nullptr;
}

class MutationRemover {
public:
    explicit MutationRemover(Graph &graph)
        : graph_(graph), aliases_(graph.values.size()), writes_(graph.values.size()) {}

    void run() {
        std::vector<Node> exported = std::exchange(graph_.nodes, {});
        for (ValueId value = 0; value < aliases_.size(); ++value)
            aliases_[value] = {.root = value, .storage = value, .current = value};
        for (Node &node : exported) {
            if (node.op->hasTag(at::Tag::inplace_view)) {
                node.op =
                    outOfPlaceTwin(node) != nullptr ? outOfPlaceTwin(node) : reject(node, "resizes a tensor in place");
            }
            const std::vector<size_t> written = node.writtenArguments();
            if (written.empty())
                addPure(node);
            else if (written.size() == 1 && node.arguments[written[0]].kind == Argument::Kind::Tensor)
                addWrite(node, node.arguments[written[0]].values.front());
            else
                reject(node, "writes to several tensors at once");
        }
        graph_.output = resolve(graph_.output);
    }

private:
    [[noreturn]] static const c10::OperatorHandle *reject(const Node &node, const std::string &action) {
        throw NeedsPlainRun(action + " with " + node.schema().name() + " " + placeOf(node.module));
    }

    ValueId original(ValueId value) const { return aliases_[value].sameAs == NoValue ? value : aliases_[value].sameAs; }

    const at::Tensor &geometry(ValueId value) {
        Alias &alias = aliases_[value];
        if (alias.root == value && !alias.geometry.defined()) {
            const Value &type = graph_[value];
            alias.geometry = at::empty_strided(type.sizes, type.strides, at::device(at::kMeta).dtype(type.dtype));
        }
        return alias.geometry;
    }

    /// The new graph's value for what `value` holds now. A view that is out of date is taken again.
    ValueId resolve(ValueId value) {
        Alias &alias = aliases_[original(value)];
        if (alias.version == writes_[alias.storage])
            return alias.current;
        if (alias.view == nullptr)
            throw NeedsPlainRun("writes in place to a tensor that shares its memory with a detached one, and then "
                                "reads the other");
        std::vector<ValueId> outputs;
        outputs.reserve(alias.view->outputs.size());
        for (const ValueId output : alias.view->outputs)
            outputs.push_back(graph_.addValueLike(output));
        emit(*alias.view, outputs);
        const auto position = std::ranges::find(alias.view->outputs, original(value)) - alias.view->outputs.begin();
        alias.version = writes_[alias.storage];
        return alias.current = outputs.at(static_cast<size_t>(position));
    }

    void emit(Node node, std::vector<ValueId> outputs) {
        if (node.is({"as_strided"})) {
            // It addresses the root's memory, whose layout later passes are free to change.
            const Alias &view = aliases_[node.output()];
            if (!view.geometry.defined())
                reject(node, "reads memory of unknown layout");
            node = makeNode("blindspot::read_view",
                            {Argument::tensor(view.root), Argument::of(graph_[view.root].strides),
                             Argument::of(view.geometry.sizes()), Argument::of(view.geometry.strides()),
                             Argument::of(view.geometry.storage_offset())},
                            {}, node.module);
        }
        node.replaceInputs([this](ValueId value) { return resolve(value); });
        node.outputs = std::move(outputs);
        graph_.nodes.push_back(std::move(node));
    }

    void addPure(const Node &node) {
        if (node.is({"detach"})) {
            Alias &detached = aliases_[node.output()];
            detached.storage = aliases_[original(node.input())].storage;
            detached.version = writes_[detached.storage];
        } else if (node.mayReturnAlias()) {
            recordViews(node);
        }
        emit(node, node.outputs);
    }

    /// Whether reshape, contiguous or to() copy depends on strides, so the call is tried on tensors without data.
    void recordViews(const Node &node) {
        const std::vector<ValueId> inputs = node.inputs();
        Tensors parents;
        for (const ValueId input : inputs)
            parents.push_back(geometry(original(input)));
        Tensors results;
        try {
            results = callNode(node, parents, at::kMeta);
        } catch (const c10::Error &) {
            if (!node.declaresAlias())
                return;
        }
        for (size_t index = 0; index < node.outputs.size(); ++index) {
            const at::Tensor result = index < results.size() ? results[index] : at::Tensor();
            const auto parent = std::ranges::find_if(
                parents, [&](const at::Tensor &tensor) { return !result.defined() || result.is_alias_of(tensor); });
            if (parent == parents.end())
                continue;
            const Alias &source = aliases_[original(inputs[static_cast<size_t>(parent - parents.begin())])];
            aliases_[node.outputs[index]] = {.root = source.root,
                                             .storage = source.storage,
                                             .view = &node,
                                             .geometry = result,
                                             .current = node.outputs[index],
                                             .version = writes_[source.storage]};
        }
    }

    /// True if the out-of-place operator gives the same result, which spares the engine a copy.
    bool canUseTwin(const Node &node, ValueId target) const {
        const auto keepsType = [&](ValueId input) {
            return graph_[input].dtype == graph_[target].dtype || graph_[input].dtype == at::kBool;
        };
        return node.is({"relu_",      "relu6_",       "add_",       "sub_",         "mul_",        "div_",
                        "silu_",      "gelu_",        "elu_",       "mish_",        "sigmoid_",    "tanh_",
                        "exp_",       "hardtanh_",    "hardswish_", "hardsigmoid_", "leaky_relu_", "clamp_",
                        "clamp_min_", "masked_fill_", "dropout_"}) &&
               at::isFloatingType(graph_[target].dtype) && std::ranges::all_of(node.inputs(), keepsType) &&
               outOfPlaceTwin(node) != nullptr;
    }

    void addWrite(const Node &node, ValueId written) {
        const ValueId target = original(written);
        if (node.outputs.size() != 1)
            reject(node, "writes to a tensor besides returning others");
        Node call = node;
        if (canUseTwin(node, target))
            call.op = outOfPlaceTwin(node);
        emit(call, node.outputs);

        const ValueId root = aliases_[target].root;
        ValueId updatedRoot = node.output();
        if (root != target) {
            const at::Tensor &place = aliases_[target].geometry;
            if (!place.defined() || graph_[target].dtype != graph_[root].dtype)
                reject(node, "writes through a view that reinterprets its tensor");
            std::vector arguments{Argument::tensor(resolve(root)), Argument::of(graph_[root].strides),
                                  Argument::tensor(node.output()), Argument::of(place.strides()),
                                  Argument::of(place.storage_offset())};
            updatedRoot =
                graph_.addCall("blindspot::write_view", std::move(arguments), graph_.addValueLike(root), node.module);
        }
        const int version = ++writes_[aliases_[root].storage];
        aliases_[root].current = updatedRoot;
        aliases_[root].version = version;
        aliases_[target].current = node.output();
        aliases_[target].version = version;
        aliases_[node.output()].sameAs = target;
    }

    Graph &graph_;
    std::vector<Alias> aliases_;
    std::vector<int> writes_;
};

} // namespace

void removeMutation(Graph &graph) {
    registerOperators();
    MutationRemover(graph).run();
    graph.removeDeadCode();
}

} // namespace blindspot
