#include "protocol/job.h"

#include "core/model_name.h"

namespace blindspot {

namespace {

/// With no bound.
AttackSettings wholeOverlay(int64_t seed) {
    return {.eps = 1, .stepSize = 0, .steps = 1, .randomStart = false, .seed = seed, .method = Method::Overlay};
}

} // namespace

std::vector<HeadWeight> JobSpec::attackedHeads() const {
    if (card.otherHeads.empty())
        return {{}};
    if (!loss.heads.empty())
        return loss.heads;
    std::vector<HeadWeight> heads;
    const std::vector<OutputCard> all = card.heads();
    const auto lead = std::ranges::find_if(all, [](const OutputCard &head) { return head.weight > 0; });
    if (const auto detector = std::ranges::find_if(all, &OutputCard::isDetector);
        loss.isOfBoxes() && detector != all.end() && (lead == all.end() || !lead->isDetector()))
        return {{detector->name}}; // No other head has such a loss.
    for (const OutputCard &head : all) {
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
        alone.loss = {.kind = alone.card.output.isDetector() ? LossKind::Detection : LossKind::CrossEntropy,
                      .against = loss.against == Reference::Clean ? Reference::Clean : Reference::Auto,
                      .passes = loss.passes};
        alone.aim.reset();
        alone.object.reset();
    }
    return alone;
}

JobSpec JobSpec::atPoint(size_t point) const {
    JobSpec alone = *this;
    if (auto *sweep = std::get_if<task::Sweep>(&alone.task)) {
        alone.attack = attack.withEps(sweep->epsList.at(point));
        sweep->epsList = {alone.attack.eps};
        if (!sweep->corruptions.empty()) {
            const CorruptionLevel level = sweep->corruptions.at(point);
            sweep->corruptions = {level};
            alone.attack.corruption = level.kind;
            alone.attack.severity = level.severity;
        }
    }
    return alone;
}

JobSpec JobSpec::ofTransfer(size_t transfer) const {
    const Transfer &to = transfers.at(transfer);
    JobSpec other{.task = task::Sweep{to.frames, {1}},
                  .model = to.model,
                  .scene = scene,
                  .frame = frame,
                  .card = to.card,
                  .attack = wholeOverlay(attack.seed),
                  .device = device,
                  .precision = precision,
                  .budgetBytes = budgetBytes,
                  .loss = {.against = loss.against == Reference::Clean ? Reference::Clean : Reference::Auto},
                  .split = split,
                  .python = python,
                  .earlierFrames = to.earlierFrames};
    other.loss.kind = other.leadHead().isDetector() ? LossKind::Detection : LossKind::CrossEntropy;
    for (const std::string &camera : to.card.cameras) {
        if (selection.touches(camera))
            other.selection.views.push_back(camera);
    }
    return other;
}

std::string JobSpec::ungivenModel() const {
    const auto other = std::ranges::find_if(transfers, isLiveModel, &Transfer::model);
    if (!python.empty())
        return {};
    return isLiveModel(model) ? model : (other != transfers.end() ? other->model : "");
}

JobSpec JobSpec::layingPatch() const {
    JobSpec laying = *this;
    laying.task = task::Attack{};
    laying.attack = wholeOverlay(attack.seed);
    laying.attack.isPatch = true;
    return laying;
}

JobSpec JobSpec::atSearchLimit() const {
    JobSpec limit = *this;
    if (search)
        std::tie(limit.attack.eps, limit.attack.stepSize, limit.selection) =
            std::tie(search->eps, search->stepSize, search->selection);
    return limit;
}

} // namespace blindspot
