#include "graph/trace/plain_run.h"

#include "graph/gpu_quirks.h"
#include "graph/layouts.h"
#include "graph/trace/interceptor.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/grad_mode.h>
#include <torch/library.h>

#include <map>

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
        const Node node{&op};
        // TorchScript reads and fills these two directly.
        const bool staysOnHost = node.is({"known", "empty"});
        for (size_t index = 0; const c10::Argument &declared : op.schema().arguments()) {
            c10::IValue &argument = arguments[index++];
            if (declared.name() == "device" && !staysOnHost)
                argument = device_;
            else
                argument = withTensorsChanged(argument, [&](const at::Tensor &tensor) {
                    return placed(tensor, /*mayBeWritten=*/declared.alias_info() != nullptr);
                });
        }
        if (mishandlesChannelsLast(node, device_))
            callContiguously(node, arguments);
        else
            callOn(device_, node, arguments);
        for (const at::Tensor &result : node.declaresAlias() ? Tensors() : tensorsIn(arguments)) {
            const int64_t bytes = result.defined() ? result.numel() * result.element_size() : 0;
            madeBytes_ += bytes;
            largestBytes_ = std::max(largestBytes_, bytes);
        }
        return arguments;
    }

private:
    /// The model may count on its result's layout, so that stays as PyTorch has it.
    void callContiguously(const Node &node, Stack &arguments) const {
        const at::Tensor input = arguments.at(0).toTensor();
        arguments[0] = strictlyContiguous(input);
        callOn(device_, node, arguments);
        keepGradientsContiguous(tensorsIn(arguments));
        for (const at::MemoryFormat format : {at::MemoryFormat::ChannelsLast, at::MemoryFormat::ChannelsLast3d}) {
            if (!input.is_contiguous() && input.is_contiguous(format) && !node.is({"instance_norm"}))
                arguments[0] = arguments[0].toTensor().contiguous(format);
        }
    }

    /// A tensor has one copy for the whole pass, so that what is written to it is there when it is read.
    at::Tensor placed(const at::Tensor &tensor, bool mayBeWritten) {
        if (const auto known = copies_.find(tensor.unsafeGetTensorImpl()); known != copies_.end())
            return known->second.second;
        // A lone number may stay on the host, and as a number does not decide a result's type.
        at::Tensor copy = tensor.dim() == 0 && !mayBeWritten ? widened(tensor) : widened(tensor).to(device_);
        if (copy.device() != tensor.device())
            copies_[tensor.unsafeGetTensorImpl()] = {tensor, copy};
        return copy;
    }

    at::Device device_;
    std::map<const c10::TensorImpl *, std::pair<at::Tensor, at::Tensor>> copies_; ///< The first keeps the key taken.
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
