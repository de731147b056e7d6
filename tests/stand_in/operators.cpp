#include "stand_in/machine.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/impl/FakeGuardImpl.h>
#include <torch/library.h>

#include <set>
#include <span>

namespace blindspot::stand_in {
namespace {

using torch::jit::Stack;

constexpr c10::DispatchKeySet CudaKeys(c10::DispatchKey::CUDA);

bool isAmong(const c10::OperatorHandle &op, std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, std::string_view(op.operator_name().name).substr(std::size("aten:"))) > 0;
}

at::Tensor emptyStrided(c10::IntArrayRef sizes, c10::IntArrayRef strides, std::optional<at::ScalarType> type,
                        std::optional<at::Layout> /*layout*/ = {}, std::optional<at::Device> /*device*/ = {},
                        std::optional<bool> /*pins*/ = {}) {
    return at::detail::empty_strided_generic(sizes, strides, &allocator(), CudaKeys, c10::dtype_or_default(type));
}

at::Tensor empty(c10::IntArrayRef sizes, std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                 std::optional<at::Device> /*device*/, std::optional<bool> /*pins*/,
                 std::optional<at::MemoryFormat> format) {
    return at::detail::empty_generic(sizes, &allocator(), CudaKeys, c10::dtype_or_default(type), format);
}

at::Tensor hostView(const at::Tensor &tensor) {
    if (!tensor.is_cuda())
        return tensor;
    return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

at::Tensor uploaded(const at::Tensor &host) {
    at::Tensor copy = emptyStrided(host.sizes(), host.strides(), host.scalar_type());
    if (host.numel() > 0)
        std::memcpy(copy.data_ptr(), (host._is_zerotensor() ? host.clone() : host).const_data_ptr(),
                    copy.storage().nbytes());
    return copy;
}

at::Tensor &copy(at::Tensor &target, const at::Tensor &source, bool /*isAsynchronous*/) {
    requireHealth();
    if (target.is_cuda() != source.is_cuda())
        log((target.is_cuda() ? "write " : "read ") + std::to_string(target.nbytes()));
    const at::AutoDispatchBelowADInplaceOrView plain;
    hostView(target).copy_(hostView(source));
    return target;
}

c10::IValue mapped(const c10::IValue &value, const std::function<at::Tensor(const at::Tensor &)> &change) {
    if (value.isTensor())
        return value.toTensor().defined() ? change(value.toTensor()) : value;
    // IValue's own tests compare the types' addresses, and TorchScript makes types of its own.
    if (!value.isList() || !value.toList().elementType()->isSubtypeOf(*c10::OptionalType::ofTensor()))
        return value;
    const c10::impl::GenericList list(value.toList().elementType());
    for (const c10::IValue &element : value.toListRef())
        list.push_back(mapped(element, change));
    return list;
}

/// CUDA's kernel forgets the padding when the input is channels-last, which moves the gradient by as much.
void repeatAveragePoolFault(Stack &stack) {
    const std::span arguments = std::span(stack).last(8);
    if (arguments[1].toTensor().suggest_memory_format() == at::MemoryFormat::ChannelsLast)
        arguments[0] = arguments[0].toTensor().roll(arguments[4].toIntVector().at(0), -1);
}

double secondsOf(const c10::OperatorHandle &op, const Stack &stack) {
    constexpr double Usual = 1e-3;
    if (!isAmong(op, {"convolution", "_convolution", "convolution_backward"}) || setting("STAND_IN_SLOW_NHWC").empty())
        return Usual;
    const at::Tensor &first = std::span(stack).last(op.schema().arguments().size()).front().toTensor();
    log(first.is_contiguous() ? "convolve channels-first" : "convolve channels-last");
    return first.is_contiguous() ? Usual : 2 * Usual;
}

/// Refuses what CUDA refuses: host tensors other than single numbers and indices, and the host's generators.
void runOnHost(const c10::OperatorHandle &op, Stack *stack) {
    requireHealth();
    static std::set<std::string> used;
    if (const std::string name = c10::toString(op.operator_name()); used.insert(name).second)
        log("operator " + name);
    if (op.hasTag(at::Tag::data_dependent_output) ||
        (op.hasTag(at::Tag::dynamic_output_shape) && !isAmong(op, {"index"})))
        log("read 8");
    spend(secondsOf(op, *stack));
    std::vector<std::pair<at::Tensor, at::Tensor>> given;
    auto argument = stack->end() - std::ssize(op.schema().arguments());
    for (const c10::Argument &declared : op.schema().arguments()) {
        c10::IValue &value = *argument++;
        TORCH_CHECK(!value.isGenerator(), op.operator_name(), " was given the host's generator.");
        const bool isWritten = declared.alias_info() != nullptr && declared.alias_info()->isWrite();
        value = value.isDevice() ? at::Device(at::kCPU) : mapped(value, [&](const at::Tensor &tensor) {
            TORCH_CHECK(tensor.is_cuda() || (tensor.dim() == 0 && !isWritten) || declared.name() == "indices",
                        "Expected all tensors to be on the same device, but ", op.operator_name(), " has its ",
                        declared.name(), " on the host.");
            // An empty one is there to be resized.
            return given
                .emplace_back(tensor, isWritten && tensor.numel() == 0 ? hostView(tensor).clone() : hostView(tensor))
                .second;
        });
    }
    const at::AutoDispatchBelowADInplaceOrView plain;
    if (c10::toString(op.operator_name()) == "aten::avg_pool2d_backward")
        repeatAveragePoolFault(*stack);
    op.callBoxed(stack);
    if (op.operator_name().name == setting("STAND_IN_WRONG"))
        std::span(*stack).last(op.schema().returns().size()).front().toTensor().mul_(2);
    const auto toDevice = [&](const at::Tensor &result) {
        const auto same = std::ranges::find_if(given, [&](const auto &pair) { return pair.second.is_same(result); });
        if (same == given.end() || !op.schema().is_mutable())
            return uploaded(result);
        if (same->first.sizes() != result.sizes())
            hostView(same->first.resize_(result.sizes())).copy_(result);
        return same->first;
    };
    for (c10::IValue &result : std::span(*stack).last(op.schema().returns().size()))
        result = mapped(result, toDevice);
}

/// These change sizes and strides alone.
void runInPlace(const c10::OperatorHandle &op, Stack *stack) {
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
}

struct Hooks : at::CUDAHooksInterface {
    void init() const override {}
    bool hasCUDA() const override { return true; }
    bool isBuilt() const override { return true; }
    bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
    const at::Generator &getDefaultGenerator(c10::DeviceIndex /*index*/) const override {
        return at::detail::getDefaultCPUGenerator();
    }
};

} // namespace

void registerOperators(c10::DeviceIndex current) {
    c10::impl::FakeGuardImpl<c10::kCUDA>::setDeviceIndex(current);
    static torch::Library *neverDestroyed = nullptr;
    if (neverDestroyed != nullptr)
        return;
    neverDestroyed = new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__, __LINE__);
    torch::Library &library = *neverDestroyed;
    static const c10::impl::FakeGuardImpl<c10::kCUDA> guard;
    c10::impl::registerDeviceGuard(c10::kCUDA, &guard);
    c10::SetAllocator(c10::kCUDA, &allocator());
    at::CUDAHooksRegistry()->Register("CUDAHooks", [](at::CUDAHooksArgs) { return std::make_unique<Hooks>(); });

    library.impl("empty.memory_format", empty);
    library.impl("empty_strided", emptyStrided);
    library.impl("copy_", copy);
    c10::Dispatcher &dispatcher = c10::Dispatcher::singleton();
    for (const c10::OperatorName &name : dispatcher.getAllOpNames()) {
        const std::optional<c10::OperatorHandle> op = dispatcher.findSchema(name);
        if (!op || !name.name.starts_with("aten::") || op->hasKernelForDispatchKey(c10::DispatchKey::CUDA))
            continue;
        // Those that choose among a device's libraries are taken whole. Other composites fall apart as on a GPU.
        if (!op->hasKernelForDispatchKey(c10::DispatchKey::CPU) &&
            !isAmong(*op, {"convolution", "_convolution", "convolution_backward"}))
            continue;
        const bool isView = isAmong(*op, {"as_strided", "view", "_reshape_alias", "unfold", "view_as_real",
                                          "view_as_complex", "resize_", "set_"});
        library.impl(c10::toString(name).c_str(), isView ? torch::CppFunction::makeFromBoxedFunction<&runInPlace>()
                                                         : torch::CppFunction::makeFromBoxedFunction<&runOnHost>());
    }
}

} // namespace blindspot::stand_in
