#pragma once

#include <stdexcept>

namespace blindspot {

/// The user can mend this. The message is one sentence that names the file or option.
class BadInput : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// No plan fits the memory budget. The message names the smallest budget that would.
class OverBudget : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Unwinds a job that was asked to stop. Not a failure.
class Cancelled : public std::exception {};

} // namespace blindspot
