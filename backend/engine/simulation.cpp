#include "engine/simulation.h"

#include <algorithm>

namespace blindspot {
namespace {

/// Laying weights out reads and writes them several times, and not in order.
constexpr double LayOutTraffic = 40;
/// They are then there in plain, turned, padded and in the new layout.
constexpr int64_t LayOutCopies = 4;

class Simulation {
public:
    Simulation(const Program &program, StepExtras extras)
        : program_(program), extras_(extras), graph_(program.graph()), heldByNode_(graph_.nodes.size()),
          values_(graph_.values.size()), gradients_(graph_.values.size()), kept_(graph_.nodes.size()) {}

    Forecast run(const Schedule &schedule) {
        for (const Instruction &instruction : schedule) {
            node_ = instruction.node;
            if (instruction.kind == Instruction::Kind::Output || instruction.kind == Instruction::Kind::RowOutput) {
                takeLoss(instruction);
            } else if (instruction.kind == Instruction::Kind::Backward) {
                backward();
            } else {
                forward(instruction);
            }
            for (const ValueId value : instruction.lastUses)
                values_[value].reset();
        }
        forecast_.remainingBytes = liveBytes_;
        return forecast_;
    }

private:
    /// Counts as live for as long as a copy of it exists.
    using Block = std::shared_ptr<void>;

    Block allocate(int64_t bytes) {
        if (bytes == 0)
            return {};
        liveBytes_ += bytes;
        heldByNode_.at(node_) += bytes;
        forecast_.peakBytes = std::max(forecast_.peakBytes, liveBytes_);
        return {this, [this, bytes, node = node_](void *) {
                    liveBytes_ -= bytes;
                    heldByNode_[node] -= bytes;
                }};
    }

    void takeLoss(const Instruction &instruction) {
        const int64_t logitBytes = graph_[graph_.output].bytes();
        if (forecast_.heldBytes.empty())
            forecast_.heldBytes = heldByNode_;
        if (instruction.kind == Instruction::Kind::Output) {
            gradients_[graph_.output] = allocate(logitBytes);
            allocate(extras_.lossBytes);
            return;
        }
        if (!rows_)
            rows_ = allocate(3 * logitBytes);
        const ValueId row = program_.rowOf(instruction.view);
        gradients_[row] = allocate(graph_[row].bytes());
        allocate(2 * logitBytes + extras_.lossBytes);
    }

    void forward(const Instruction &instruction) {
        const Cost &cost = program_.cost(node_);
        const Node &node = graph_.nodes[node_];
        const bool overwrites = cost.overwritesInput && values_[node.input()].use_count() == 1 &&
                                std::ranges::find(instruction.lastUses, node.input()) != instruction.lastUses.end();
        for (const ValueId output : node.outputs)
            values_[output] = cost.isView || overwrites ? values_[node.input()] : allocate(graph_[output].bytes());
        allocate(cost.forwardScratch);
        if (instruction.kind == Instruction::Kind::Record) {
            kept_[node_].push_back(allocate(cost.keptBytes));
            for (const ValueId value : cost.keptValues)
                kept_[node_].push_back(values_[value]);
        }
        forecast_.work += cost.forward;
        if (instruction.isRepeat)
            forecast_.repeatedWork += cost.forward;
    }

    void backward() {
        const Cost &cost = program_.cost(node_);
        const Node &node = graph_.nodes[node_];
        std::vector<std::pair<ValueId, Block>> contributions;
        for (const ValueId input : program_.inputs(node_)) {
            if (!program_.needsGradient(input) ||
                (cost.sumsInPlace && input == node.input() && gradients_[input].use_count() == 1))
                continue;
            const bool isReused = cost.reusesGradient && graph_[input].bytes() == graph_[node.output()].bytes();
            contributions.emplace_back(input, isReused ? gradients_[node.output()] : allocate(graph_[input].bytes()));
        }
        const int64_t weightBytes = extras_.laysOutWeights ? cost.backwardWeightBytes : 0;
        allocate(cost.backwardScratch + LayOutCopies * weightBytes);
        const Work layOut{0, LayOutTraffic * static_cast<double>(weightBytes)};
        forecast_.work += layOut;
        forecast_.layOutWork += layOut;
        kept_[node_].clear();
        for (const ValueId output : node.outputs)
            gradients_[output].reset();
        for (auto &[input, contribution] : contributions) {
            Block &sum = gradients_[input];
            if (sum.use_count() != 1)
                sum = !sum || contribution.use_count() == 1 ? contribution : allocate(graph_[input].bytes());
            contribution.reset();
        }
        forecast_.work += cost.backward;
    }

    const Program &program_;
    StepExtras extras_;
    const Graph &graph_;
    size_t node_ = 0;
    Forecast forecast_;
    // Blocks update these two as they are destroyed, so they are declared first.
    int64_t liveBytes_ = 0;
    std::vector<int64_t> heldByNode_;
    Block rows_; ///< What stands in for the other views' rows, and the gradients that were taken with them.
    std::vector<Block> values_;
    std::vector<Block> gradients_;
    std::vector<std::vector<Block>> kept_;
};

} // namespace

Forecast simulate(const Program &program, const Schedule &schedule, StepExtras extras) {
    return Simulation(program, extras).run(schedule);
}

} // namespace blindspot
