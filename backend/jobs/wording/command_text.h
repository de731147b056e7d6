#pragma once

#include "core/text.h"
#include "jobs/run/run.h"

namespace blindspot {

/// As one word of a POSIX shell, whatever it holds.
std::string shellWord(const std::string &text);

struct CommandText {
    std::vector<std::string> parts; ///< The command, then each option with its value.
    std::string caveat;             ///< Where the command does not repeat the run exactly, a sentence that says how.

    std::string line() const { return joined(parts, " "); }
};

/// The command that makes the run again. Masks are too large to spell out, so it takes those from run `id` of
/// `project`.
CommandText commandFor(const Run &run, const std::string &project, RunId id);

} // namespace blindspot
