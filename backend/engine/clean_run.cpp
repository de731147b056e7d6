#include "engine/clean_run.h"

namespace blindspot {

Tensors givenValues(const Graph &graph, size_t count) {
    Tensors values(count);
    std::ranges::transform(graph.values, values.begin(), &Value::constant);
    for (const FrameInput &given : graph.frameInputs)
        values[given.value] = given.tensor;
    return values;
}

CleanRun::CleanRun(const Graph &graph, const Placement &placement, PixelSource pixelsOf, StopCheck checkStop)
    : program_(graph, std::vector<bool>(graph.inputs.size()), placement), pixelsOf_(std::move(pixelsOf)),
      checkStop_(std::move(checkStop)), producers_(graph.producers()), usesLeft_(graph.useCounts()),
      values_(givenValues(graph, graph.values.size())), isKnown_(graph.values.size()) {
    placement.layOutForward();
}

at::Tensor CleanRun::valueOf(ValueId wanted) {
    const Graph &graph = program_.graph();
    std::set<size_t> nodes;
    for (std::vector<ValueId> pending{wanted}; !pending.empty();) {
        const ValueId value = pending.back();
        pending.pop_back();
        if (isKnown_[value])
            continue;
        isKnown_[value] = true;
        if (const auto view = std::ranges::find(graph.inputs, value); view != graph.inputs.end())
            values_[value] = pixelsOf_(static_cast<size_t>(view - graph.inputs.begin()));
        if (const size_t node = producers_[value]; node != NoValue && nodes.insert(node).second)
            std::ranges::copy(program_.inputs(node), std::back_inserter(pending));
    }
    Schedule schedule;
    for (const size_t node : nodes) {
        Instruction &instruction = schedule.emplace_back(Instruction::Kind::Forward, node);
        for (const ValueId output : graph.nodes[node].outputs)
            isKnown_[output] = true;
        std::ranges::copy_if(program_.inputs(node), std::back_inserter(instruction.lastUses),
                             [&](ValueId input) { return --usesLeft_[input] == 0; });
    }
    Executor executor(program_, std::move(values_), 0);
    executor.run(schedule, {}, checkStop_);
    values_ = executor.takeValues();
    return values_[wanted];
}

} // namespace blindspot
