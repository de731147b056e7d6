#pragma once

#include "attack/live/live_memory.h"
#include "attack/live/python_link.h"
#include "attack/live/python_process.h"
#include "core/errors.h"
#include "engine/device.h"
#include "engine/executor.h"

#include <filesystem>
#include <map>
#include <optional>
#include <utility>

namespace blindspot {

/// A torch.nn.Module in the user's own interpreter, which lasts from one job to the next. It takes these requests:
///
///     begin       A job begins. What the last one has freed goes back to the system.
///     describe    For a frame's arguments: the outputs' names and sizes. The first examines the model.
///     plan        What a step takes within some room, and with "proves", once the plan's changes have been proven.
///     forward     The outputs. With "takes_gradient", the graph is kept for a backward request that comes next.
///     backward    From the outputs' gradients to that of the images.
///     watch       As forward, but each module's outputs come first, in messages of their own.
class LiveModule {
public:
    using Message = PythonLink::Message;

    /// The user's code has raised an exception, and the message has its traceback.
    struct Raised : ModelFailed {
        Raised(const std::string &message, int64_t calls) : ModelFailed(message), callsMade(calls) {}
        int64_t callsMade; ///< How far an examination got.
    };

    struct Identity {
        std::string sha256; ///< Of its file, its function's name and its weights.
        std::string sourceSha256;
        int64_t weightBytes = 0;
        std::string versions;
        int threads = 0;
        bool isDouble = false;
    };

    /// What the worker has found out about it, for one card and one size of frames.
    struct Findings {
        bool hasBatchAxis = false;
        bool isGrey = false;
        std::optional<bool> hasIndependentRows;
        int64_t unforeseenBytes = 0; ///< By how much a step has passed its forecast, once it has passed a budget.
    };

    /// Starts the interpreter, unless one listens at `file.py.socket`, as a script's own does. Throws BadInput.
    LiveModule(std::string model, std::string python, Device &device, StopCheck checkStop);

    /// Whether it still runs, and is what those would start.
    bool serves(const std::string &model, const std::string &python, const Device &device) const;

    const Identity &identity() const { return identity_; }
    int64_t bytes() const { return memory_.bytes(); }
    /// The most that it and the worker have held together in the requests since the last call.
    int64_t takePeakBytes() { return std::exchange(peakBytes_, 0); }

    /// Throws Raised, OverBudget, or ModelFailed if the interpreter has gone.
    Message ask(const char *what, Message request, Phase phase = Phase::Other,
                const std::function<void(const Message &)> &onModule = {});

    std::map<std::string, Findings> findings;

private:
    Descriptor connect();
    Message awaitReply(Phase phase, const std::function<void(const Message &)> &onModule);

    std::string model_;
    std::string python_;
    Device &device_;
    at::Device deviceName_; ///< The device itself is gone once the worker has opened another.
    StopCheck checkStop_;
    std::filesystem::file_time_type modified_;
    std::optional<PythonProcess> process_;
    pid_t processId_ = 0;
    PythonLink link_;
    LiveMemory memory_;
    Identity identity_;
    int64_t peakBytes_ = 0;
    bool awaitsReply_ = false; ///< As after a job was cancelled in the middle of a pass.
    bool hasGone_ = false;
};

} // namespace blindspot
