#pragma once

#include "engine/program.h"

namespace blindspot {

struct Instruction {
    enum class Kind : uint8_t {
        Forward,
        Record,    ///< Forward, keeping what Backward needs.
        Output,    ///< Hands the logits to the loss.
        RowOutput, ///< Hands it one view's row of them.
        Backward
    };

    Kind kind = Kind::Forward;
    size_t node = 0;
    bool isRepeat = false;         ///< Recomputes what a checkpoint dropped.
    std::vector<ValueId> lastUses; ///< Inputs and outputs that no later instruction reads.
    size_t view = NoValue;         ///< Of a RowOutput.
};

using Schedule = std::vector<Instruction>;

/// A run of Program::stepNodes().
struct Segment {
    size_t begin = 0;
    size_t end = 0;
    bool isRecomputed = false;
    std::vector<Segment> inner; ///< If it has any, those among them that are recomputed are so once more.
};

/// Segments that go forward and then back: all of a step's, or one view's.
struct Pass {
    std::vector<Segment> segments;
    size_t view = NoValue;
};

/// Computes what does not change between steps, and keeps only the part that steps read.
Schedule onceSchedule(const Program &program);
Schedule forwardSchedule(const Program &program);
Schedule gradientSchedule(const Program &program, const std::vector<Pass> &passes);

} // namespace blindspot
