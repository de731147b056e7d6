#include "attack/heads/head.h"

#include "attack/heads/class_head.h"
#include "core/errors.h"
#include "protocol/setting_table.h"

namespace blindspot {

int64_t Head::Setup::outputBytes() const {
    int64_t bytes = 0;
    for (const auto &[name, shape] : shapes)
        bytes += elementCount(shape) * valueBytes;
    return bytes;
}

Head::Head(const Setup &setup) : outputBytes_(setup.outputBytes()) {
    const Shape &logits = setup.shapes.at(Logits);
    cellBytes_ = elementCount(logits) / logits.at(1) * int64_t{sizeof(int64_t)};
}

std::unique_ptr<Head> makeHead(const Head::Setup &setup) {
    static const std::map<std::string, decltype(&makeHead)> makers{
        {"boxes", makeBoxHead}, {"boxes3d", makeBox3dHead}, {"features", makeFeatureHead},
        {"loss", makeLossHead}, {"depth", makeDepthHead},   {"trajectory", makeTrajectoryHead}};
    const OutputCard &card = setup.spec.card.output;
    if (setup.spec.loss.isOfBoxes() && !card.isDetector())
        throw BadInput("The loss " + std::string(choiceOf(setup.spec.loss.kind).word) +
                       R"( is for a detector, and the card's kind is not "boxes" or "boxes3d".)");
    if (const auto found = makers.find(card.kind); found != makers.end())
        return found->second(setup);
    return card.isMasks() ? makeMaskHead(setup) : std::make_unique<ClassHead>(setup);
}

void requireLossOfValues(const LossSettings &loss, const std::string &noun) {
    if (loss.kind != LossKind::CrossEntropy || loss.target || loss.vanishing)
        throw BadInput(
            "A " + noun +
            " has no classes, so it takes no other loss, target or vanishing class; --push leads it a chosen way.");
}

} // namespace blindspot
