#include "graph/formats/pt2_arithmetic.h"

#include <torch/csrc/jit/runtime/operator.h>

#include <map>

namespace blindspot::pt2 {
namespace {

/// TorchScript has each of them, with Python's rules for rounding and for mixing types.
const std::map<std::string, std::string> &scriptOperators() {
    static const std::map<std::string, std::string> names{{"eq", "eq"},
                                                          {"ne", "ne"},
                                                          {"le", "le"},
                                                          {"ge", "ge"},
                                                          {"lt", "lt"},
                                                          {"gt", "gt"},
                                                          {"neg", "neg"},
                                                          {"add", "add"},
                                                          {"sub", "sub"},
                                                          {"mul", "mul"},
                                                          {"truediv", "div"},
                                                          {"floordiv", "floordiv"},
                                                          {"mod", "remainder"},
                                                          {"pow", "pow"},
                                                          {"and_", "__and__"},
                                                          {"or_", "__or__"},
                                                          {"lshift", "__lshift__"},
                                                          {"rshift", "__rshift__"},
                                                          {"floor", "floor"},
                                                          {"ceil", "ceil"},
                                                          {"trunc", "Int"},
                                                          {"sym_int", "Int"},
                                                          {"sym_float", "Float"},
                                                          {"sym_not", "__not__"},
                                                          {"_sym_sqrt", "sqrt"},
                                                          {"sym_sqrt", "sqrt"},
                                                          {"sym_max", "prim::max"},
                                                          {"sym_min", "prim::min"},
                                                          {"pos", ""},
                                                          {"sym_ite", ""}};
    return names;
}

std::string functionOf(const std::string &target) { return target.substr(target.rfind('.') + 1); }

bool takes(const c10::FunctionSchema &schema, const Stack &operands) {
    return std::ranges::equal(schema.arguments(), operands,
                              [](const c10::Argument &declared, const c10::IValue &given) {
                                  return given.type()->isSubtypeOf(*declared.type());
                              });
}

} // namespace

bool isArithmetic(const std::string &target) {
    return !target.starts_with("torch.ops.") && scriptOperators().contains(functionOf(target));
}

c10::IValue calculate(const std::string &target, const Stack &operands) {
    const std::string function = functionOf(target);
    if (function == "sym_ite")
        return operands.at(operands.at(0).toBool() ? 1 : 2);
    if (function == "pos" || (scriptOperators().at(function) == "Int" && operands.at(0).isInt()) ||
        (function == "sym_float" && operands.at(0).isDouble()))
        return operands.at(0);
    const std::string &name = scriptOperators().at(function);
    const auto symbol = c10::Symbol::fromQualString(name.starts_with("prim::") ? name : "aten::" + name);
    for (const auto &overload : torch::jit::getAllOperatorsFor(symbol)) {
        if (!takes(overload->schema(), operands))
            continue;
        Stack stack = operands;
        overload->getOperation()(stack);
        // Unlike Python's, TorchScript's power of whole numbers is a fraction.
        const bool isWholePower = function == "pow" && operands[0].isInt() && operands[1].isInt() &&
                                  operands[1].toInt() >= 0 && stack.at(0).isDouble();
        return isWholePower ? c10::IValue(static_cast<int64_t>(std::llround(stack[0].toDouble()))) : stack.at(0);
    }
    throw std::runtime_error(target + " does not take these numbers");
}

} // namespace blindspot::pt2
