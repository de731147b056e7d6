#include "scene/class_numbers.h"

#include "core/errors.h"
#include "core/text.h"
#include "scene/camera_names.h"
#include "scene/name_words.h"

#include <nlohmann/json.hpp>

#include <array>
#include <cctype>
#include <map>
#include <numeric>
#include <set>
#include <sstream>

namespace blindspot {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view Digits = "0123456789";

/// "Golden retriever" and "golden_retriever" are one name, and so are "007" and "7".
std::string plainName(std::string_view name) {
    std::string plain = lowerCase(name);
    std::erase_if(plain, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
    return isNumber(plain) ? plain.substr(std::min(plain.find_first_not_of('0'), plain.size() - 1)) : plain;
}

/// WordNet's id at the start of a name, as in ImageNet's "n01440764 tench", or nothing.
std::string_view wordNetIdOf(std::string_view name) {
    const std::string_view id = name.substr(0, name.find_first_not_of(Digits, 1));
    return id.size() == 9 && id.front() == 'n' ? id : "";
}

/// "albatross" of "001.albatross", and "Chihuahua" of "n02085620-Chihuahua".
std::string_view withoutId(std::string_view name) {
    const size_t end = name.find_first_not_of(Digits, wordNetIdOf(name).size());
    const bool hasId =
        end > 0 && end < name.size() && std::string_view(" ._-").find(name[end]) != std::string_view::npos;
    return hasId && name.find_first_not_of(Digits, end + 1) == end + 1 ? name.substr(end + 1) : name;
}

/// The card's classes by their names. A name that two of them share stands for neither.
class ClassIndex {
public:
    explicit ClassIndex(const Names &names) {
        for (int32_t index = 0; const std::string &name : names) {
            add(exact_, name, index);
            add(plain_, plainName(name), index);
            const std::string_view id = wordNetIdOf(name);
            add(synonyms_, std::string(id), index);
            std::istringstream list(name.substr(id.size())); // As in "tabby, tabby cat".
            for (std::string synonym; std::getline(list, synonym, ',');)
                add(synonyms_, plainName(synonym), index);
            ++index;
        }
    }

    /// The closest spelling wins, so that "a" and "A" can be two classes.
    int32_t find(const std::string &folder) const {
        if (const auto found = exact_.find(folder); found != exact_.end())
            return found->second;
        for (const std::string_view name : {std::string_view(folder), wordNetIdOf(folder), withoutId(folder)}) {
            for (const Table *table : {&plain_, &synonyms_}) {
                if (const auto found = table->find(plainName(name)); found != table->end())
                    return found->second;
            }
        }
        return NoClass;
    }

private:
    using Table = std::map<std::string, int32_t>;

    static void add(Table &table, const std::string &name, int32_t index) {
        if (!name.empty() && table.emplace(name, index).first->second != index)
            table[name] = NoClass;
    }

    Table exact_;
    Table plain_;
    Table synonyms_;
};

/// Such as "val2017", "JPEGImages", "image_02" or "scene-0061".
bool isPartOfDataSet(const std::string &name) {
    constexpr auto Splits =
        std::to_array<std::string_view>({"train", "training", "val", "valid", "validation", "trainval", "test",
                                         "testing", "dev", "eval", "set", "data"});
    constexpr auto Numbered = std::to_array<std::string_view>(
        {"scene", "seq", "sequence", "drive", "clip", "video", "frame", "view", "batch", "part", "fold", "run"});
    Words words = splitWords(name);
    const bool hasNumber = std::erase_if(words, isNumber) > 0;
    return !words.empty() && std::ranges::all_of(words, [&](const std::string &word) {
        return isAmong(word, Splits) || isPhotoWord(word) || (hasNumber && isAmong(word, Numbered));
    });
}

/// What the folders are named for, if that is plainly not classes. One "train" among others is a class.
std::string otherMeaningOf(const std::vector<Listing> &folders, const Names &names) {
    const auto isMostly = [&](const auto &isSuch) {
        return std::ranges::count_if(names, isSuch) * 2 > std::ssize(names);
    };
    const auto hasSameFiles = [&](const Listing &listing) {
        const auto nameOf = [](const std::filesystem::path &image) { return image.filename(); };
        return std::ranges::equal(listing.images, folders.front().images, {}, nameOf, nameOf);
    };
    if (isMostly(isLikeCameraName) ||
        (names.size() > 1 && std::ranges::all_of(names, namesDirection) && std::ranges::all_of(folders, hasSameFiles)))
        return "cameras";
    return isMostly(isPartOfDataSet) ? "parts of a data set" : "";
}

/// Such as 0 and 1, class_1 and class_2, or WordNet's ids. These say nothing that a card's names could contradict.
bool areIds(const Names &names) {
    std::set<std::string> rests;
    for (std::string name : names) {
        if (std::erase_if(name, [](char letter) { return Digits.find(letter) != std::string_view::npos; }) == 0)
            return false;
        rests.insert(name);
    }
    return rests.size() == 1;
}

/// As people sort: numbers by their value, and letters in the one case that `fold` gives.
Names inNaturalOrder(Names names, int (*fold)(int)) {
    constexpr size_t LongestName = 255;
    std::map<std::string, std::string> keys;
    for (const std::string &name : names) {
        std::string &key = keys[name];
        for (size_t at = 0; at < name.size();) {
            const size_t digits = std::min(name.find_first_not_of(Digits, at), name.size()) - at;
            if (digits > 0)
                key += std::string(LongestName - std::min(digits, LongestName), '0') + name.substr(at, digits);
            else
                key += static_cast<char>(fold(static_cast<unsigned char>(name[at])));
            at += std::max<size_t>(digits, 1);
        }
    }
    std::ranges::stable_sort(names, {}, [&](const std::string &name) -> const std::string & { return keys.at(name); });
    return names;
}

/// A long list is cut short.
std::string cardOf(const Names &classes) {
    constexpr size_t MostShown = 50;
    Names shown;
    for (const std::string &name : std::span(classes).first(std::min(classes.size(), MostShown)))
        shown.push_back(nlohmann::json(name).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    return R"({"output": {"classes": [)" + joined(shown) + (classes.size() > MostShown ? ", ..." : "") + "]}}";
}

/// A model may have been trained on either order.
void requireOneOrder(const std::filesystem::path &scene, const Names &byBytes) {
    const Names natural = inNaturalOrder(byBytes, [](int letter) { return std::tolower(letter); });
    // "_" lies between the two cases, so names in capitals keep their order only as capitals.
    if (natural == byBytes || inNaturalOrder(byBytes, [](int letter) { return std::toupper(letter); }) == byBytes)
        return;
    const auto [first, second] = std::ranges::mismatch(natural, byBytes);
    throw BadInput("The class folders of the scene " + inQuotes(scene.string()) +
                   " can be numbered in two orders: class " + std::to_string(first - natural.begin()) + " is " +
                   inQuotes(*first) + " or " + inQuotes(*second) +
                   ". List all of the model's classes in its card, in the order that it was trained on. " +
                   (areIds(byBytes) ? "Numeric" : "Alphabetical") + " order is " + cardOf(natural) +
                   ". Byte order, which torchvision's ImageFolder uses, is " + cardOf(byBytes) + ".");
}

/// The numbers that name some of a model's classes, if they count from 0 and sort alike in both orders.
std::vector<int32_t> numbersAmong(size_t classCount, const Names &names) {
    const size_t width = std::to_string(classCount - 1).size();
    std::vector<int32_t> numbers;
    for (const std::string &name : names) {
        if (!isNumber(name) || name.size() != names.front().size() || name.size() < width || name.size() > 9 ||
            std::stoul(name) >= classCount)
            return {};
        numbers.push_back(std::stoi(name));
    }
    return numbers.front() == 0 ? numbers : std::vector<int32_t>();
}

} // namespace

std::function<bool(const std::string &)> classNameTest(const Names &names) {
    return [index = ClassIndex(names)](const std::string &folder) { return index.find(folder) != NoClass; };
}

ClassNumbers numberClasses(const std::vector<Listing> &folders, const Names &names) {
    const ClassIndex index(names);
    Names folderNames;
    std::vector<int32_t> classes;
    classes.reserve(folders.size());
    for (const Listing &listing : folders)
        classes.push_back(index.find(folderNames.emplace_back(listing.folder.filename())));
    const auto unnamed = static_cast<size_t>(std::ranges::count(classes, NoClass));
    const std::string example = ", such as " + inQuotes(folderNames.front()) + ",";
    if (const std::string meaning = otherMeaningOf(folders, folderNames); unnamed > 0 && !meaning.empty())
        return {.note = "The scene's folders" + example + " are named like " + meaning +
                        ", so the images have no labels; if the folders are classes, list them in the model's card."};
    if (unnamed < classes.size())
        return {classes};
    if (!names.empty() && names.size() != folders.size()) {
        if (std::vector<int32_t> numbers = numbersAmong(names.size(), folderNames); !numbers.empty())
            return {.classes = std::move(numbers), .note = "Each folder's name is taken for the number of its class."};
    }
    if (!names.empty() && (names.size() != folders.size() || !areIds(folderNames)))
        return {.note =
                    "None of the scene's folders" + example +
                    " has the name of a class in the model's card, so the images have no labels; if the folders are "
                    "classes, add their names to the card's, as in " +
                    inQuotes("tabby, n02123045") + "."};
    requireOneOrder(folders.front().folder.parent_path(), folderNames);
    std::iota(classes.begin(), classes.end(), 0);
    return {.classes = std::move(classes),
            .arePlaces = true,
            .note = "The model's card names none of the scene's folders, so they are numbered in sorted order, from " +
                    inQuotes(folderNames.front()) + " as class 0. That gives labels only to a classifier of " +
                    std::to_string(folders.size()) + (folders.size() == 1 ? " class." : " classes.")};
}

} // namespace blindspot
