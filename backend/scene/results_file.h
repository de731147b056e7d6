#pragma once

#include "core/world_box.h"

#include <filesystem>
#include <functional>
#include <span>
#include <string>

// The results file of nuScenes' detection benchmark: {"meta": {...}, "results": {"sample token": [box, ...], ...}}.
namespace blindspot {

constexpr size_t MostBoxesOfSample = 500;

/// Streams the samples in the file's order, and holds one at a time. Throws BadInput, naming the sample and the box.
void readResults(const std::filesystem::path &path,
                 const std::function<void(const std::string &token, std::span<const WorldBox>)> &onSample);

/// A file is its start, its samples with commas between them, and its end.
std::string resultsStart(bool usesLidar);
std::string resultsOfSample(const std::string &token, std::span<const WorldBox> boxes);
constexpr std::string_view ResultsEnd = "\n}}\n";

} // namespace blindspot
