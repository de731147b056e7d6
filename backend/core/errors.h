#pragma once

#include <cstdint>
#include <stdexcept>

namespace blindspot {

/// The user can mend this. The message is one sentence that names the file or option.
class BadInput : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Found in one frame, but it shows that the others are misread too. So no job goes on without that frame.
class BadDataSet : public BadInput {
public:
    using BadInput::BadInput;
};

/// A live model has failed in the middle of a job. The message may have many lines, as a traceback does.
class ModelFailed : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// No plan fits the memory budget. The message names the smallest budget that would.
class OverBudget : public std::runtime_error {
public:
    explicit OverBudget(const std::string &message, int64_t enough = 0)
        : std::runtime_error(message), enoughBytes(enough) {}

    int64_t enoughBytes; ///< Zero if it is not known, or if no budget would do.
};

/// Unwinds a job that was asked to stop. Not a failure.
class Cancelled : public std::exception {};

} // namespace blindspot
