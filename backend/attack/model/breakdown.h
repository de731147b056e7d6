#pragma once

#include "engine/engine.h"
#include "protocol/events.h"

#include <map>

namespace blindspot {

/// What plain autograd would hold for the gradient of all pixels. Working it out allocates nothing.
struct PlainAutograd {
    /// `graph` is as loadModel() returns it.
    explicit PlainAutograd(const Graph &graph);

    std::map<std::string, int64_t> keptByModule;
    int64_t stepBytes = 0;
};

/// In the order in which they run, with submodules joined until the list is short enough to read.
std::vector<ModuleMemory> memoryByModule(const PlainAutograd &plain, const Engine &engine);

} // namespace blindspot
