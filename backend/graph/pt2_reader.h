#pragma once

#include "graph/graph.h"

#include <filesystem>
#include <stdexcept>

namespace blindspot {

/// The graph of a torch.export archive, as exported: its one tensor input to its first output, with the weights on
/// the CPU. Throws BadInput if the file is damaged, of another kind, or uses what cannot be run.
Graph readPt2(const std::filesystem::path &path);

} // namespace blindspot
