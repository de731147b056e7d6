#include "protocol/job.h"

namespace blindspot {

std::vector<HeadWeight> JobSpec::attackedHeads() const {
    if (card.otherHeads.empty())
        return {{}};
    if (!loss.heads.empty())
        return loss.heads;
    std::vector<HeadWeight> heads;
    for (const OutputCard &head : card.heads()) {
        if (head.weight > 0)
            heads.push_back({head.name, head.weight});
    }
    return heads.empty() ? std::vector<HeadWeight>{{card.output.name}} : heads;
}

JobSpec JobSpec::ofHead(const std::string &name) const {
    JobSpec alone = *this;
    alone.card = card.ofHead(name);
    alone.loss.heads.clear();
    if (alone.card.output.name != leadHead().name) {
        alone.loss = {.against = loss.against == Reference::Clean ? Reference::Clean : Reference::Auto,
                      .passes = loss.passes};
        alone.aim.reset();
    }
    return alone;
}

} // namespace blindspot
