#include "attack/heads/head.h"

#include "attack/heads/class_head.h"

namespace blindspot {

std::unique_ptr<Head> makeHead(const Head::Setup &setup) {
    static const std::map<std::string, decltype(&makeHead)> makers{
        {"boxes", makeBoxHead}, {"features", makeFeatureHead}, {"loss", makeLossHead}};
    const auto found = makers.find(setup.spec.card.output.kind);
    return found != makers.end() ? found->second(setup) : std::make_unique<ClassHead>(setup);
}

} // namespace blindspot
