#pragma once

#include "core/corruptions.h"
#include "protocol/events.h"

namespace blindspot {

/// The frames that a job goes through.
struct DataSet {
    int first = 0;
    int count = 1;
    int stride = 1;
    bool isInClassOrder = false; ///< Then the frames that are held out are evenly spread, and otherwise the last.
    std::string sha256;          ///< Of the names of all the scene's frames, since these go by their numbers.
    std::string contentSha256;   ///< Tells other pixels or labels under those names. Not checked if empty.
    std::vector<int> listed;     ///< The frames, if they are not evenly spaced. Then `stride` is the slice's.

    int shard = 0;
    int shardCount = 0; ///< Unless it is 0, a sweep takes every n-th piece, from the one at `shard`.
    /// For a model with history, how many of the frames each scene has. A piece is then a scene, and otherwise a frame.
    std::vector<int> sceneSizes;
    bool isOfScenes = false; ///< Its frames are named SCENE/TOKEN, and those of one scene are much alike.

    /// Places among the job's frames.
    struct Piece {
        int first = 0;
        int end = 0;
        int firstOfAll = 0; ///< The place of its first among all shards' frames.
    };

    /// How many frames the job takes.
    int size() const;
    Piece pieceAt(int place) const;
    int placeAmongAll(int place) const;
    int frameAt(int place) const;
};

/// What the frames of a sweep remember of those before.
enum class History : uint8_t { Clean, Attacked };

/// One struct for each kind of job. `Command` is its name on the command line and in exports. A kind that has `frames`
/// goes through a data set. stepCount() is given the attack's settings.
namespace task {

struct Stepless {
    static int stepCount(int /*steps*/, int /*restarts*/) { return 0; }
};

struct Predict : Stepless {
    static constexpr std::string_view Command = "predict";
};

struct Plan : Stepless {
    static constexpr std::string_view Command = "plan";
};

struct Check : Stepless {
    static constexpr std::string_view Command = "check";
};

struct ListOutputs : Stepless {
    static constexpr std::string_view Command = "outputs";
};

struct Gradient {
    static constexpr std::string_view Command = "gradient";
    int repeat = 1;

    int stepCount(int /*steps*/, int /*restarts*/) const { return repeat; }
};

struct Attack {
    static constexpr std::string_view Command = "attack";
    std::vector<Continuation> continuations;

    int stepCount(int steps, int restarts) const {
        return continuations.empty() ? steps * restarts : continuations.back().firstStep + continuations.back().steps;
    }
};

/// Attacks each frame at each eps, and counts that as a step.
struct Sweep {
    static constexpr std::string_view Command = "sweep";
    DataSet frames;
    std::vector<double> epsList;
    History history = History::Clean;
    int attackedFrames = 0; ///< Unless it is 0, the attack stops after this many frames of each scene.
    std::vector<CorruptionLevel> corruptions; ///< If it corrupts the frames, one for each of `epsList`, which are 1.

    int stepCount(int /*steps*/, int /*restarts*/) const { return frames.size() * static_cast<int>(epsList.size()); }
};

/// Trains one perturbation, or JobSpec::patch, for all frames, and then takes a step to score each frame that was held
/// out.
struct Universal {
    static constexpr std::string_view Command = "universal";
    DataSet frames;
    int heldOut = 0;
    int batch = 1; ///< Frames in each training step.

    /// A patch on one frame is scored on that frame, under another draw.
    bool holdsFramesOut() const { return heldOut < frames.count; }

    int stepCount(int steps, int /*restarts*/) const { return steps + heldOut; }
};

struct MeanGradient {
    static constexpr std::string_view Command = "mean-gradient";
    DataSet frames;
    bool isOfWeights = false;
    std::string vector; ///< For a Hessian-vector product, the file that Job::given came from.

    int stepCount(int /*steps*/, int /*restarts*/) const { return frames.count; }
};

} // namespace task

using Task = std::variant<task::Predict, task::Plan, task::Check, task::Gradient, task::Attack, task::Sweep,
                          task::Universal, task::MeanGradient, task::ListOutputs>;

inline std::string commandOf(const Task &task) {
    return std::visit([](const auto &kind) { return std::string(kind.Command); }, task);
}

/// Null for a task on one frame.
template <class MaybeConstTask> auto *framesOf(MaybeConstTask &task) {
    using Frames = std::conditional_t<std::is_const_v<MaybeConstTask>, const DataSet *, DataSet *>;
    return std::visit(
        [](auto &kind) -> Frames {
            if constexpr (requires { kind.frames; })
                return &kind.frames;
            else
                return nullptr;
        },
        task);
}

} // namespace blindspot
