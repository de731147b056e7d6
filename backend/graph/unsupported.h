#pragma once

#include <stdexcept>
#include <string>

namespace blindspot {

/// A model does something that cannot be run. The message ends a sentence that begins "The model file 'm.pt2' ".
class UnsupportedModel : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A model does something that no fixed list of calls can. The message ends a sentence that begins "The model ".
class NeedsPlainRun : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// One line, without LibTorch's tracebacks.
std::string causeOf(const std::exception &error);

/// Names a call's place in the model, for messages.
inline std::string placeOf(const std::string &module) {
    return module.empty() ? "in its top module" : "in module '" + module + "'";
}

inline UnsupportedModel damagedModel(const std::string &detail) {
    return UnsupportedModel{"is damaged (" + detail + "); export it again"};
}

inline UnsupportedModel unknownOperator(const std::string &name, const std::string &place) {
    return UnsupportedModel{"calls " + name + " " + place +
                            ", an operator that Blindspot cannot run; replace it with PyTorch's own operators "
                            "(blindspot_export has stand-ins for mmcv's) and export it again"};
}

} // namespace blindspot
