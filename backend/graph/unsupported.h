#pragma once

#include <stdexcept>
#include <string>

namespace blindspot {

/// A model does something that cannot be run. The message ends a sentence that begins "The model file 'm.pt2' ".
class UnsupportedModel : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Names a call's place in the model, for messages.
inline std::string placeOf(const std::string &module) {
    return module.empty() ? "in its top module" : "in module '" + module + "'";
}

} // namespace blindspot
