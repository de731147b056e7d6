#pragma once

#include "core/card.h"
#include "core/frame.h"
#include "core/patch.h"
#include "protocol/methods.h"
#include "protocol/objects.h"
#include "protocol/tasks.h"

#include <optional>
#include <variant>

namespace blindspot {

enum class Norm : uint8_t { Linf, L2 };

/// How much work the worst case takes. BlackBox is Square alone.
enum class Preset : uint8_t { Standard, Quick, BlackBox };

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
    Preset preset = Preset::Standard;
    Corruption corruption = Corruption::None; ///< With one, the method is Corruption and eps is 1.
    Severity severity = Severity::Moderate;

    bool isWorstCase() const { return method == Method::WorstCase; }
    bool isCorruption() const { return method == Method::Corruption; }

    /// The same attack at another eps. The step size keeps its ratio to eps.
    AttackSettings withEps(double other) const {
        AttackSettings scaled = *this;
        scaled.eps = other;
        scaled.stepSize = eps > 0 && other != eps ? stepSize * (other / eps) : stepSize;
        scaled.stepSize = norm == Norm::Linf ? std::min(scaled.stepSize, 1.0) : scaled.stepSize;
        return scaled;
    }
};

enum class LossKind : uint8_t {
    CrossEntropy,
    Margin,
    Dlr,
    SegPgd,
    CosPgd,
    Lovasz,
    Hardest,
    Feature,
    Bce,
    MaskedCe,
    JensenShannon,
    Spherical,
    Detection, ///< This and those after it are for detectors.
    BoxClass,
    BoxPlace,
    Vanish,
    Invent
};

/// What the loss box-place can move.
constexpr auto BoxParts = std::to_array<std::string_view>({"centre", "size", "angle", "velocity"});

/// Which way values are led. With none, any way will do.
enum class Push : uint8_t { None, Farther, Nearer, Left, Right };

struct HeadWeight {
    std::string head;
    double weight = 1;

    bool operator==(const HeadWeight &) const = default;
};

/// Whose classes the loss leads away from. Auto is the truth where there are labels and the loss can take them.
enum class Reference : uint8_t { Auto, Clean, Truth };

struct LossSettings {
    LossKind kind = LossKind::CrossEntropy;
    Reference against = Reference::Auto;
    std::optional<int> target;
    std::optional<int> vanishing;
    double hardestShare = 0.1;
    int passes = 1; ///< Of a randomised model, over which the loss and its gradient are averaged.

    Push push = Push::None;
    /// The heads to attack, or none for the card's choice. The other settings, and the aim, are those of the first.
    std::vector<HeadWeight> heads;

    /// A detector's loss is limited to these, unless they are empty. Objects go by Box3d::number.
    std::vector<int> classes;
    std::vector<int> objects;
    std::vector<int> boxParts; ///< Among BoxParts.
    bool isStraightThrough = false;
    /// For APGD-T, and never stored. Unless it is 0, each cell's target is its n-th likeliest wrong class when clean.
    int targetRank = 0;

    bool operator==(const LossSettings &) const = default;
    bool isOfBoxes() const { return kind >= LossKind::Detection; }
    bool namesClasses() const { return target || vanishing || against == Reference::Truth; }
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

/// Makes an attack the search for the least that fools. Its run is then the attack that the search has settled on.
struct Search {
    /// A ladder tries rising values of eps, to see at which each object falls.
    enum class Axis : uint8_t { Eps, Pixels, Ladder };

    Axis axis = Axis::Eps;
    double eps = 0; ///< These three are the most that it may take.
    double stepSize = 0;
    Selection selection;
};

enum class Precision : uint8_t { Float32, Bfloat16, Tf32 };

/// Another model that a job's result is scored on. It reads the scene by its own card.
struct Transfer {
    std::string model;
    std::string sha256;
    Card card;
    DataSet frames; ///< The job's, unsharded, with the fingerprint that this card gives them.
    std::optional<DataSet> earlierFrames;
    bool isAttacked = false; ///< The attack raises the mean of its loss and the job's own model's.
};

/// Everything that decides a job's result, apart from the pixels and the model's bytes.
struct JobSpec {
    Task task;
    std::string model;
    std::string scene;
    int frame = 0; ///< On a data set, the one that is shown.
    Card card;
    Selection selection;
    std::optional<Aim> aim;
    AttackSettings attack; ///< Every task takes its seed, and a Plan is for this attack.
    /// Of several, with commas, a sweep takes all and any other job the first that is free. A worker is given one.
    std::string device = "cpu";
    Precision precision = Precision::Float32;
    std::optional<int64_t> budgetBytes;
    LossSettings loss;
    std::string host;          ///< The name of the server that has the model and the scene, if one has.
    std::string split;         ///< nuScenes' name for the part that its frames are from, if they are of nuScenes.
    bool isHostChosen = false; ///< By the user. It is never stored, so no project leads to a connection.
    /// The interpreter of its live models, once the user has given them all. It is never stored, so no project runs
    /// code.
    std::string python;
    /// For a model with history: the frames of its scene before `frame`, if there are any.
    std::optional<DataSet> earlierFrames;
    std::optional<ChosenObject> object; ///< Of the lead head. It decides what counts as fooled.
    std::optional<Search> search;
    std::vector<Transfer> transfers;
    std::optional<PatchSpec> patch; ///< What a Universal task trains, or an overlay lays in place of adding.

