#pragma once

#include "core/json.h"

namespace blindspot {

/// Turns the JSON of a run of format 1, 2 or 3 into that of format 4. Payloads are the same in all of them.
/// It throws nlohmann's exceptions for JSON that is damaged.
class RunUpgrade {
public:
    RunUpgrade(nlohmann::json spec, nlohmann::json frame);

    const nlohmann::json &spec() const { return spec_; }
    const nlohmann::json &frame() const { return frame_; }
    /// They must come in their order.
    nlohmann::json event(nlohmann::json stored);

private:
    int startOf(const nlohmann::json &stored, int steps) const;
    void upgradeContinuations(nlohmann::json &owner) const;
    void upgradeStep(nlohmann::json &step);
    void upgradeCheckpoint(nlohmann::json &checkpoint) const;
    std::vector<std::string> selectedCameras() const;

    nlohmann::json spec_;
    nlohmann::json frame_;
    std::vector<std::string> cameras_;
    uint64_t viewValues_ = 0;
    int steps_ = 0;
    double seconds_ = 0;
};

} // namespace blindspot
