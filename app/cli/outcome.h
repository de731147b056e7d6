#pragma once

#include "cli/arguments.h"
#include "core/json.h"
#include "jobs/run/run.h"

// How a command ends: what it prints, and its exit status.
namespace blindspot {

using Json = nlohmann::ordered_json;

/// Prints the run's error, and with --json its figures and `more`. `summary` is for people, and is printed only if
/// there is a result. Returns the exit status.
int reportRun(const Arguments &arguments, const Run &run, const std::string &summary,
              const Json &more = Json::object());

/// For a command that did not get going.
inline int reportFailure(const Arguments &arguments, const Ended &ended) {
    return reportRun(arguments, {.ended = ended}, "");
}

/// For a command that makes no run.
inline int reportSuccess(const Arguments &arguments, const std::string &summary, const Json &more) {
    return reportRun(arguments, {.ended = Ended{Outcome::Finished}}, summary, more);
}

/// What an attack or a gradient has done and cost, a sentence a line.
std::string summaryOf(const Run &run);

void printJson(const Json &object);

} // namespace blindspot
