#pragma once

#include "core/card.h"
#include "core/frame.h"
#include "core/selection.h"
#include "protocol/events.h"

#include <optional>
#include <variant>

namespace blindspot {

/// Overlay applies a stored perturbation, and searches for nothing.
enum class Method : uint8_t { Pgd, Fgsm, Mifgsm, Apgd, Overlay };

enum class Norm : uint8_t { Linf, L2 };

/// Amounts are in pixel space, where black is 0 and white is 1.
struct AttackSettings {
    double eps = 8.0 / 255;
    double stepSize = 2.0 / 255;
    int steps = 10;
    int restarts = 1;
    bool randomStart = true;
    int64_t seed = 0;
    Method method = Method::Pgd;
    Norm norm = Norm::Linf;
    double momentum = 1;
    bool isPatch = false; ///< Its eps is 1, and its random start is any colour.
    bool stopsEarly = false;
    std::string overlay; ///< The file that Job::given came from.

    /// How many tensors of the pixels' size the method remembers between steps.
    int memoryCopies() const { return method == Method::Apgd ? 3 : (method == Method::Mifgsm ? 1 : 0); }
    /// The same attack at another eps. The step size keeps its ratio to it.
    AttackSettings withEps(double other) const {
        AttackSettings scaled = *this;
        scaled.eps = other;
        scaled.stepSize = eps > 0 && other != eps ? stepSize * (other / eps) : stepSize;
        scaled.stepSize = norm == Norm::Linf ? std::min(scaled.stepSize, 1.0) : scaled.stepSize;
        return scaled;
    }
};

enum class LossKind : uint8_t { CrossEntropy, Margin, Dlr, SegPgd, CosPgd, Lovasz, Hardest, Feature };

/// Whose classes the loss leads away from. Auto is the truth where there are labels and the loss can take them.
enum class Reference : uint8_t { Auto, Clean, Truth };

struct LossSettings {
    LossKind kind = LossKind::CrossEntropy;
    Reference against = Reference::Auto;
    std::optional<int> target;
    std::optional<int> vanishing;
    double hardestShare = 0.1;
    int passes = 1; ///< Of a randomised model, over which the loss and its gradient are averaged.

    bool operator==(const LossSettings &) const = default;
    /// Whether each row of the output adds its own part.
    bool isSumOverRows() const { return kind != LossKind::Lovasz && kind != LossKind::Hardest; }
};

/// The frames that a job goes through, and what it needs to know only then.
struct DataSet {
    int first = 0;
    int count = 1;
    int stride = 1;
    std::vector<double> epsList; ///< A sweep's.
    int heldOut = 0;             ///< The frames on which a universal perturbation is scored and not trained.
    int batch = 1;               ///< Frames in each of its steps.
    bool isOfWeights = false;    ///< A mean gradient's.
    std::string vector;          ///< For a Hessian-vector product, the file that Job::given came from.
    bool isInClassOrder = false; ///< Then the frames that are held out are evenly spread, and otherwise the last.
    std::string sha256;          ///< Of the names of all the scene's frames, since these go by their numbers.
    std::string contentSha256;   ///< Tells other pixels or labels under those names. Format 2 has none.
    std::vector<int> listed;     ///< The frames, if they are not evenly spaced. Then `stride` is the slice's.

    int shard = 0;
    int shardCount = 0; ///< Unless it is 0, a sweep takes every n-th of the frames, from the place `shard`.

    /// How many frames the job takes.
    int size() const { return shardCount == 0 ? count : count / shardCount + (shard < count % shardCount ? 1 : 0); }
    int frameAt(int place) const {
        const int ofAll = place * std::max(shardCount, 1) + shard;
        return listed.empty() ? first + ofAll * stride : listed.at(static_cast<size_t>(ofAll));
    }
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

/// With a data set, a Gradient is the mean over its frames, and an Attack is universal. A Sweep attacks each frame.
enum class Task : uint8_t { Predict, Plan, Gradient, Attack, Sweep, Check };

enum class Precision : uint8_t { Float32, Bfloat16, Tf32 };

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
    /// Of several, with commas, a sweep takes all and any other job the first that is free. A worker is given one.
    std::string device = "cpu";
    Precision precision = Precision::Float32;
    std::optional<int64_t> budgetBytes;
    LossSettings loss;
    std::optional<DataSet> dataSet; ///< `frame` is then the one that is shown.
    std::string host;               ///< The name of the server that has the model and the scene, if one has.
    std::string split;              ///< nuScenes' name for the part that its frames are from, if they are of nuScenes.
    bool isHostChosen = false;      ///< By the user. It is never stored, so no project leads to a connection.

    int stepCount() const {
        if (!continuations.empty())
            return continuations.back().firstStep + continuations.back().steps;
        if (dataSet && task == Task::Sweep)
            return dataSet->size() * static_cast<int>(dataSet->epsList.size());
        if (dataSet)
            return task == Task::Attack ? attack.steps + dataSet->heldOut : dataSet->count;
        return task == Task::Attack ? attack.steps * attack.restarts : (task == Task::Gradient ? repeat : 0);
    }
    bool hasInputsOf(const JobSpec &other) const { return hasFilesOf(other) && frame == other.frame; }
    bool hasFilesOf(const JobSpec &other) const {
        return model == other.model && scene == other.scene && host == other.host;
    }
    /// How many of an attack's steps come before any continuation.
    int ownStepCount() const { return continuations.empty() ? stepCount() : continuations.front().firstStep; }
};

/// What an attack is run for.
enum class Purpose : uint8_t {
    Keep,    ///< It reports checkpoints as it goes, and when it is cancelled.
    Verify,  ///< It reports none.
    Rebuild, ///< It reports its last step's gradient in full, and a checkpoint after it.
    Score,   ///< It is one frame of a sweep, and only its figures are wanted.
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
    std::string modelSha256;       ///< If there is one, a model file with another is refused.
    std::vector<NamedArray> given; ///< An overlay, or the vector of a Hessian-vector product.
    bool claimsFrames = false;     ///< It shares a sweep with other workers, and asks which steps are its own.
    int workerCount = 1;           ///< How many may be at work on the machine at once, and so share its memory.
    /// On its way to a server, this stands for the frame. It is fetched only if the server's own is another.
    std::string frameSha256;

    int64_t selectedViewCount() const {
        return std::ranges::count_if(frame.cameras,
                                     [this](const std::string &of) { return spec.selection.touches(of); });
    }
};

/// Heartbeat tells a server that the link is still there.
enum class Control : uint8_t { Cancel, Pause, Resume, Heartbeat };

/// The answer to a Fetch.
struct Part {
    Array<uint8_t> bytes;
};

/// The answer to a FetchFrame.
struct FetchedFrame {
    Frame frame;
    std::string problem;      ///< A sentence, if it cannot be read.
    bool isSceneLost = false; ///< Nor can any other, so the job must stop rather than pass over them all.
};

/// The answer to a Claim: steps of one frame, or none if the sweep has no more.
struct Claimed {
    int firstStep = 0;
    int endStep = 0;
};

/// What a worker is sent. All but a Job apply to the job that is running, if there is one.
using Request = std::variant<Job, Control, Part, FetchedFrame, Claimed>;

} // namespace blindspot
