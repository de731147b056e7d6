#include "graph/formats/pt2_blocks.h"

#include "core/json.h"
#include "graph/formats/forbidden_operators.h"
#include "graph/formats/pt2_arithmetic.h"
#include "graph/formats/pt2_literals.h"
#include "graph/unsupported.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/function_schema.h>

#include <ranges>
#include <set>

namespace blindspot::pt2 {
namespace {

using nlohmann::json;
using Kind = Instruction::Kind;

/// The stack is "key,path,class;key,path,class", outermost first.
std::string innermostModule(const json &node) {
    const std::string stack = node.value("metadata", json::object()).value("nn_module_stack", "");
    const size_t end = stack.rfind(',');
    if (end == std::string::npos || end == 0)
        return {};
    const size_t start = stack.rfind(',', end - 1) + 1;
    const std::string path = stack.substr(start, end - start);
    return path == "_empty_nn_module_stack_from_metadata_hook" ? "" : path;
}

Operand readOperand(const json &stored) {
    const auto [kind, content] = alternativeOf(stored);
    if (kind == "name" || kind == "as_name")
        return {.name = content.get<std::string>()};
    if (kind == "as_tensors" || kind == "as_optional_tensors" || (kind.starts_with("as_sym_") && content.is_array())) {
        std::vector<Operand> items;
        std::ranges::transform(content, std::back_inserter(items), readOperand);
        return {.items = items};
    }
    if (kind == "as_tensor" || kind == "as_optional_tensor" || kind.starts_with("as_sym_"))
        return readOperand(content);
    return {literal(kind, content)};
}

void appendNames(const Operand &operand, std::vector<std::string> &names) {
    if (!operand.items)
        names.push_back(operand.name);
    for (const Operand &item : operand.items.value_or(std::vector<Operand>()))
        appendNames(item, names);
}

std::vector<std::string> namesIn(const json &arguments) {
    std::vector<std::string> names;
    for (const json &argument : arguments)
        appendNames(readOperand(argument), names);
    return names;
}

bool onlyAnnotates(const std::string &target) {
    return (target.starts_with("torch.ops.aten._assert") && !target.starts_with("torch.ops.aten._assert_scalar")) ||
           target.starts_with("torch.ops.aten.sym_constrain_range") || target.starts_with("torch.ops.profiler.");
}

void identify(Instruction &instruction) {
    static const std::map<std::string, Kind> special{
        {"torch.ops.higher_order.wrap_with_set_grad_enabled", Kind::GradientRegion},
        {"torch.ops.higher_order.wrap_with_autocast", Kind::AutocastRegion},
        {"torch.ops.higher_order.cond", Kind::Condition},
        {"torch.ops.aten._assert_scalar.default", Kind::Assertion}};
    constexpr std::string_view Operators = "torch.ops.";
    const std::string &target = instruction.target;
    if (special.contains(target)) {
        instruction.kind = special.at(target);
    } else if (isArithmetic(target)) {
        instruction.kind = Kind::Arithmetic;
    } else {
        std::string name = target.substr(target.starts_with(Operators) ? Operators.size() : 0);
        if (const size_t dot = name.find('.'); dot != std::string::npos)
            name.replace(dot, 1, "::");
        if ((name.starts_with("aten::") || name.starts_with("torchvision::")) && !isForbiddenOperator(name))
            instruction.op = findOperator(name);
        if (instruction.op == nullptr)
            throw unknownOperator(name, placeOf(instruction.site.module));
    }
}

void readOperands(const json &given, Instruction &instruction) {
    if (instruction.op == nullptr) {
        for (const json &input : given) {
            if (const json &argument = input.at("arg"); argument.contains("as_graph"))
                instruction.blocks.push_back(readBlock(argument["as_graph"].at("graph")));
            else
                instruction.operands.push_back(readOperand(argument));
        }
        return;
    }
    for (const c10::Argument &declared : instruction.op->schema().arguments()) {
        const auto found =
            std::ranges::find_if(given, [&](const json &input) { return input.at("name") == declared.name(); });
        if (found == given.end() && !declared.default_value())
            throw std::out_of_range(declared.name());
        instruction.operands.push_back(found != given.end()
                                           ? readOperand(found->at("arg"))
                                           : Operand{declared.default_value().value_or(c10::IValue())});
    }
}

std::vector<Value> fixedTypes(const std::vector<std::string> &names, const json &types) {
    std::vector<Value> fixed;
    for (const std::string &name : names) {
        const std::optional<Value> type = types.contains(name) ? fixedType(types[name]) : std::nullopt;
        if (!type)
            return {};
        fixed.push_back(*type);
    }
    return fixed;
}

/// torchvision tells torch.export that nms keeps two boxes or more, which an attack may well make untrue.
void allowFewSurvivors(Block &block) {
    std::map<std::string, const Instruction *> makers;
    for (const Instruction &instruction : block.instructions) {
        for (const std::string &name : instruction.results)
            makers[name] = &instruction;
    }
    const auto makerOfFirst = [&](const Instruction *reader, std::string_view target) -> const Instruction * {
        if (reader == nullptr || reader->operands.empty())
            return nullptr;
        const auto maker = makers.find(reader->operands[0].name);
        return maker != makers.end() && maker->second->target == target ? maker->second : nullptr;
    };
    for (Instruction &instruction : block.instructions) {
        const Instruction *test =
            instruction.kind == Kind::Assertion ? makerOfFirst(&instruction, "_operator.ge") : nullptr;
        const Instruction *size = makerOfFirst(test, "torch.ops.aten.sym_size.int");
        if (makerOfFirst(size, "torch.ops.torchvision.nms.default") != nullptr &&
            test->operands.at(1).literal.isInt() && test->operands[1].literal.toInt() == 2)
            instruction.operands[0] = {true};
    }
}

void findLastUses(Block &block) {
    std::vector<std::string> names;
    appendNames({.items = block.outputs}, names);
    std::set<std::string> seen(names.begin(), names.end());
    for (Instruction &instruction : block.instructions | std::views::reverse) {
        names = instruction.results;
        appendNames({.items = instruction.operands}, names);
        std::ranges::copy_if(names, std::back_inserter(instruction.lastUses),
                             [&](const std::string &name) { return seen.insert(name).second; });
    }
}

} // namespace

Block readBlock(const json &graph) {
    Block block{namesIn(graph.at("inputs"))};
    for (const json &node : graph.at("nodes")) {
        Instruction instruction{.target = node.at("target").get<std::string>(), .site = {innermostModule(node)}};
        if (onlyAnnotates(instruction.target))
            continue;
        identify(instruction);
        readOperands(node.at("inputs"), instruction);
        instruction.results = namesIn(node.at("outputs"));
        instruction.site.outputs = fixedTypes(instruction.results, graph.at("tensor_values"));
        block.instructions.push_back(std::move(instruction));
    }
    std::ranges::transform(graph.at("outputs"), std::back_inserter(block.outputs), readOperand);
    allowFewSurvivors(block);
    findLastUses(block);
    return block;
}

} // namespace blindspot::pt2
