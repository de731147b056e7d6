#pragma once

#include "protocol/job.h"

// What passes between a worker and its parent besides events. None of it is ever stored.
namespace blindspot {

/// Asks for one tensor of the job's checkpoint. They come one at a time, so that they add little to the worker's peak.
struct FetchTensor {
    std::string name;
    std::string camera;
};

struct FetchedTensor {
    RealArray values;
};

/// Asks for a frame of the job's scene. A server asks for the job's own by OwnFrame.
struct FetchFrame {
    static constexpr int OwnFrame = -1;
    int frame = 0;
    std::optional<int> transfer; ///< As the card of that one of JobSpec::transfers reads it.
};

struct FetchedFrame {
    Frame frame;
    std::string problem;      ///< A sentence, if it cannot be read.
    bool isSceneLost = false; ///< Nor can any other, so the job must stop rather than skip them all.
};

/// A worker that shares a sweep asks for more of it.
struct Claim {};

/// Steps of one frame, or none if the sweep has no more.
struct Claimed {
    int firstStep = 0;
    int endStep = 0;
};

/// Each end of a link tells the other that it is still there.
struct Heartbeat {};

struct Cancel {};

struct Pause {
    bool isPaused = true;
};

/// What a worker is sent. All but a Job apply to the job that is running, if there is one.
using Request = std::variant<Job, Cancel, Pause, Heartbeat, FetchedTensor, FetchedFrame, Claimed>;
/// What a worker asks of its parent.
using Query = std::variant<FetchTensor, FetchFrame, Claim, Heartbeat>;
using WorkerMessage = std::variant<Event, Query>;

} // namespace blindspot
