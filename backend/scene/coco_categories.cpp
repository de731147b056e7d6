#include "scene/coco_categories.h"

#include "core/coco_classes.h"
#include "core/errors.h"
#include "core/text.h"

#include <map>

namespace blindspot {
namespace {

using Categories = std::vector<CocoFile::Category>;

/// In lower case and without separators, and with Darknet's words for COCO's classes put back.
std::string plainClassName(std::string_view name) {
    static const std::map<std::string, std::string> synonyms{
        {"motorbike", "motorcycle"}, {"aeroplane", "airplane"}, {"sofa", "couch"}, {"tvmonitor", "tv"}};
    std::string plain = lowerCase(name);
    std::erase_if(plain, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
    const auto synonym = synonyms.find(plain);
    return synonym != synonyms.end() ? synonym->second : plain;
}

/// COCO's id for each, by its name. Empty unless all that have boxes are COCO's classes.
std::vector<int> cocoIdsOf(const Categories &categories) {
    std::vector<int> ids;
    for (const CocoFile::Category &category : categories) {
        const auto *found = std::ranges::find(CocoClassesById, plainClassName(category.name), plainClassName);
        const bool isKnown = found != CocoClassesById.end() && !found->empty();
        if (!isKnown && category.boxCount > 0)
            return {};
        ids.push_back(isKnown ? static_cast<int>(found - CocoClassesById.begin()) : -1);
    }
    return ids;
}

/// For a card that has COCO's number of classes under other names. Empty if one of its names speaks against that.
std::vector<int> labelsByCocoNumber(const Categories &categories, const std::vector<std::string> &classes) {
    // Ids may be followed by "no object". 81 classes are left alone, since a background may be their first or last.
    const bool areIds = classes.size() == CocoIdCount || classes.size() == CocoIdCount + 1;
    if (!areIds && classes.size() != CocoClassCount)
        return {};
    const auto labelOf = [areIds](int id) { return areIds || id < 0 ? id : cocoPlaceOf(id); };
    for (int id = 0; const std::string_view name : CocoClassesById) {
        const auto named = std::ranges::find(classes, plainClassName(name), plainClassName);
        if (!name.empty() && named != classes.end() && named - classes.begin() != labelOf(id))
            return {};
        ++id;
    }
    std::vector<int> labels = cocoIdsOf(categories);
    std::ranges::transform(labels, labels.begin(), labelOf);
    return labels;
}

std::string someNames(std::vector<std::string> names) {
    constexpr size_t MostNamed = 8;
    const std::string more =
        names.size() > MostNamed ? " and " + std::to_string(names.size() - MostNamed) + " more" : "";
    names.resize(std::min(names.size(), MostNamed));
    std::ranges::transform(names, names.begin(), inQuotes);
    return joined(names) + more;
}

} // namespace

CategoryLabels labelCategories(const Categories &categories, const std::vector<std::string> &classes,
                               const std::string &subject) {
    std::vector<std::string> names;
    std::ranges::transform(classes, std::back_inserter(names), plainClassName);
    CategoryLabels found;
    std::vector<std::string> unknown;
    bool knowsAny = false;
    for (const CocoFile::Category &category : categories) {
        const std::string name = plainClassName(category.name);
        const auto named = std::ranges::find(names, name);
        found.labels.push_back(named != names.end() ? static_cast<int>(named - names.begin()) : -1);
        if (category.boxCount == 0)
            continue;
        if (std::ranges::count(names, name) > 1)
            throw BadInput(subject + " has boxes of " + inQuotes(category.name) +
                           ", which several of the card's classes are called; give those names of their own.");
        if (named == names.end())
            unknown.push_back(category.name);
        knowsAny = knowsAny || named != names.end();
    }
    if (unknown.empty())
        return found;
    if (std::vector<int> labels = classes.empty() ? cocoIdsOf(categories) : labelsByCocoNumber(categories, classes);
        !labels.empty())
        return {std::move(labels), "The card does not name the annotations' categories, so the model's classes are "
                                   "taken to be COCO's, in COCO's order."};
    if (!knowsAny)
        throw BadInput(subject + " has boxes of " + someNames(unknown) + ", but the model's card has no such class; " +
                       R"(name the model's classes under "output.classes" as the file names them.)");
    found.note = "Left out of AP, since the card has no class of that name: the boxes of " + someNames(unknown) + ".";
    return found;
}

} // namespace blindspot
