#pragma once

#include "graph/graph.h"

namespace blindspot {

/// When a run of calls is cut up.
struct TileSizes {
    int64_t largeBytes = 0; ///< It makes a value as large as this, and ends in a much smaller one.
    int64_t tileBytes = 0;  ///< About what that value's parts should take.
};

/// Repeats runs of calls that treat each place of an axis by itself, such as a head's queries, for chunks of that axis.
void cutIntoChunks(Graph &graph, TileSizes sizes);

/// Repeats runs of convolutions and pools for bands of rows, each with the halo that it needs.
/// Returns whether it found any.
bool cutIntoTiles(Graph &graph, TileSizes sizes);

/// Of the maps that convolutions make.
int64_t largestMapBytes(const Graph &graph);

} // namespace blindspot
