#pragma once

#include "core/card.h"
#include "core/frame.h"
#include "core/selection.h"
#include "protocol/events.h"

#include <optional>
#include <variant>

namespace blindspot {

/// L-infinity PGD. Amounts are in pixel space, where black is 0 and white is 1.
struct AttackSettings {
    double eps = 8.0 / 255;
    double stepSize = 2.0 / 255;
    int steps = 10;
    int restarts = 1; ///< The start that ends with the highest loss is kept.
    bool randomStart = true;
    int64_t seed = 0;
};

/// The part of the output that the loss is taken over. Edges are shares of a map's width and height, and a cell, or a
/// box of the clean prediction, counts if its centre lies within them.
struct Aim {
    int map = 0; ///< Along the output's first axis.
    double left = 0;
    double top = 0;
    double right = 1;
    double bottom = 1;

    bool operator==(const Aim &) const = default;
};

enum class Task : uint8_t { Predict, Plan, Gradient, Attack };

enum class Precision : uint8_t { Float32, Bfloat16 };

/// Everything that decides a job's result, apart from the pixels and the model's bytes.
struct JobSpec {
    Task task = Task::Predict;
    std::string model;
    std::string scene;
    int frame = 0;
    Card card;
    Selection selection;
    std::optional<Aim> aim;
    AttackSettings attack;
    std::vector<Continuation> continuations;
    int repeat = 1; ///< How many times a gradient is taken.
    std::string device = "cpu";
    Precision precision = Precision::Float32;
    std::optional<int64_t> budgetBytes;

    int stepCount() const {
        if (!continuations.empty())
            return continuations.back().firstStep + continuations.back().steps;
        return task == Task::Attack ? attack.steps * attack.restarts : (task == Task::Gradient ? repeat : 0);
    }
    bool hasInputsOf(const JobSpec &other) const {
        return model == other.model && scene == other.scene && frame == other.frame;
    }
    /// How many of an attack's steps come before any continuation.
    int ownStepCount() const { return continuations.empty() ? stepCount() : continuations.front().firstStep; }
};

/// What an attack is run for.
enum class Purpose : uint8_t {
    Keep,    ///< It reports checkpoints as it goes, and when it is cancelled.
    Verify,  ///< It reports none.
    Rebuild, ///< It reports its last step's gradient in full, and a checkpoint after it.
};

struct Job {
    JobSpec spec;
    Frame frame; ///< On its way to a worker, empty if it is that of the job before.
    /// The worker holds on to what later jobs could use, and reports a Breakdown with every plan.
    bool isOneOfMany = false;
    Purpose purpose = Purpose::Keep;
    /// Where an attack goes on from. On its way to a worker it has no parts; those are fetched.
    std::optional<Checkpoint> start;
    /// A stored perturbation, to be scored at the end. Its parts are fetched too, so it does not go with `start`.
    std::optional<Checkpoint> audited;
    std::string modelSha256; ///< If there is one, a model file with another is refused.
};

enum class Control : uint8_t { Cancel, Pause, Resume };

/// The answer to a Fetch.
struct Part {
    Array<uint8_t> bytes;
};

/// What a worker is sent. All but a Job apply to the job that is running, if there is one.
using Request = std::variant<Job, Control, Part>;

} // namespace blindspot
