#pragma once

#include "core/head_proposal.h"
#include "core/phase.h"
#include "core/selection.h"
#include "protocol/scores.h"

#include <variant>

namespace blindspot {

/// A reduced picture of a quantity over all views, on one scale.
struct Heatmap {
    Array<uint8_t> levels; ///< [views, rows, columns]
    int cellPixels = 1;    ///< How many source pixels a cell spans each way.
    double top = 0;        ///< A level stands for top * (level / 255) ^ power.
    double power = 1;
};

/// Goes up when the same job would give other figures, which must then not be mixed or compared with earlier ones.
constexpr int CurrentRules = 1;

/// What a job was computed with, besides its spec.
struct Provenance {
    std::string modelSha256;
    int64_t modelBytes = 0;
    std::string blindspot;
    std::string build; ///< The SHA-256 of the worker's program.
    std::string torch;
    std::string device;
    std::string processor;
    int threads = 0;
    int rules = 0;            ///< CurrentRules, as it was then.
    std::string sourceSha256; ///< Of a live model's file. Its `modelSha256` covers its function and its weights too.

    bool operator==(const Provenance &) const = default;
};

struct Planned {
    std::string device;
    int64_t budgetBytes = 0;
    int64_t peakBytes = 0;
    double recomputedShare = 0; ///< Of the forward pass's work.
};

struct ModuleMemory {
    std::string name;
    int64_t plainBytes = 0; ///< What plain autograd would keep for the backward pass.
    int64_t keptBytes = 0;
    double recomputedShare = 0;

    bool operator==(const ModuleMemory &) const = default;
};

/// A call from which on the engine can no longer leave out what the selection does not reach.
struct Boundary {
    static constexpr const char *ViewsJoin = "views-join";
    static constexpr const char *ConeEnds = "cone-ends";   ///< The call mixes all cells, or is not known not to.
    static constexpr const char *ConeFills = "cone-fills"; ///< The cone covers most of its map.

    std::string kind;
    std::string call; ///< As in "aten::mean".
    std::string module;
    double workShare = 0;  ///< Of a step's, in that call and those that follow from it.
    int64_t keptBytes = 0; ///< What those keep for the backward pass.
};

/// The most that one of the worst case's attacks takes on one frame.
struct StageCost {
    std::string name;
    int gradients = 0;
    int queries = 0; ///< Forward passes.
};

/// Where the memory of a plan goes. The five parts after plainStepBytes add up to its peak.
struct Breakdown {
    std::vector<ModuleMemory> modules;
    int64_t plainStepBytes = 0;
    int64_t stepBytes = 0;
    int64_t cachedBytes = 0;
    int64_t weightBytes = 0;
    int64_t pixelBytes = 0;
    int64_t overheadBytes = 0;
    double stepSeconds = 0; ///< Only from a job whose task is Plan.
    std::vector<Boundary> boundaries;
    std::vector<Region> reach; ///< Where the cone lies when it ends.
    bool isByView = false;
    bool isNested = false;
    bool isTiled = false;
    bool hasOneWeightLayout = false;
    std::vector<StageCost> stages;

    /// For all pixels of the frame.
    int64_t plainPeakBytes() const { return plainStepBytes + weightBytes + pixelBytes + overheadBytes; }
};

/// How a reduced precision compares with float32, at the clean frame.
struct PrecisionCheck {
    double signAgreement = 0; ///< The share of float32's non-zero gradient values whose sign it finds too.
};

/// What a check found, besides its warnings.
struct Checked {
    /// How far finite differences are from the gradient, as a share of it. None if there was no gradient to compare.
    std::optional<double> finiteDifferenceError;
};

/// What a job that lists a model's outputs has found. Such a job is never stored.
struct FoundOutputs {
    std::vector<OutputInfo> outputs;
};

struct CleanPass {
    Prediction prediction;
};

/// One gradient and, in an attack, the update that it led to. Or one frame of a data set.
struct Step {
    int index = 0; ///< Counts on through restarts.
    double seconds = 0;
    Prediction prediction; ///< Where the gradient was taken: before the update.
    Heatmap gradient;
    Heatmap perturbation;               ///< After the update.
    std::vector<double> gradientByView; ///< The sum of the gradient's magnitudes in each view.
    double endedAt = 0;                 ///< On the clock of the memory samples.
    int finishedViews = 0;              ///< Those that were fooled already, and are left as they are.
    std::vector<std::string> cameras;   ///< The views of the heatmaps and of gradientByView.
    std::string stage;                  ///< Which of the worst case's attacks it is. The prediction is then after it.
    std::optional<FrameScore> scored;   ///< For a frame of a data set. The prediction is then that of its result.

