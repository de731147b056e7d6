#pragma once

#include "jobs/run/run.h"

#include <filesystem>

// The JSON that stands beside a stored spec: the run's label, and where its model and scene lie from the project.
namespace blindspot {

std::string aboutText(const Run &run, const std::filesystem::path &project);

/// Sets the label, and points the spec at where its files are now, if they have moved with the project.
/// Throws MalformedMessage.
void applyAbout(const std::string &about, const std::filesystem::path &project, Run &run);

} // namespace blindspot
