#include "engine/executor.h"

#include "core/text.h"
#include "engine/out_of_memory.h"
#include "engine/profile.h"
#include "engine/seed.h"
#include "graph/layouts.h"
#include "graph/unsupported.h"

#include <ATen/Context.h>
#include <ATen/core/function_schema.h>
#include <ATen/core/grad_mode.h>

namespace blindspot {
namespace {

Phase phaseOf(const Instruction &instruction) {
    if (instruction.kind == Instruction::Kind::Backward)
        return Phase::Backward;
    return instruction.isRepeat ? Phase::Recompute : Phase::Forward;
}

} // namespace

Executor::Executor(const Program &program, Tensors values, uint64_t seed, PassOptions options)
    : program_(program), values_(std::move(values)), gradients_(values_.size()),
      pullbacks_(program.graph().nodes.size()), seed_(seed), options_(std::move(options)) {}

void Executor::run(const Schedule &schedule, const OutputHandler &onOutput, const StopCheck &checkStop) {
    const at::NoGradGuard onlyKernelsRecord;
    for (const Instruction &instruction : schedule) {
        checkStop(phaseOf(instruction));
        if (instruction.kind == Instruction::Kind::Output) {
            gradients_[program_.graph().output] = onOutput(values_[program_.graph().output]);
            release(instruction);
            continue;
        }
        if (instruction.kind == Instruction::Kind::RowOutput) {
            handOverRow(instruction.view);
            continue;
        }
        if (skip(instruction))
            continue;
        const Node &node = program_.graph().nodes[instruction.node];
        try {
            runProfiled(phaseOf(instruction), node.name(), program_.device(), [&] {
                if (instruction.kind == Instruction::Kind::Backward)
                    backward(instruction.node);
                else
                    forward(instruction);
            });
        } catch (const c10::Error &error) {
            TORCH_CHECK_WITH(OutOfMemoryError, !isOutOfMemory(error), error.msg());
            throw std::runtime_error("The model's call of " + node.schema().name() + " " + placeOf(node.module) +
                                     " failed: " + firstLine(error.msg()));
        }
    }
    endProfiledPass();
    checkStop(Phase::Other);
}

at::Tensor Executor::runUnderAutograd(const StopCheck &checkStop) {
    const at::AutoGradMode recording(true);
    const Graph &graph = program_.graph();
    std::vector<int> uses = graph.useCounts();
    for (const size_t index : program_.stepNodes()) {
        checkStop(Phase::Forward);
        Tensors inputs;
        for (const ValueId input : program_.inputs(index))
            inputs.push_back(--uses[input] == 0 ? std::move(values_[input]) : values_[input]);
        if (program_.isPlain(index))
            std::ranges::transform(inputs, inputs.begin(), strictlyContiguous);
        seedIfRandom(index);
        const Tensors outputs = callNode(graph.nodes[index], inputs, program_.device());
        if (program_.isPlain(index))
            keepGradientsContiguous(outputs);
        for (size_t place = 0; const ValueId output : graph.nodes[index].outputs)
            values_[output] = outputs.at(place++);
    }
    checkStop(Phase::Backward);
    return values_[graph.output];
}

void Executor::handOverRow(size_t view) {
    const ValueId row = program_.rowOf(view);
    if (options_.knownRows.empty() || !options_.knownRows[view].defined())
        gradients_[row] = options_.onRow(view, values_[row]);
}

bool Executor::skip(const Instruction &instruction) {
    const Node &node = program_.graph().nodes[instruction.node];
    const size_t input = options_.knownRows.empty() ? NoValue : program_.soleInput(node.output());
    if (input == NoValue || !options_.knownRows[input].defined())
        return false;
    for (const ValueId output : node.outputs) {
        if (instruction.kind == Instruction::Kind::Backward)
            gradients_[output].reset();
        else if (program_.isRow(output))
            values_[output] = options_.knownRows[input];
    }
    release(instruction);
    return true;
}

void Executor::seedIfRandom(size_t node) const {
    if (program_.graph().nodes[node].isRandom()) {
        at::Generator generator = at::globalContext().defaultGenerator(program_.device());
        generator.set_current_seed(
            deriveSeed(seed_, program_.graph().nodes[node].output())); // Cones and tiles move nodes.
    }
}

void Executor::forward(const Instruction &instruction) {
    const Node &node = program_.graph().nodes[instruction.node];
    Tensors inputs;
    for (const ValueId input : program_.inputs(instruction.node))
        inputs.push_back(values_[input]);
    release(instruction); // First, so that the kernel owns the inputs that end here.
    seedIfRandom(instruction.node);
    Pullback *pullback = instruction.kind == Instruction::Kind::Record ? &pullbacks_[instruction.node] : nullptr;
    Tensors outputs = program_.kernel(instruction.node).run(std::move(inputs), pullback);
    const Shape &planned = program_.graph()[node.output()].sizes;
    if (outputs.at(0).defined() && outputs[0].sizes() != planned)
        throw std::runtime_error("The model's call of " + node.schema().name() + " " + placeOf(node.module) + " gave " +
                                 formatShape(outputs[0].sizes()) + " where it first gave " + formatShape(planned) +
                                 "; the size of the logits must not depend on the pixels.");
    if (options_.probe != nullptr)
        options_.probe->afterForward(instruction.node, outputs);
    for (size_t index = 0; index < node.outputs.size(); ++index)
        values_[node.outputs[index]] = std::move(outputs.at(index));
    release(instruction);
}

void Executor::backward(size_t node) {
    const Pullback pullback = std::exchange(pullbacks_[node], nullptr);
    Tensors outputGradients;
    bool isReached = false;
    for (const ValueId output : program_.graph().nodes[node].outputs) {
        isReached = isReached || gradients_[output].defined();
        outputGradients.push_back(std::move(gradients_[output]));
    }
    SummingSink sink(gradients_, program_.inputs(node));
    if (options_.probe != nullptr)
        options_.probe->beforeBackward(node, outputGradients);
    if (isReached)
        pullback(std::move(outputGradients), sink);
    if (options_.probe != nullptr) {
        Tensors received;
        for (const ValueId input : program_.inputs(node))
            received.push_back(gradients_[input]);
        options_.probe->afterBackward(node, received);
    }
}

void Executor::release(const Instruction &instruction) {
    for (const ValueId value : instruction.lastUses)
        values_[value].reset();
}

} // namespace blindspot