    bool hasPictures() const { return !gradient.levels.empty(); }
    void dropPictures() {
        gradient.levels = perturbation.levels = {};
        prediction = prediction.withoutArrays();
    }
};

struct MemorySample {
    double seconds = 0;
    int64_t tensorBytes = 0;
    int64_t totalBytes = 0;    ///< The worker's resident memory, or all that it has on its GPU.
    int64_t reservedBytes = 0; ///< Tensors, and what the allocator keeps for reuse.
    int64_t deviceBytes = 0;   ///< All that is in use on a GPU, by any program.
    Phase phase = Phase::Other;
    int64_t contextBytes = 0; ///< What the worker has on a GPU outside its allocator: CUDA's context and code.
};

struct Warning {
    /// This one is about a result, and is deleted with it.
    static constexpr const char *NoBetterThanNoise = "no-better-than-noise";

    std::string code;
    std::string message;

    bool operator==(const Warning &) const = default;
};

/// What was assumed or done for the user, and needs no remedy.
struct Note {
    /// Another run has taken this one's place, so it is not resumed.
    static constexpr const char *Restarted = "restarted";
    /// The job's last bits are not those that a larger budget would give.
    static constexpr const char *Tiles = "tiles";

    std::string code;
    std::string message;

    bool operator==(const Note &) const = default;
};

/// Stands for the worst points of all starts, once the last of them has been scored.
constexpr int BestOfAllStarts = -2;

/// In a gradient's named arrays, that of the pixels, and what comes before the name of a Hessian-vector product.
constexpr const char *PixelsName = "pixels";
constexpr const char *ProductPrefix = "hvp.";

struct Result {
    Array<float> values;                  ///< The perturbation, or the pixels' gradient, as [views, 3, height, width].
    std::optional<Prediction> prediction; ///< Of the attacked pixels; a cancelled attack has none.
    int start = 0;                        ///< Which of an attack's starts it comes from, or BestOfAllStarts.
    float roundsUpFrom = 1;               ///< For an L2 ball; see Rounding.
    std::vector<CurvePoint> curve;        ///< A sweep's, or a universal perturbation's on the held-out frames.
    std::vector<NamedArray> arrays; ///< Weights' gradients, Hessian-vector products, or parameters other than `values`.
    std::vector<WeightGradient> weights;
    std::vector<std::string> cameras; ///< The views of `values`.
};

/// Random noise as large as the result.
struct NoisePass {
    Prediction prediction;
};

/// The arrays that a job was given. No worker sends this.
struct Given {
    std::vector<NamedArray> arrays;
};

/// The result as it is exported: rounded to 8 bits.
struct RoundedPass {
    Prediction prediction;
};

/// The score of the stored perturbation that a job was given.
struct AuditPass {
    Prediction prediction;
};

/// How badly a sample fares at one point. Of two, the greater is the worse.
struct Damage {
    bool isFooled = false;
    double wrongCells = 0; ///< Minus the cells that agree with the labels, if the loss is against them.
    double loss = 0;

    auto operator<=>(const Damage &) const = default;
};

/// One of the tensors that a job must remember to go on.
struct StateTensor {
    // The names that the attack's loop gives. Images are [height, width, 3].
    static constexpr const char *Parameters = "parameters";
    static constexpr const char *Worst = "worst";           ///< The parameters at each sample's worst point.
    static constexpr const char *Difference = "difference"; ///< A view of a Result, in place of all the others.

    std::string name;   ///< An attack's own begin with "attack.".
    std::string camera; ///< Empty unless it belongs to one view.
    RealArray values;
};

/// Everything that a job needs to go on from between two steps, bit for bit.
struct Checkpoint {
    int steps = 0;
    int start = 0;         ///< The random start that the parameters come from.
    bool hasBegun = false; ///< Whether a start or a continuation that begins here has been set up already.
    /// If an attack has none, a start begins here, and those before it do not count.
    std::vector<StateTensor> tensors;
    /// The attack's own, by name and sample.
    std::map<std::string, std::vector<double>, std::less<>> numbers;
    std::vector<int> finishedSamples; ///< Those that are fooled, and no longer attacked.
    std::vector<Damage> worst;        ///< By sample, at its worst point. Empty if that is yet to be scored.
    std::optional<Prediction> best;   ///< At the worst points, once a start has ended and if it is known.
    std::vector<CurvePoint> curve;    ///< Of a data set, so far.

