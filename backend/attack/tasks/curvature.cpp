#include "attack/tasks/curvature.h"

#include "core/errors.h"
#include "graph/unsupported.h"

#include <ATen/Context.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/zeros_like.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>

namespace blindspot {
namespace {

/// Undefined for the leaves that `output` does not depend on.
Tensors gradientOf(const at::Tensor &output, const Tensors &leaves, bool keepsHistory) {
    return output.defined() && output.requires_grad()
               ? torch::autograd::grad({output}, leaves, {}, keepsHistory, keepsHistory, /*allow_unused=*/true)
               : Tensors(leaves.size());
}

Tensors onePass(const Objective &objective, const Tensors &leaves, const Tensors &vector, int repeat) {
    const Outputs outputs = objective.model().recordedOutputs(leaves, objective.seedOf(0, repeat));
    const Tensors gradient = gradientOf(objective.head().recordedLoss(outputs), leaves, /*keepsHistory=*/true);
    at::Tensor slope;
    for (size_t index = 0; index < leaves.size(); ++index) {
        if (!gradient[index].defined())
            continue;
        const at::Tensor part = gradient[index].mul(vector[index]).sum();
        slope = slope.defined() ? slope.add(part) : part;
    }
    return gradientOf(slope, leaves, /*keepsHistory=*/false);
}

} // namespace

Tensors hessianProduct(const Objective &objective, const Tensors &inputs, const Tensors &vector, int passes) try {
    // Fused attention has no second derivative.
    const auto useFusedAttention = [](bool isOn) {
        at::globalContext().setSDPUseFlash(isOn);
        at::globalContext().setSDPUseMemEfficient(isOn);
        at::globalContext().setSDPUseCuDNN(isOn);
    };
    useFusedAttention(false);
    const auto restore = c10::make_scope_exit([&] { useFusedAttention(true); });
    const at::AutoGradMode recording(true);
    Tensors leaves;
    Tensors mean;
    for (const at::Tensor &input : inputs) {
        leaves.push_back(input.detach().requires_grad_());
        mean.push_back(at::zeros_like(input));
    }
    for (int repeat = 0; repeat < passes; ++repeat) {
        const Tensors product = onePass(objective, leaves, vector, repeat);
        for (size_t index = 0; index < mean.size(); ++index) {
            if (product[index].defined())
                mean[index].add_(product[index], 1.0 / passes);
        }
    }
    return mean;
} catch (const c10::OutOfMemoryError &) {
    throw OverBudget("A Hessian-vector product keeps all of a frame's activations twice, and they do not fit; raise "
                     "--budget, select fewer views, or export the model for smaller images.");
} catch (const c10::Error &error) {
    throw std::runtime_error("The model has no second derivative: " + causeOf(error) + ".");
}

} // namespace blindspot
