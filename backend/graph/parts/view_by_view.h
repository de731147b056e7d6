#pragma once

#include "graph/graph.h"

// For a graph whose views have been split, and then join and part again, as in the layers of a BEV encoder.
namespace blindspot {

/// Repeats for each view the calls that make a value only to have it cut into the views' parts.
/// Returns whether there were any.
bool computePartsApart(Graph &graph);

/// Orders the calls so that all of a view's from one join to the next come together, as late as they can.
void orderByView(Graph &graph);

} // namespace blindspot
