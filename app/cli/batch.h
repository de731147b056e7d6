#pragma once

#include "cli/arguments.h"
#include "project/project.h"

namespace blindspot {

/// The stored runs that a command is about. One that cannot be read or computed is named, and holds up no other.
class Batch {
public:
    Batch(const Project &project, const Arguments &arguments, const std::function<bool(const Run &)> &isWanted);

    /// Calls `work` with each run, whole and set up for this machine, until the user interrupts.
    void forEach(const std::function<Ended(RunId, Run &)> &work);
    const Run &outline(RunId id) const { return outlines_.at(id); }

    std::vector<RunId> wanted;
    Ended ended{Outcome::Finished}; ///< With a line for each run that went wrong.

private:
    void note(RunId id, const Ended &one);
    std::string problemWith(const std::string &path, RunId id);
    std::string modelOf(RunId id);
    Run load(RunId id);

    const Project &project_;
    const Arguments &arguments_;
    std::map<RunId, Run> outlines_;
    std::map<std::pair<std::string, std::string>, std::string> problems_; ///< By path and SHA-256.
};

} // namespace blindspot
