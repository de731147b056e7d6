#pragma once

#include "jobs/wording/figure_table.h"

namespace blindspot {

/// One frame of a run on a data set, at one eps.
struct FrameDamage {
    int step = 0; ///< Its place among the run's.
    int frame = 0;
    std::string name;
    double before = 0; ///< These two are of the ranking's figure.
    double after = 0;
    double damage = 0; ///< By how much that has got worse. Not a number if the frame lacks it.
};

struct FrameRanking {
    const Figure *figure = nullptr;  ///< Null if no frame has been scored.
    std::vector<FrameDamage> frames; ///< The worst first.
};

/// By the figure that sums up the run, at that point of its curve or else at the last.
FrameRanking rankFrames(const Run &run, std::optional<size_t> point = {});
FigureTable worstFrameTable(const FrameRanking &ranking, size_t most);

} // namespace blindspot
