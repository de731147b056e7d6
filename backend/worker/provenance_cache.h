#pragma once

#include "engine/device.h"
#include "protocol/job.h"

#include <filesystem>

namespace blindspot {

class LiveModule;

/// Says what a worker computes with.
class ProvenanceCache {
public:
    /// A model is hashed again only if its size or date has changed, which is also when it is loaded again.
    /// Throws BadInput if it is not the one that the job asks for.
    Provenance provenanceOf(const Job &job, const Device &device);
    Provenance provenanceOf(const LiveModule &model, const Device &device);

private:
    void noteMachine(const Device &device);

    std::tuple<std::string, std::filesystem::file_time_type, uintmax_t> hashed_;
    Provenance known_;
};

} // namespace blindspot
