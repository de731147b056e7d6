#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/kernels.h"

#include <torch/csrc/autograd/engine.h>
#include <torch/csrc/autograd/functions/utils.h>

namespace blindspot {
namespace {

namespace autograd = torch::autograd;

/// Stands before a node's inputs. Were they leaves instead, autograd would keep every one of them alive.
class Entrance : public autograd::Node {
protected:
    autograd::variable_list apply(autograd::variable_list && /*gradients*/) override { return {}; }
};

/// PyTorch releases differ in the pointer that holds a node.
template <class Pointer = decltype(autograd::Edge::function)> Pointer makeEntrance() {
    if constexpr (std::is_same_v<Pointer, std::shared_ptr<autograd::Node>>)
        return std::make_shared<Entrance>();
    else
        return c10::make_intrusive<std::enable_if_t<sizeof(Pointer) != 0, Entrance>>();
}

autograd::Edge edgeOf(const at::Tensor &tensor) {
    return tensor.defined() && tensor.requires_grad() ? autograd::impl::gradient_edge(tensor) : autograd::Edge();
}

struct AutogradPullback {
    std::vector<size_t> positions;
    autograd::edge_list entrances;
    autograd::edge_list exits;

    void operator()(Tensors outputGradients, GradientSink &sink) const {
        autograd::edge_list roots;
        Tensors seeds;
        for (size_t index = 0; index < exits.size(); ++index) {
            if (exits[index].is_valid() && outputGradients[index].defined()) {
                roots.push_back(exits[index]);
                seeds.push_back(std::move(outputGradients[index]));
            }
        }
        if (roots.empty())
            return;
        Tensors gradients = autograd::Engine::get_default_engine().execute(
            roots, seeds, /*keep_graph=*/false, /*create_graph=*/false, /*accumulate_grad=*/false, entrances);
        seeds.clear();
        for (size_t index = 0; index < positions.size(); ++index) {
            if (gradients[index].defined())
                sink.add(positions[index], std::move(gradients[index]));
        }
    }
};

class AutogradKernel : public NodeKernel {
public:
    AutogradKernel(const Program &program, const Node &node) : NodeKernel(program, node) {
        const std::vector<ValueId> inputs = node.inputs();
        for (size_t position = 0; position < inputs.size(); ++position) {
            if (program.needsGradient(inputs[position]))
                differentiated_.push_back(position);
        }
    }

    Cost cost() const override { return autogradCost(program_, node_); }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        if (pullback == nullptr)
            return callNode(node_, inputs, program_.device());
        const at::AutoGradMode recording(true);
        AutogradPullback recorded{differentiated_, {}, {}};
        for (const size_t position : differentiated_) {
            inputs[position] = inputs[position].tensor_data();
            autograd::set_history(inputs[position], makeEntrance());
            recorded.entrances.push_back(edgeOf(inputs[position]));
        }
        Tensors outputs = callNode(node_, inputs, program_.device());
        for (at::Tensor &output : outputs) {
            recorded.exits.push_back(edgeOf(output));
            if (output.defined())
                output = output.tensor_data();
        }
        *pullback = std::move(recorded);
        return outputs;
    }

private:
    std::vector<size_t> differentiated_;
};

} // namespace

std::unique_ptr<Kernel> makeAutogradKernel(const Program &program, const Node &node) {
    return std::make_unique<AutogradKernel>(program, node);
}

} // namespace blindspot
