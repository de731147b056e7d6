#pragma once

#include "engine/call_trial.h"
#include "engine/executor.h"

#include <map>

namespace blindspot {

/// Compares a program's calls with the plain, contiguous ones, forwards and backwards, on its device.
///
/// Each call runs on its own, on made-up numbers, with the strides that the calls around it give. So the verdict does
/// not depend on the frame, and no more than one call's tensors are in memory. Calls that are alike run once.
///
///     CallCheck check;
///     options.plainCalls.merge(check.run(engine.program(), options.usesTf32, checkStop).wrong);
///     // An engine that is made with these options takes the plain route for those calls.
class CallCheck {
public:
    struct Findings {
        CallNames wrong;
        CallNames unchecked; ///< Memory ran out.
    };

    /// Remembers its trials, so a later program costs only what is new in it. Use one object for one device.
    Findings run(const Program &program, bool usesTf32, const StopCheck &checkStop);

    /// The most that run() should hold in tensors.
    static int64_t peakBytes(const Program &program);

private:
    class Traversal;

    enum class Verdict : uint8_t { Right, Wrong, Unchecked };
    struct Outcome {
        Verdict verdict = Verdict::Right;
        Strides results; ///< Of the outputs, or of the inputs' gradients.
    };

    std::map<std::string, Outcome> outcomes_;
};

} // namespace blindspot
