#include "graph/formats/pt2_model.h"

#include "core/text.h"
#include "graph/formats/pt2_arithmetic.h"
#include "graph/formats/pt2_sizes.h"
#include "graph/trace/interceptor.h"
#include "graph/unsupported.h"

#include <ATen/ScalarOps.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/grad_mode.h>

namespace blindspot {
namespace {

using Kind = pt2::Instruction::Kind;
using Names = std::unordered_map<std::string, c10::IValue>;

c10::IValue valueOf(const pt2::Operand &operand, const Names &names) {
    if (operand.items) {
        const c10::impl::GenericList list(c10::AnyType::get());
        for (const pt2::Operand &item : *operand.items)
            list.push_back(valueOf(item, names));
        return list;
    }
    if (operand.name.empty())
        return operand.literal;
    if (!names.contains(operand.name))
        throw damagedModel("its graph refers to something that is not there");
    return names.at(operand.name);
}

/// Python converts a value to the type that the operator declares; a boxed call does not.
c10::IValue converted(const c10::IValue &value, c10::TypePtr type, size_t listLength) {
    if (const auto optional = type->cast<c10::OptionalType>())
        type = optional->getElementType();
    if (type->kind() == c10::TypeKind::TensorType && value.isScalar())
        return at::native::wrapped_scalar_tensor(value.toScalar());
    if (type->kind() == c10::TypeKind::FloatType && value.isInt())
        return static_cast<double>(value.toInt());
    if (type->kind() == c10::TypeKind::BoolType && value.isInt())
        return value.toInt() != 0;
    const auto listType = type->cast<c10::ListType>();
    if (!listType || value.isNone())
        return value;
    const c10::impl::GenericList list(listType->getElementType());
    for (const c10::IValue &item : value.isList() ? value.toListRef().vec() : Stack(listLength, value))
        list.push_back(converted(item, listType->getElementType(), 1));
    return list;
}

Stack flattened(const Stack &values) {
    Stack flat;
    for (const c10::IValue &value : values) {
        if (value.isList())
            std::ranges::copy(value.toListRef(), std::back_inserter(flat));
        else
            flat.push_back(value);
    }
    return flat;
}

class Pt2Model : public SavedModel {
public:
    explicit Pt2Model(pt2::Program program) : program_(std::move(program)) { listParameters(); }

    void nestArguments(const std::vector<std::vector<std::string>> &paths) override {
        std::vector<std::string> taken;
        std::vector<std::string> given;
        std::ranges::transform(program_.inputs, std::back_inserter(taken), &pt2::Input::path);
        std::ranges::transform(paths, std::back_inserter(given), [](const auto &path) { return joined(path, "."); });
        if (!std::ranges::is_permutation(taken, given))
            throw UnsupportedModel("takes tensors at " + joined(taken) +
                                   R"(, but its card's "arguments" has them at )" + joined(given));
        std::ranges::sort(program_.inputs, {},
                          [&](const pt2::Input &input) { return std::ranges::find(given, input.path); });
        listParameters();
    }

    const std::vector<Parameter> &parameters() const override { return parameters_; }
    CallSite callSite() const override { return current_ != nullptr ? current_->site : CallSite(); }

    std::vector<Weight> weights() const override {
        std::vector<Weight> all;
        all.reserve(program_.weightNames.size());
        for (const auto &[name, key] : program_.weightNames)
            all.push_back({name, program_.weights.at(key)});
        return all;
    }

    std::vector<NamedOutput> run(const Stack &arguments) override {
        current_ = nullptr;
        pt2::checkSizes(program_, arguments);
        Names names(program_.weights.begin(), program_.weights.end());
        for (const auto &[name, buffer] : program_.buffers)
            names[name] = buffer.clone();
        for (size_t index = 0; index < program_.inputs.size(); ++index)
            names[program_.inputs[index].name] = arguments.at(index);
        const Stack results = runBlock(program_.body, std::move(names));
        std::vector<NamedOutput> outputs;
        for (const auto &[place, name] : program_.outputNames) {
            if (results.at(place).isTensor())
                outputs.push_back({name, results[place].toTensor()});
        }
        return outputs;
    }

private:
    void listParameters() {
        parameters_.clear();
        for (const pt2::Input &input : program_.inputs) {
            Shape sizes;
            for (const pt2::Size &size : input.sizes)
                sizes.push_back(size.symbol.empty() ? size.offset : -1);
            parameters_.push_back({input.name, sizes, input.dtype, input.isNumber});
        }
    }

    Stack runBlock(const pt2::Block &block, Names names) {
        const auto valuesOf = [&](const std::vector<pt2::Operand> &operands) {
            return valueOf({.items = operands}, names).toListRef().vec();
        };
        for (const pt2::Instruction &instruction : block.instructions) {
            const Stack results = flattened(execute(instruction, valuesOf(instruction.operands)));
            for (size_t index = 0; index < std::min(instruction.results.size(), results.size()); ++index)
                names[instruction.results[index]] = results[index];
            for (const std::string &name : instruction.lastUses)
                names.erase(name);
        }
        return valuesOf(block.outputs);
    }

    /// The operands after the first `settings` are the block's inputs.
    Stack runInner(const pt2::Block &block, const Stack &operands, size_t settings) {
        const Stack flat = flattened(operands);
        Names names;
        for (size_t index = 0; index < block.inputs.size(); ++index)
            names[block.inputs[index]] = flat.at(settings + index);
        return runBlock(block, std::move(names));
    }

    Stack execute(const pt2::Instruction &instruction, Stack operands) {
        switch (instruction.kind) {
        case Kind::Arithmetic:
            return {pt2::calculate(instruction.target, operands)};
        case Kind::Assertion:
            if (!operands.at(0).toScalar().toBool())
                throw std::runtime_error(operands.at(1).toStringRef());
            return {};
        case Kind::GradientRegion: {
            const at::AutoGradMode mode(operands.at(0).toBool());
            return runInner(instruction.blocks.at(0), operands, 1);
        }
        case Kind::AutocastRegion: // Its settings are the device, the type, and whether it and its cache are on.
            if (operands.at(2).toBool())
                Interceptor::noteWidening();
            return runInner(instruction.blocks.at(0), operands, 4);
        case Kind::Condition: {
            const c10::IValue &test = operands.at(0);
            const bool isTrue = test.isTensor() ? test.toTensor().is_nonzero() : test.toScalar().toBool();
            return runInner(instruction.blocks.at(isTrue ? 0 : 1), operands, 1);
        }
        case Kind::Operator:
            break;
        }
        for (size_t index = 0; const c10::Argument &declared : instruction.op->schema().arguments()) {
            operands[index] =
                converted(operands[index], declared.type(), static_cast<size_t>(declared.N().value_or(1)));
            ++index;
        }
        current_ = &instruction;
        instruction.op->callBoxed(operands);
        current_ = nullptr;
        return operands;
    }

    pt2::Program program_;
    std::vector<Parameter> parameters_;
    const pt2::Instruction *current_ = nullptr;
};

} // namespace

std::unique_ptr<SavedModel> runnable(pt2::Program program) { return std::make_unique<Pt2Model>(std::move(program)); }

} // namespace blindspot
