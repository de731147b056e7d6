#include "engine/schedule.h"

#include <algorithm>
#include <ranges>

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
        } else if (instruction.kind == Kind::Forward || instruction.kind == Kind::Record) {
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

class GradientScheduler {
public:
    explicit GradientScheduler(const Program &program) : program_(program) {}

    Schedule run(const std::vector<Pass> &passes) {
        const bool isByView = passes.front().view != NoValue;
        const size_t last = program_.graph().nodes.size() - 1;
        for (const Pass &pass : passes) {
            for (const Segment &segment : pass.segments)
                forward(segment, /*isRepeat=*/false, segment.isRecomputed);
            schedule_.push_back({isByView ? Kind::RowOutput : Kind::Output, isByView ? last : 0, false, {}, pass.view});
            for (const Segment &segment : pass.segments | std::views::reverse) {
                if (segment.isRecomputed)
                    forward(segment, /*isRepeat=*/true, /*dropsAll=*/false);
                backward(segment);
            }
        }
        if (isByView)
            schedule_.insert(schedule_.end(), {{Kind::Forward, last}, {Kind::Output}});
        return withoutUnreadRepeats();
    }

private:
    std::span<const size_t> nodesOf(const Segment &segment) const {
        return std::span(program_.stepNodes()).subspan(segment.begin, segment.end - segment.begin);
    }

    static std::vector<Segment> partsOf(const Segment &segment) {
        return segment.inner.empty() ? std::vector<Segment>{{segment.begin, segment.end}} : segment.inner;
    }

    /// A pullback that holds no memory is recorded once, in the first pass.
    void forward(const Segment &segment, bool isRepeat, bool dropsAll) {
        for (const Segment &part : partsOf(segment)) {
            for (const size_t node : nodesOf(part)) {
                const bool records = holdsMemory(program_, node) ? !dropsAll && !part.isRecomputed
                                                                 : !isRepeat && program_.isDifferentiated(node);
                schedule_.push_back({records ? Kind::Record : Kind::Forward, node, isRepeat});
            }
        }
    }

    void backward(const Segment &segment) {
        const std::vector<Segment> parts = partsOf(segment);
        for (const Segment &part : parts | std::views::reverse) {
            if (part.isRecomputed)
                forward({part.begin, part.end}, /*isRepeat=*/true, /*dropsAll=*/false);
            for (const size_t node : nodesOf(part) | std::views::reverse) {
                if (program_.isDifferentiated(node))
                    schedule_.push_back({Kind::Backward, node});
            }
        }
    }

    Schedule withoutUnreadRepeats() const {
        std::vector<bool> isRead(program_.graph().values.size());
        Schedule kept;
        for (const Instruction &instruction : schedule_ | std::views::reverse) {
            if (instruction.isRepeat) {
                const std::vector<ValueId> &outputs = program_.graph().nodes[instruction.node].outputs;
                if (instruction.kind == Kind::Forward &&
                    std::ranges::none_of(outputs, [&](ValueId output) -> bool { return isRead[output]; }))
                    continue;
                for (const ValueId output : outputs)
                    isRead[output] = false;
                for (const ValueId input : program_.inputs(instruction.node))
                    isRead[input] = true;
            }
            kept.push_back(instruction);
        }
        std::ranges::reverse(kept);
        return kept;
    }

    const Program &program_;
    Schedule schedule_;
};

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

Schedule gradientSchedule(const Program &program, const std::vector<Pass> &passes) {
    return finishStep(GradientScheduler(program).run(passes), program);
}

} // namespace blindspot
