#pragma once

#include "attack/model/breakdown.h"
#include "engine/call_check.h"
#include "engine/speed.h"
#include "graph/model.h"
#include "protocol/job.h"

namespace blindspot {

class Device;
class LiveModule;

/// What a worker keeps of a model from one job to the next.
///
/// One engine serves every selection and frame, and what it has computed once serves jobs with the same of both.
/// A model that takes sizes or branches from a frame's inputs is traced again, from its open file if the budget has
/// room to keep that.
class LoadedModel {
public:
    struct Use {
        at::Device device;
        Precision precision;
        int64_t budgetBytes;
        bool followsOtherFrames = false;
        bool keepsModules = false;
    };

    explicit LoadedModel(StopCheck checkStop) : checkStop_(std::move(checkStop)) {}

    /// Frees whatever the job cannot use, so that it does not count against the job's budget.
    void makeRoomFor(const Job &job, const std::shared_ptr<const Past> &past, const Use &use);
    /// For the job that room was last made for. It lasts until room is made again.
    Engine &engine(const Job &job);
    /// For a job whose model is live: starts it, unless it runs and its file is the same.
    LiveModule &begin(const Job &job, Device &device);
    /// The one that the job began with, whatever has become of its file. Throws BadInput if it is not the job's.
    LiveModule &live(const Job &job, Device &device);
    void noteWarnings(std::vector<Warning> warnings) { warnings_ = std::move(warnings); }

    /// Frees all that it can make again, for another model's sake.
    void release();

    const StopCheck &stopCheck() const { return checkStop_; }

    /// Whether the engine's calls have yet to be compared with the plain ones. Another frame does not make them so.
    bool isCheckDue() const;
    /// Compares them if that is due. Returns true if some were wrong: the engine has then been made again, in the same
    /// place, with the plain route for those, and needs a plan.
    bool checkCalls(const Job &job);
    /// Has the engine compute what the selected pixels do not affect, unless it has done so for this frame.
    void prepare(const Frame &frame);

    /// These describe the model once engine() has been called.
    const std::vector<Warning> &warnings() const { return warnings_; }
    const std::optional<PlainAutograd> &plainAutograd() const { return plain_; }
    const CallNames &straightThroughCalls() const { return straightThrough_; }
    /// These hold what checkCalls() has found so far.
    const CallNames &wrongCalls() const { return options_.plainCalls; }
    const CallNames &uncheckedCalls() const { return checks_.at(keyOf(options_)).findings.unchecked; }
    /// What prepare() has left in memory.
    int64_t preparedBytes() const { return engine_ && engine_->isPrepared() ? engine_->plan().cachedBytes : 0; }

    /// The past that the last job on this frame had, if this job would give the model the same. Otherwise null.
    std::shared_ptr<const Past> knownPast(const Job &job, at::Device device) const;
    void rememberPast(const Job &job, at::Device device, std::shared_ptr<const Past> past);

    /// What a job will need besides tensors. `bytesNow` counts code that earlier jobs paged in, and `runtimeBytes`
    /// allows for the same code, so the two are added for a worker's first job only.
    int64_t overheadBytes(int64_t bytesNow, int64_t runtimeBytes);
    /// Measured the first time that it is asked for, within `roomBytes`.
    Speed speed(at::ScalarType type, int64_t roomBytes);

private:
    struct Source {
        std::string path;
        std::filesystem::file_time_type modified;
        uintmax_t size = 0;
        InputCard input;
        std::vector<ArgumentCard> arguments;
        std::vector<OutputCard> heads;
        bool namesWeights = false;
        bool isStraightThrough = false;
        Shape pixelShape;
        std::vector<Extent> viewSizes;
        int64_t points = 0; ///< If a head has an output for each.
        int64_t inputFrames = 1;

        bool operator==(const Source &) const = default;
        /// All but what comes from the frame.
        auto model() const {
            return std::tie(path, modified, size, input, arguments, heads, namesWeights, isStraightThrough);
        }
    };

    /// For one model and device, and one choice of kernels and precision.
    struct Check {
        CallCheck trials;
        CallCheck::Findings findings;
        std::set<std::pair<PixelChoice, bool>> programs; ///< Those that have been checked, and whether they were tiled.
    };
    /// What the history of a frame follows from.
    struct PastKey {
        Source source;
        Calibration calibration;
        std::optional<EgoState> ego;
        std::string frames; ///< Their fingerprint.
        at::Device device;
        Precision precision;
        int64_t seed;

        bool operator==(const PastKey &) const = default;
    };
    static PastKey pastKeyOf(const Job &job, at::Device device);

    using CheckKey = std::tuple<KernelSet, bool, bool, bool>;

    static Source sourceOf(const Job &job, const std::shared_ptr<const Past> &past);
    static CheckKey keyOf(const EngineOptions &options) {
        return {options.kernels, options.usesBfloat16, options.usesTf32, options.keepsModules};
    }
    void dropGraph();
    void takeFrame(const Job &job, const std::shared_ptr<const Past> &past);
    bool wantsPlain(const Job &job) const;
    Graph graph(const Job &job);
    PixelSource pixelsOf(const Frame &frame, at::ScalarType type) const;

    StopCheck checkStop_;
    Source source_;
    std::vector<Warning> warnings_;
    CallNames straightThrough_;
    std::optional<PlainAutograd> plain_;
    std::shared_ptr<SavedModel> file_;
    std::shared_ptr<LiveModule> live_;
    bool mayKeepFile_ = false;
    std::optional<int64_t> firstOverheadBytes_;

    PixelChoice choice_;
    bool isChoiceDue_ = false;
    EngineOptions options_;
    std::optional<Engine> engine_;
    std::map<CheckKey, Check> checks_;
    Array<uint8_t> pixels_; ///< These two are those of the last job.
    std::shared_ptr<const Past> past_;
    std::map<at::ScalarType, Speed> speeds_;
    std::optional<PastKey> pastKey_;
    std::shared_ptr<const Past> knownPast_;
};

} // namespace blindspot
