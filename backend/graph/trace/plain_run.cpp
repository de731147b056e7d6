#include "graph/trace/plain_run.h"

#include "graph/trace/interceptor.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/grad_mode.h>
#include <torch/library.h>

namespace blindspot {
namespace {

/// Passes every call on, on the pixels' device.
class PlainRun : public Interceptor {
public:
    PlainRun(PixelFunction function, at::Device device) : Interceptor(std::move(function)), device_(device) {}

    /// Of all results. Autograd keeps some of them, and little else.
    int64_t madeBytes() const { return madeBytes_; }
    int64_t largestBytes() const { return largestBytes_; }

protected:
    Stack call(const c10::OperatorHandle &op, Stack arguments) override {
        const auto placed = [this](const at::Tensor &tensor) {
            return tensor.dim() == 0 ? widened(tensor) : widened(tensor).to(device_);
        };
        const Node node{&op};
        // TorchScript reads and fills these two directly.
        const bool staysOnHost = node.is({"known", "empty"});
        for (size_t index = 0; const c10::Argument &declared : op.schema().arguments()) {
            c10::IValue &argument = arguments[index++];
            if (declared.name() == "device" && !staysOnHost)
                argument = device_;
            else
                argument = withTensorsChanged(argument, placed);
        }
        op.callBoxed(arguments);
        for (const at::Tensor &result : node.declaresAlias() ? Tensors() : tensorsIn(arguments)) {
            const int64_t bytes = result.defined() ? result.numel() * result.element_size() : 0;
            madeBytes_ += bytes;
            largestBytes_ = std::max(largestBytes_, bytes);
        }
        return arguments;
    }

private:
    at::Device device_;
    int64_t madeBytes_ = 0;
    int64_t largestBytes_ = 0;
};

struct HeldFunction : torch::CustomClassHolder {
    explicit HeldFunction(PixelFunction held) : function(std::move(held)) {}

    PixelFunction function;
};

/// The model may overwrite its input, and may count on its layout.
at::Tensor ownCopy(const at::Tensor &pixels) { return pixels.clone(at::MemoryFormat::Contiguous); }

void runPlainly(const c10::OperatorHandle &op, Stack *stack) {
    const Stack arguments = torch::jit::pop(*stack, op.schema().arguments().size());
    const at::Tensor &pixels = arguments[0].toTensor();
    const auto held = c10::static_intrusive_pointer_cast<HeldFunction>(arguments[1].toCapsule());
    stack->emplace_back(PlainRun(held->function, pixels.device()).run(ownCopy(pixels)));
}

void registerPlainRun() {
    static const torch::Library registered = [] {
        torch::Library library(torch::Library::FRAGMENT, "blindspot", std::nullopt, "plain_run", 0);
        library.def(
            "run_plainly(Tensor pixels, Capsule function, str reason, int kept_bytes, int scratch_bytes) -> Tensor",
            torch::CppFunction::makeFromBoxedFunction<&runPlainly>(), {at::Tag::nondeterministic_seeded});
        return library;
    }();
}

} // namespace

Graph plainGraph(const PixelFunction &function, const at::Tensor &pixels, const std::string &reason) {
    registerPlainRun();
    PlainRun trial(function, pixels.device());
    const at::NoGradGuard keepsNothing;
    const at::Tensor logits = trial.run(ownCopy(pixels));

    // A backward call has the gradients of its input and its output, and often a copy in another layout.
    constexpr int64_t TensorsInFlight = 3;
    Graph graph{.wasWidened = trial.hasWidened()};
    graph.inputs = {graph.addValue(pixels.scalar_type(), pixels.sizes().vec())};
    graph.output =
        graph.addCall("blindspot::run_plainly",
                      {Argument::tensor(graph.inputs[0]),
                       Argument::of(c10::IValue::make_capsule(c10::make_intrusive<HeldFunction>(function))),
                       Argument::of(reason), Argument::of(trial.madeBytes() + graph[graph.inputs[0]].bytes()),
                       Argument::of(TensorsInFlight * trial.largestBytes())},
                      graph.addValue(logits.scalar_type(), logits.sizes().vec()), "");
    return graph;
}

} // namespace blindspot
