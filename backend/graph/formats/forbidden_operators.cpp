#include "graph/formats/forbidden_operators.h"

#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>
#include <array>

namespace blindspot {

bool isForbiddenOperator(std::string_view name) {
    constexpr std::array Allowed{"aten::", "prim::", "profiler::", "blindspot::", "torchvision::"};
    constexpr std::array Exceptions{"aten::save", "aten::from_file", "aten::dist_backward", "prim::rpc_"};
    const auto begins = [name](const char *start) { return name.starts_with(start); };
    return std::ranges::none_of(Allowed, begins) || std::ranges::any_of(Exceptions, begins);
}

void removeForbiddenOperators() {
    for (const std::shared_ptr<torch::jit::Operator> &op : torch::jit::getAllOperators()) {
        if (isForbiddenOperator(op->schema().name()))
            torch::jit::deregisterOperator(op->schema());
    }
}

} // namespace blindspot