    template <class... Kinds> bool is() const { return (std::holds_alternative<Kinds>(task) || ...); }
    /// These are null for a task of another kind.
    template <class Kind> const Kind *as() const { return std::get_if<Kind>(&task); }
    const DataSet *dataSet() const { return framesOf(task); }
    /// The next two are empty for any task but an Attack and a Sweep.
    std::span<const Continuation> continuations() const {
        return is<task::Attack>() ? as<task::Attack>()->continuations : std::span<const Continuation>();
    }
    std::span<const double> epsList() const {
        return is<task::Sweep>() ? as<task::Sweep>()->epsList : std::span<const double>();
    }

    /// A sweep's curve has a point for each eps or corruption, and any other job's figures are one point.
    size_t pointCount() const { return std::max<size_t>(epsList().size(), 1); }
    size_t pointOf(const Step &step) const { return static_cast<size_t>(step.index) % pointCount(); }
    /// As if it had only that point.
    JobSpec atPoint(size_t point) const;
    /// The sweep that lays an overlay on every frame of that model.
    JobSpec ofTransfer(size_t transfer) const;
    /// The attack on its frame that lays a given texture.
    JobSpec layingPatch() const;
    /// The first of its own and its transfers' that is live and has not been given. Otherwise empty.
    std::string ungivenModel() const;
    bool trainsPatch() const { return patch && is<task::Universal>(); }
    bool holdsFramesOut() const { return is<task::Universal>() && as<task::Universal>()->holdsFramesOut(); }
    bool isStraightThrough() const { return loss.isStraightThrough || attack.isWorstCase(); }

    /// Never empty. A model's only head has no name here.
    std::vector<HeadWeight> attackedHeads() const;
    /// The first that is attacked. A prediction's own figures are of this head.
    const OutputCard &leadHead() const { return card.head(attackedHeads().front().head); }
    /// As if the model had only that head.
    JobSpec ofHead(const std::string &name) const;
    /// With the eps and the selection that its search began with, if it has one.
    JobSpec atSearchLimit() const;

    bool isGradient() const { return is<task::Gradient, task::MeanGradient>(); }
    bool searches(Search::Axis axis) const { return search && search->axis == axis; }
    bool isLadder() const { return searches(Search::Axis::Ladder); }
    bool isOnDataSet() const { return dataSet() != nullptr; }
    bool isOfWeights() const { return is<task::MeanGradient>() && as<task::MeanGradient>()->isOfWeights; }
    int stepCount() const {
        return std::visit([this](const auto &kind) { return kind.stepCount(attack.steps, attack.restarts); }, task);
    }
    bool hasInputsOf(const JobSpec &other) const { return hasFilesOf(other) && frame == other.frame; }
    bool hasFilesOf(const JobSpec &other) const {
        return model == other.model && scene == other.scene && host == other.host;
    }
    /// How many of an attack's steps come before any continuation.
    int ownStepCount() const { return continuations().empty() ? stepCount() : continuations().front().firstStep; }
};

/// What an attack is run for.
enum class Purpose : uint8_t {
    Keep,    ///< It reports checkpoints as it goes, and when it is cancelled.
    Verify,  ///< It reports none.
    Rebuild, ///< It reports its last step's gradient in full, and a checkpoint after it.
    Score,   ///< It is one frame of a sweep, and only its figures are wanted.
    Trace,   ///< It is not run. Only the activations of its stored perturbation are wanted.
};

struct Job {
    JobSpec spec;
    Frame frame; ///< On its way to a worker, empty if it is that of the job before.
    /// The worker holds on to what later jobs could use, and reports a Breakdown with every plan.
    bool isOneOfMany = false;
    Purpose purpose = Purpose::Keep;
    /// Where an attack goes on from. On its way to a worker its tensors have no values; those are fetched.
    std::optional<Checkpoint> start;
    /// A stored perturbation, to be scored at the end. Its values are fetched too, so it does not go with `start`.
    std::optional<Checkpoint> audited;
    std::string modelSha256;       ///< If there is one, a model file with another is refused.
    std::vector<NamedArray> given; ///< An overlay, or the vector of a Hessian-vector product.
    bool claimsFrames = false;     ///< It shares a sweep with other workers, and asks which steps are its own.
    int workerCount = 1;           ///< How many may be at work on the machine at once, and so share its memory.
    /// On its way to a server, this stands for the frame. It is fetched only if the server's own is another.
    std::string frameSha256;
    bool isTiled = false;         ///< Whatever the budget, so that it rounds as the stored run did.
    std::optional<int> stepLimit; ///< On a data set: the job ends after this many, to verify a run that was cut short.

    bool sendsPreviews = false;
    std::vector<double> repeatedTrials; ///< To verify a search: the amounts to try again, before its attack.
    bool tracesActivations = false;     ///< Of the perturbation that is audited, at the end.

    int stepCount() const { return stepLimit.value_or(spec.stepCount()); }
    int64_t selectedViewCount() const {
        return std::ranges::count_if(frame.cameras,
                                     [this](const std::string &of) { return spec.selection.touches(of); });
    }
};

} // namespace blindspot