    bool has(std::string_view name) const { return std::ranges::count(tensors, name, &StateTensor::name) > 0; }
    /// Empty if there is none.
    RealArray find(std::string_view name, std::string_view camera) const {
        const auto found = std::ranges::find_if(
            tensors, [&](const StateTensor &tensor) { return tensor.name == name && tensor.camera == camera; });
        return found != tensors.end() ? found->values : RealArray();
    }
    /// Whether the result of an attack that is cut short here is the sample's worst point, and not its latest. In the
    /// first start, a sample that is not yet fooled is left as far as it has got.
    bool prefersWorst(size_t sample) const {
        return start > 0 || (!worst.empty() && worst[std::min(sample, worst.size() - 1)].isFooled);
    }
    /// Keeps the tensors' names.
    void dropValues() {
        for (StateTensor &tensor : tensors)
            tensor.values = {};
    }
};

/// One selected view's gradient in the step that a job rebuilds.
struct ViewGradient {
    std::string camera;
    Array<float> values; ///< [3, height, width]
};

/// More steps of an attack, from the result that it had.
struct Continuation {
    int firstStep = 0;
    int steps = 0;
    int start = 0; ///< That of the result.
};

/// One whole attack of a search.
struct Trial {
    int index = 0;
    double amount = 0; ///< Eps, or a number of pixels.
    double share = 0;  ///< That number, of all the frame's pixels.
    bool isFooled = false;
    double seconds = 0;
    Prediction prediction; ///< Of its result.
};

/// The trial that a search has settled on: the least that fools, or if none does, the greatest. Its own events follow.
struct Found {
    int trial = 0;
    double eps = 0; ///< These three take the place of the spec's.
    double stepSize = 0;
    Selection selection;
    bool isFooled = false;
    bool foolsRounded = false; ///< Whether its 8-bit images fool too.
};

/// An attack's pixels as it goes, rounded to 8 bits, with what the model made of them. It is never stored.
struct Preview {
    std::vector<std::string> cameras;
    Array<uint8_t> pixels; ///< As Frame::pixels.
    Prediction prediction;
};

/// How far a module's outputs move: the L2 norm of their change over that of the clean ones, in all views.
struct ModuleChange {
    std::string name;
    double attack = 0;
    double noise = 0;
    /// The attack's, place by place, as [views, rows, columns] or one map from above. Empty if they are no map.
    Array<uint8_t> cells;
    int cellPixels = 1;
    double top = 0;
    bool isFromAbove = false;

    Heatmap heatmap() const { return {cells, cellPixels, top, 2}; }
};

/// What an attack's result does inside the model.
struct Activations {
    std::vector<ModuleChange> modules; ///< In the order in which they run, from "(pixels)" to "(output)".
    int leftOut = 0;                   ///< Modules for whose outputs the budget has no room.
    std::vector<std::string> cameras;
};

/// An attack's result on other models, in the order of JobSpec::transfers.
struct Transferred {
    std::vector<CurvePoint> scores;
};

/// A run that had ended goes on, and its result and end no longer hold. No worker sends this.
struct Reopened {
    std::vector<Continuation> continuations;
    std::optional<Prediction> firstFigures;
    std::string device = "cpu"; ///< These two take the place of the spec's.
    std::optional<int64_t> budgetBytes;
};

/// Interrupted is given to a stored run that has no end.
enum class Outcome : uint8_t { Finished, Cancelled, Failed, BadInput, OverBudget, Interrupted };

/// A failure that is not the job's doing, and that a new worker may get past.
enum class TransientFault : uint8_t { None, DeviceFault, LinkLost };

/// The last event of every job.
struct Ended {
    Outcome outcome = Outcome::Failed;
    std::string message;
    int64_t peakBytes = 0;
    int64_t enoughBytes = 0; ///< After OverBudget, the smallest budget that would do, if that is known.
    TransientFault fault = TransientFault::None;
};

/// What happens in a run. Projects store these; what only passes between processes is in transport.h.
using Event = std::variant<Planned, Breakdown, PrecisionCheck, CleanPass, Step, MemorySample, Warning, Note, Result,
                           Ended, Provenance, RoundedPass, NoisePass, AuditPass, Checkpoint, ViewGradient, Reopened,
                           Given, Checked, FoundOutputs, Trial, Found, Preview, Activations, Transferred>;
using EventSink = std::function<void(const Event &)>;

} // namespace blindspot
