#pragma once

#include "core/json.h"
#include "protocol/message.h"
#include "scene/scene.h"

namespace blindspot {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sequence, name, description, firstFrame, frameCount, hasImages, split)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Catalogue, kind, sequences, frameNames, notes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lack, part, reason, isFault)

/// A question is a word and a JobSpec. The server sends any number of progress reports, and then these two.
struct Answer {
    nlohmann::json facts;
    Message message{"{}"};
};

inline Message messageOf(const nlohmann::json &facts) {
    return {facts.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)};
}

} // namespace blindspot
