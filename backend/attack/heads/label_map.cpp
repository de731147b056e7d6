#include "attack/heads/label_map.h"

#include "core/cityscapes.h"
#include "core/errors.h"
#include "core/text.h"

namespace blindspot {
namespace {

/// The place of each of Cityscapes' classes among `names`. Empty unless all are there.
std::vector<int> cityscapesPlaces(std::vector<std::string> names) {
    for (std::string &name : names) {
        name = lowerCase(name);
        std::ranges::replace(name, '_', ' ');
    }
    std::vector<int> places;
    for (const std::string_view name : CityscapesClasses) {
        const auto found = std::ranges::find(names, name);
        if (found == names.end())
            return {};
        places.push_back(static_cast<int>(found - names.begin()));
    }
    return places;
}

} // namespace

LabelMap::LabelMap(const Head::Setup &setup, LabelCode code)
    : logits_(setup.shapes.at(Logits)), classCount_(std::max<int64_t>(logits_.at(1), 2)),
      ignored_(setup.spec.card.output.ignoredLabel), map_(setup.spec.card.output.labelMap) {
    const bool isOfCityscapes = code == LabelCode::CityscapesIds || code == LabelCode::CityscapesClasses;
    if (isOfCityscapes && (map_.empty() || map_ == cityscapesLabelMap()))
        map_ = mapForCityscapes(setup.spec.card.output, code == LabelCode::CityscapesIds);
    isBlackAndWhite_ = code == LabelCode::BlackAndWhite && map_.empty() && !isWhiteLabel(ignored_);
    if (isBlackAndWhite_ && classCount_ > 2)
        throw BadInput(
            "The labels are black and white, and the model's output " + formatShape(logits_) + " has " +
            std::to_string(classCount_) +
            R"( classes; give its card a "label_map" with a class for each value up to 255, or "ignored_label": 255.)");
    // Among masks, the class after the last is "none of them".
    const int64_t most = setup.spec.card.output.isMasks() ? logits_[1] : classCount_ - 1;
    if (!map_.empty() && std::ranges::max(map_) > most)
        throw BadInput("The card's label_map has the class " + std::to_string(std::ranges::max(map_)) +
                       ", which the model's output " + formatShape(logits_) + " lacks.");
}

std::vector<int> LabelMap::mapForCityscapes(const OutputCard &card, bool areIds) const {
    std::vector<int> map = cityscapesLabelMap();
    std::vector<int> ids;
    for (int id = 0; id < std::ssize(map); ++id) {
        if (map[static_cast<size_t>(id)] >= 0)
            ids.push_back(id);
    }
    std::vector<int> places = cityscapesPlaces(card.classes);
    if (places.empty() && (classCount_ == 19 || classCount_ == 20)) {
        places.resize(CityscapesClasses.size());
        std::iota(places.begin(), places.end(), 0);
    } else if (places.empty() && (classCount_ == 34 || classCount_ == 35)) {
        places = ids;
    }
    if (places.empty())
        throw BadInput(
            "The labels have Cityscapes' 19 classes, and the model's output " + formatShape(logits_) + " has " +
            std::to_string(logits_[1]) +
            R"(; give it a card such as {"output": {"label_map": [0, 0, -1, ...]}}, with a class or -1 for each )" +
            (areIds ? "of the 34 label ids." : "of them."));
    if (!areIds)
        return places;
    for (int &entry : map)
        entry = entry < 0 ? entry : places[static_cast<size_t>(entry)];
    return map;
}

int32_t LabelMap::classOf(int32_t label) const {
    if (isBlackAndWhite_ && label != 0) {
        if (!isWhiteLabel(label))
            throw BadDataSet("The labels have the value " + std::to_string(label) +
                             ", and the others are black and white; save them all alike.");
        return 1;
    }
    if (label == ignored_ && map_.empty())
        return -1;
    if (label >= 0 && label < (map_.empty() ? classCount_ : std::ssize(map_)))
        return map_.empty() ? label : map_[static_cast<size_t>(label)];
    if (isWhiteLabel(label) || label == ignored_)
        return -1;
    const std::string value = std::to_string(label);
    if (!map_.empty())
        throw BadDataSet("The labels have the value " + value + ", but their label_map ends at " +
                         std::to_string(map_.size() - 1) +
                         R"(; give the model's card a longer "label_map", or "ignored_label": )" + value + ".");
    const bool mayBeIds = (classCount_ == 19 || classCount_ == 20) && label < 34;
    throw BadDataSet(
        "The labels have the value " + value + ", but the model's output " + formatShape(logits_) + " has " +
        (logits_[1] == 1 ? "one mask" : std::to_string(classCount_) + " classes") + "; give it the card " +
        (mayBeIds ? R"({"output": {"label_map": "cityscapes"}} if these are Cityscapes' label ids, )" : "") +
        R"({"output": {"ignored_label": )" + value +
        R"(}} to leave that out, or a "label_map" with a class for each value.)");
}

std::vector<int64_t> LabelMap::unreached() const {
    std::vector<int64_t> classes;
    for (int64_t index = 0; index < classCount_ && !map_.empty(); ++index) {
        if (std::ranges::count(map_, index) == 0)
            classes.push_back(index);
    }
    return classes;
}

} // namespace blindspot
