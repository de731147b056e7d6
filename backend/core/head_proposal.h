#pragma once

#include "core/array.h"
#include "core/card.h"

namespace blindspot {

/// One of the tensors that a model returns.
struct OutputInfo {
    std::string name; ///< Its keys and places from the outside in, as in "aux.0". Empty for a lone tensor.
    Shape sizes;
    bool isFloat = true;
    bool endsInSigmoid = false;
};

/// `key` is a place or a name. Past the end if there is no such output.
size_t placeOfOutput(const std::string &key, const std::vector<OutputInfo> &outputs);

bool isCenterPointMap(const std::string &name);

/// The key for a head's output, where `place` is the head's among several.
std::string outputKeyOf(const OutputCard &head, size_t place, const std::vector<OutputInfo> &outputs);

struct HeadProposal {
    std::optional<OutputCard> head; ///< With a name. None for an output that is no head by itself.
    std::string text;               ///< As in "19 classes in each view".
};

/// A guess from the output's shape and name, for the user to check.
HeadProposal proposeHead(const std::vector<OutputInfo> &outputs, size_t place, int64_t views);

} // namespace blindspot
