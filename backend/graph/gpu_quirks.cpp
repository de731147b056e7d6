#include "graph/gpu_quirks.h"

#include <ATen/Context.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/ScopeExit.h>

namespace blindspot {

void callOn(at::Device device, const Node &node, Stack &arguments) {
    if (!device.is_cuda()) {
        node.op->callBoxed(arguments);
        return;
    }
    at::Context &context = at::globalContext();
    for (size_t index = 0; const c10::Argument &declared : node.schema().arguments()) {
        c10::IValue &argument = arguments[index++];
        const std::string &name = declared.name();
        const bool isHostOnly = name == "tensor_indices_or_sections" || name == "batch_sizes" ||
                                (name == "lengths" && node.is({"_pack_padded_sequence"}));
        if (isHostOnly && argument.isTensor())
            argument = argument.toTensor().cpu();
        else if (name == "allow_tf32") // A trace has these two as they were set when it was made.
            argument = context.allowTF32CuDNN();
        else if (name == "benchmark")
            argument = false;
    }
    // cuDNN's recurrent layers have no gradient in eval mode.
    const bool usedCudnn = context.userEnabledCuDNN();
    const auto restore = c10::make_scope_exit([&] { context.setUserEnabledCuDNN(usedCudnn); });
    context.setUserEnabledCuDNN(usedCudnn && !node.is({"lstm", "gru", "rnn_tanh", "rnn_relu"}));
    node.op->callBoxed(arguments);
}

} // namespace blindspot
