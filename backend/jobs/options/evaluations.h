#pragma once

#include "protocol/job.h"

// Jobs of corruptions, of the worst case and of transfer. Each function throws BadInput if what was typed makes no
// sense, or does not suit the model.

namespace blindspot {

/// For a job's preset and corruptions.
void requireSuitable(const Job &job);

/// Each text is a list with commas, or "all", which leaves out those that do not suit the frame.
std::vector<CorruptionLevel> parseCorruptions(const std::string &kinds, const std::string &severities,
                                              const Frame &frame);

/// A model with history remembers the corrupted frames, as in RoboBEV.
Job corruptionSweep(Job job, DataSet frames, std::vector<CorruptionLevel> levels);

/// Its result is scored on these models too, and its `partners` are attacked together with its own.
/// This reads files, so it is not for the GUI thread.
Job withTransfers(Job job, const std::vector<std::string> &models, const std::vector<std::string> &partners = {});

/// What the user has said of one point of a run's curve. Each may be empty.
struct PointChoice {
    std::string eps;
    std::string corruption;
    std::string severity;
};

/// The last that fits.
size_t choosePoint(const JobSpec &spec, const PointChoice &choice);

} // namespace blindspot
