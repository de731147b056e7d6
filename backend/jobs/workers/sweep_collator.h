#pragma once

#include "protocol/transport.h"

#include <map>

namespace blindspot {

/// Deals a sweep's frames, or with history its scenes, out to workers as each becomes free, and makes of their events
/// those that one worker would have sent. Steps are put in order and summed in order, so the figures do not depend on
/// who took which frame.
class SweepCollator {
public:
    SweepCollator(const Job &job, size_t laneCount);

    /// What each worker is to run, apart from its device.
    static Job laneJob(Job job);

    /// A worker that was restarted is given what it had not finished.
    Claimed claim(size_t lane);
    /// The last is an Ended once all lanes have ended.
    std::vector<Event> take(size_t lane, const Event &event);
    /// The workers have found different models under one path, and are to be stopped.
    bool hasTwoModels() const { return !twoModelsText_.empty(); }

private:
    struct Lane {
        Claimed unfinished;
        std::optional<Planned> plan;
        std::optional<Ended> ended;
    };

    void takeProvenance(const Provenance &made);
    void takePlan(Lane &lane, const Planned &plan);
    void passOnStepsInOrder();
    void warn(const Warning &warning);
    void finish();
    Ended outcome() const;

    JobSpec spec_;
    DataSet frames_;
    int stepCount_;
    int stepsPerFrame_;
    bool keepsCheckpoints_;
    std::string model_;
    std::string modelSha256_;
    std::string twoModelsText_;
    Checkpoint state_;
    double checkpointedAt_ = 0;
    double lastEndedAt_ = 0;
    int unclaimed_;
    std::vector<Lane> lanes_;
    std::map<int, Step> early_;
    std::vector<Warning> warned_;
    std::string firstProblem_;
    bool hasBegun_ = false; ///< Until all have a plan nothing is passed on, so a refused sweep leaves nothing behind.
    std::vector<Event> ready_;
};

} // namespace blindspot
