#pragma once

#include "protocol/job.h"

// Turns the job for one frame into one for a data set. Each throws BadInput if what was typed makes no sense.
namespace blindspot {

constexpr int DefaultBatch = 4;
constexpr const char *DefaultHeldOut = "20%";

/// Rising, as from "1/255, 2/255".
std::vector<double> parseEpsList(const std::string &subject, const std::string &text, Norm norm);

/// Makes the frames those of the shard "I/N". Throws BadInput.
void applyShard(const std::string &text, DataSet &frames);

History parseHistory(const std::string &text);

/// With an empty list, at the job's own eps.
Job sweepJob(Job job, DataSet frames, std::vector<double> epsList);
/// For the job of a sweep. `attackedFrames` is 0 for an attack that never stops.
Job withHistory(Job sweep, History history, int attackedFrames);
/// `heldOut` is a number of frames, or a share such as "20%".
Job universalJob(Job job, DataSet frames, const std::string &heldOut, int batch);
/// This reads the vector, if there is one.
Job meanGradientJob(Job job, DataSet frames, bool isOfWeights, const std::string &vectorPath);

/// This reads the perturbation, and makes applying it the job's attack.
Job overlayJob(Job job, const std::string &path);

} // namespace blindspot
