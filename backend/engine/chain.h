#pragma once

#include "engine/schedule.h"

namespace blindspot {

/// What dropping or cutting at each position of Program::stepNodes() would cost.
class Chain {
public:
    explicit Chain(const Program &program);

    size_t size() const { return keptBefore_.size() - 1; }
    int64_t keptBytes(size_t begin, size_t end) const { return keptBefore_[end] - keptBefore_[begin]; }
    double seconds(size_t begin, size_t end) const { return secondsBefore_[end] - secondsBefore_[begin]; }

    /// Segments that each keep at most `cap`, cut where the least memory passes from one to a later one. All are
    /// recomputed but the last, which would save nothing.
    const std::vector<Segment> &cut(size_t first, size_t last, int64_t cap);

private:
    struct Crossing {
        size_t lastRead;
        int64_t bytes;
    };

    std::vector<int64_t> keptBefore_;
    std::vector<double> secondsBefore_;
    std::vector<std::vector<Crossing>> crossing_;
    std::map<std::tuple<size_t, size_t, int64_t>, std::vector<Segment>> cuts_;
};

} // namespace blindspot
