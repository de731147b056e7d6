#pragma once

#include "protocol/job.h"
#include "scene/scene.h"

#include <map>

namespace blindspot {

/// For DataSet::sha256.
std::string sha256OfNames(const Catalogue &scene);

/// Tells a job's frames from others with the same names, by the bytes of their images and by their labels, points and
/// calibration. Paths and dates play no part, so a copy has the same. Of a large data set it reads an evenly spread
/// sample, which is the same for every shard.
class Fingerprint {
public:
    Fingerprint(const Scene &scene, DataSet frames);

    /// For DataSet::contentSha256.
    std::string sha256() const;
    /// Reads the sampled frame at or before this one again.
    bool stillHolds(const Scene &scene, int frame) const;

private:
    std::map<int, std::string> sha256ByFrame_;
};

/// The spec's data set or, for a job on one frame, the frames of its history. Null if it reads no other frame.
const DataSet *framesReadBy(const JobSpec &spec);

/// Of the frames that the spec reads, on this machine. Throws BadInput.
std::string contentSha256Of(const JobSpec &spec, const IndexProgress &progress = {});

/// With its DataSet::contentSha256. This reads files, so it is not for the GUI thread. Throws BadInput.
Job withFingerprint(Job job);

} // namespace blindspot
