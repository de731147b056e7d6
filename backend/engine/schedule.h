#pragma once

#include "engine/program.h"

namespace blindspot {

struct Instruction {
    enum class Kind : uint8_t {
        Forward,
        Record, ///< Forward, keeping what Backward needs.
        Output, ///< Hands the logits to the loss.
        Backward
    };

    Kind kind = Kind::Forward;
    size_t node = 0;
    bool isRepeat = false;         ///< Recomputes what a checkpoint dropped.
    std::vector<ValueId> lastUses; ///< Inputs and outputs that no later instruction reads.
};

using Schedule = std::vector<Instruction>;

/// A run of Program::stepNodes(), from the end of the segment before it up to `end`.
struct Segment {
    size_t end = 0;
    bool isRecomputed = false;
};

/// Computes what does not change between steps, and keeps only the part that steps read.
Schedule onceSchedule(const Program &program);
Schedule forwardSchedule(const Program &program);
Schedule gradientSchedule(const Program &program, const std::vector<Segment> &segments);

} // namespace blindspot
