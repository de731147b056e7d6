#include "engine/schedule.h"

#include <algorithm>

namespace blindspot {
namespace {

using Kind = Instruction::Kind;

/// Values that `isPinned` are never released.
void markLastUses(Schedule &schedule, const Program &program, const std::function<bool(ValueId)> &isPinned) {
    const Graph &graph = program.graph();
    std::vector<bool> isReadLater(graph.values.size());
    for (size_t index = schedule.size(); index-- > 0;) {
        Instruction &instruction = schedule[index];
        const auto touch = [&](ValueId value, bool isRead) {
            if (!isReadLater[value] && !isPinned(value))
                instruction.lastUses.push_back(value);
            isReadLater[value] = isRead;
        };
        if (instruction.kind == Kind::Output) {
            touch(graph.output, true);
        } else if (instruction.kind != Kind::Backward) {
            for (const ValueId output : graph.nodes[instruction.node].outputs)
                touch(output, false);
            for (const ValueId input : program.inputs(instruction.node))
                touch(input, true);
        }
    }
}

Schedule finishStep(Schedule schedule, const Program &program) {
    markLastUses(schedule, program, [&](ValueId value) { return !program.varies(value); });
    return schedule;
}

Schedule forwardOf(const std::vector<size_t> &nodes) {
    Schedule schedule;
    for (const size_t node : nodes)
        schedule.push_back({Kind::Forward, node, false, {}});
    return schedule;
}

/// Only these are worth dropping and recomputing: the other pullbacks cost no memory.
bool holdsMemory(const Program &program, size_t node) {
    const Cost &cost = program.cost(node);
    return program.isDifferentiated(node) &&
           (cost.keptBytes > 0 ||
            std::ranges::any_of(cost.keptValues, [&](ValueId value) { return program.varies(value); }));
}

void appendRecomputation(Schedule &schedule, const Program &program, std::span<const size_t> nodes) {
    std::vector<bool> isNeeded(program.graph().values.size());
    Schedule reversed;
    for (size_t index = nodes.size(); index-- > 0;) {
        const size_t node = nodes[index];
        const bool records = holdsMemory(program, node);
        if (!records && std::ranges::none_of(program.graph().nodes[node].outputs,
                                             [&](ValueId output) -> bool { return isNeeded[output]; }))
            continue;
        for (const ValueId input : program.inputs(node))
            isNeeded[input] = true;
        reversed.push_back({records ? Kind::Record : Kind::Forward, node, true, {}});
    }
    schedule.insert(schedule.end(), reversed.rbegin(), reversed.rend());
}

} // namespace

Schedule onceSchedule(const Program &program) {
    std::vector<bool> isReadBySteps(program.graph().values.size());
    isReadBySteps[program.graph().output] = true;
    for (const size_t node : program.stepNodes()) {
        for (const ValueId input : program.inputs(node))
            isReadBySteps[input] = true;
    }
    Schedule schedule = forwardOf(program.onceNodes());
    markLastUses(schedule, program, [&](ValueId value) -> bool { return isReadBySteps[value]; });
    return schedule;
}

Schedule forwardSchedule(const Program &program) {
    Schedule schedule = forwardOf(program.stepNodes());
    schedule.push_back({Kind::Output, 0, false, {}});
    return finishStep(std::move(schedule), program);
}

Schedule gradientSchedule(const Program &program, const std::vector<Segment> &segments) {
    const auto nodesOf = [&](size_t segment) {
        const size_t begin = segment == 0 ? 0 : segments[segment - 1].end;
        return std::span(program.stepNodes()).subspan(begin, segments[segment].end - begin);
    };
    Schedule schedule;
    for (size_t segment = 0; segment < segments.size(); ++segment) {
        for (const size_t node : nodesOf(segment)) {
            const bool isDropped = segments[segment].isRecomputed && holdsMemory(program, node);
            schedule.push_back(
                {program.isDifferentiated(node) && !isDropped ? Kind::Record : Kind::Forward, node, false, {}});
        }
    }
    schedule.push_back({Kind::Output, 0, false, {}});
    for (size_t segment = segments.size(); segment-- > 0;) {
        const std::span<const size_t> nodes = nodesOf(segment);
        if (segments[segment].isRecomputed)
            appendRecomputation(schedule, program, nodes);
        for (size_t index = nodes.size(); index-- > 0;) {
            if (program.isDifferentiated(nodes[index]))
                schedule.push_back({Kind::Backward, nodes[index], false, {}});
        }
    }
    return finishStep(std::move(schedule), program);
}

} // namespace blindspot
