#pragma once

#include "graph/trace/call_site.h"

#include <c10/core/DispatchKeySet.h>

namespace blindspot {

/// Receives the operator calls that a function makes on this thread, before autograd and before they are decomposed.
///
/// Half precision is widened to float32 on the way: gradients of a mean over many cells underflow in float16, which
/// would pass for robustness.
class Interceptor {
public:
    explicit Interceptor(PixelFunction function) : function_(std::move(function)) {}
    virtual ~Interceptor() = default;

    /// What call() throws comes out as it is, though TorchScript's interpreter would rewrite it.
    at::Tensor run(const at::Tensor &pixels);
    bool hasWidened() const { return hasWidened_; }
    size_t callCount() const { return callCount_; }

    /// For half precision that no call shows, as in an autocast region.
    static void noteWidening();
    static at::ScalarType widened(at::ScalarType type);

protected:
    /// Returns the results. The calls that it makes itself are not intercepted.
    virtual Stack call(const c10::OperatorHandle &op, Stack arguments) = 0;
    CallSite callSite() const;
    at::Tensor widened(const at::Tensor &tensor);

private:
    static void intercept(const c10::OperatorHandle &op, Stack *stack);
    Stack callParts(const c10::OperatorHandle &op, Stack arguments);
    void widenTypes(const c10::OperatorHandle &op, Stack &arguments);

    PixelFunction function_;
    std::exception_ptr failure_;
    bool hasWidened_ = false;
    bool isInParts_ = false;
    size_t callCount_ = 0;
};

/// Of which some may be None.
bool isListOfTensors(const c10::IValue &value);

/// Applies `change` to a tensor, or to each one in a list.
c10::IValue withTensorsChanged(const c10::IValue &value, const std::function<at::Tensor(const at::Tensor &)> &change);

} // namespace blindspot
