#include "graph/trace/interceptor.h"

#include "graph/torchvision/operators.h"
#include "graph/unsupported.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

namespace blindspot {
namespace {

/// PyTorch sets this key aside for programs that record calls. It has no kernels, and ranks above autograd.
constexpr c10::DispatchKey Key = c10::DispatchKey::DeferredInit;

Interceptor *&current() {
    thread_local Interceptor *interceptor = nullptr; // NOLINT(*-avoid-non-const-global-variables)
    return interceptor;
}

bool isScalarType(const c10::Argument &declared) {
    const auto optional = declared.real_type()->cast<c10::OptionalType>();
    return (optional ? optional->getElementType() : declared.real_type())->kind() == c10::TypeKind::ScalarTypeType;
}

} // namespace

at::Tensor Interceptor::run(const at::Tensor &pixels) {
    static const torch::Library registered = [] {
        torch::Library library(torch::Library::IMPL, "_", Key, "interceptor", 0);
        library.fallback(torch::CppFunction::makeFromBoxedFunction<&Interceptor::intercept>());
        return library;
    }();
    Interceptor *outer = std::exchange(current(), this);
    const auto restore = c10::make_scope_exit([outer] { current() = outer; });
    try {
        const c10::impl::IncludeDispatchKeyGuard intercepting(Key);
        return function_.run(pixels);
    } catch (...) {
        if (failure_)
            std::rethrow_exception(std::exchange(failure_, nullptr));
        throw;
    }
}

void Interceptor::intercept(const c10::OperatorHandle &op, Stack *stack) {
    const c10::impl::ExcludeDispatchKeyGuard notAgain(Key);
    Interceptor *self = current();
    if (self == nullptr || op.schema().name().starts_with("profiler::")) {
        op.callBoxed(stack);
        return;
    }
    Stack arguments = torch::jit::pop(*stack, op.schema().arguments().size());
    ++self->callCount_;
    try {
        try {
            self->widenTypes(op, arguments);
            Stack results =
                isTracedInParts(op) ? self->callParts(op, std::move(arguments)) : self->call(op, std::move(arguments));
            std::ranges::move(results, std::back_inserter(*stack));
        } catch (const c10::OutOfMemoryError &) {
            throw;
        } catch (const c10::Error &error) {
            throw std::runtime_error("its call of " + op.schema().name() + " " + placeOf(self->callSite().module) +
                                     " failed: " + causeOf(error));
        }
    } catch (...) {
        self->failure_ = std::current_exception();
        throw;
    }
}

Stack Interceptor::callParts(const c10::OperatorHandle &op, Stack arguments) {
    const c10::impl::ForceDispatchKeyGuard intercepting(c10::impl::tls_local_dispatch_key_set().included_,
                                                        c10::impl::tls_local_dispatch_key_set().excluded_.remove(Key));
    isInParts_ = true;
    const auto restore = c10::make_scope_exit([this] { isInParts_ = false; });
    op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, arguments);
    return arguments;
}

CallSite Interceptor::callSite() const {
    CallSite site = function_.callSite();
    if (isInParts_) // The file's sizes are those of the whole call's results.
        site.outputs.clear();
    return site;
}

void Interceptor::noteWidening() {
    if (current() != nullptr)
        current()->hasWidened_ = true;
}

at::ScalarType Interceptor::widened(at::ScalarType type) {
    return type == at::kHalf || type == at::kBFloat16 ? at::kFloat : type;
}

at::Tensor Interceptor::widened(const at::Tensor &tensor) {
    if (widened(tensor.scalar_type()) == tensor.scalar_type())
        return tensor;
    hasWidened_ = true;
    return tensor.to(at::kFloat);
}

void Interceptor::widenTypes(const c10::OperatorHandle &op, Stack &arguments) {
    for (size_t index = 0; const c10::Argument &declared : op.schema().arguments()) {
        c10::IValue &argument = arguments[index++];
        if (argument.isInt() && isScalarType(declared) && widened(argument.toScalarType()) != argument.toScalarType()) {
            argument = at::kFloat;
            hasWidened_ = true;
        } else if (declared.name() == "half_to_float" || (declared.name() == "pin_memory" && argument.isBool())) {
            argument = false;
        }
    }
}

bool isListOfTensors(const c10::IValue &value) {
    // IValue's own test compares the types' addresses, and TorchScript makes types of its own.
    return value.isList() && value.toList().elementType()->isSubtypeOf(*c10::OptionalType::ofTensor());
}

c10::IValue withTensorsChanged(const c10::IValue &value, const std::function<at::Tensor(const at::Tensor &)> &change) {
    if (value.isTensor())
        return value.toTensor().defined() ? change(value.toTensor()) : value;
    if (!isListOfTensors(value))
        return value;
    const c10::impl::GenericList changed(value.toList().elementType());
    for (const c10::IValue &item : value.toListRef())
        changed.push_back(withTensorsChanged(item, change));
    return changed;
}

} // namespace blindspot
