#include "scene/coco_file.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"
#include "scene/json_table.h"
#include "scene/limits.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/filereadstream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

namespace blindspot {
namespace {

/// The three lists, which may come in any order.
class CocoLists {
public:
    std::set<std::string> names; ///< Of those that the file has.

    static bool isWanted(std::string_view list) {
        return list == "images" || list == "annotations" || list == "categories";
    }

    /// Throws BadInput with a clause.
    void add(const std::string &list, const TableRow &row) {
        if (list == "images")
            file_.images.push_back(
                {required(row, "id"), required(row, "file_name"), row.number("width"), row.number("height")});
        else if (list == "categories")
            file_.categories.push_back({required(row, "id"), required(row, "name")});
        else
            addBox(row);
    }

    /// Throws BadInput with a clause.
    CocoFile finish() {
        std::vector<size_t> places(categoryIds_.size());
        for (const auto &[id, number] : categoryIds_) {
            const auto found = std::ranges::find(file_.categories, id, &CocoFile::Category::id);
            if (const auto count = std::ranges::count(file_.categories, id, &CocoFile::Category::id); count != 1)
                throw BadInput("a box has the category_id " + id + ", which " +
                               (count == 0 ? "no category has" : "several categories have"));
            places[number] = static_cast<size_t>(found - file_.categories.begin());
        }
        sortImages();
        for (CocoFile::Image &image : file_.images) {
            image.boxes = std::move(boxesByImage_[image.id]);
            for (CocoFile::Box &box : image.boxes) {
                box.category = places[box.category];
                ++file_.categories[box.category].boxCount;
            }
        }
        file_.hasAnnotations = names.contains("annotations");
        return std::move(file_);
    }

private:
    static const std::string &required(const TableRow &row, std::string_view key) {
        if (row.text(key).empty())
            throw BadInput("has no " + inQuotes(key));
        return row.text(key);
    }

    void addBox(const TableRow &row) {
        constexpr double Farthest = 1e9;
        const std::vector<double> area = row.numbers("bbox", 4);
        if (area.empty() || area[2] < 0 || area[3] < 0 ||
            std::ranges::any_of(area, [](double number) { return std::abs(number) > Farthest; }))
            throw BadInput("has no 'bbox' of left, top, width and height");
        const std::string &crowd = row.text("iscrowd");
        const size_t category = categoryIds_.emplace(required(row, "category_id"), categoryIds_.size()).first->second;
        boxesByImage_[required(row, "image_id")].push_back(
            {category,
             {area[0], area[1], area[2], area[3]},
             crowd == "true" || (crowd != "false" && row.number("iscrowd") != 0)});
    }

    void sortImages() {
        const bool areNumbers = std::ranges::all_of(file_.images, hasOnlyDigits, &CocoFile::Image::id);
        std::ranges::sort(file_.images, {}, [areNumbers](const CocoFile::Image &image) {
            return std::pair(areNumbers ? image.id.size() : 0, std::string_view(image.id));
        });
        if (const auto twice = std::ranges::adjacent_find(file_.images, {}, &CocoFile::Image::id);
            twice != file_.images.end())
            throw BadInput("two images have the id " + twice->id);
    }

    CocoFile file_;
    std::map<std::string, size_t> categoryIds_; ///< Numbered as they first come, until finish().
    std::unordered_map<std::string, std::vector<CocoFile::Box>> boxesByImage_;
};

// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method): RapidJSON's names.

/// Hands over the objects in the wanted lists of the outermost object.
class CocoHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, CocoHandler> {
public:
    CocoLists lists;
    std::string firstFault; ///< It matters only if the file turns out to be COCO's.

    bool StartArray() {
        if (depth_ == 1 && CocoLists::isWanted(list_))
            isInList_ = lists.names.insert(list_).second;
        return ++depth_ <= limits::TableDepth;
    }
    bool EndArray(rapidjson::SizeType /*count*/) {
        isInList_ = --depth_ > 1 && isInList_;
        return true;
    }
    bool StartObject() { return ++depth_ <= limits::TableDepth; }
    bool EndObject(rapidjson::SizeType /*count*/) {
        if (--depth_ == 2 && isInList_)
            finishEntry();
        return true;
    }
    bool Key(const char *text, rapidjson::SizeType length, bool /*isCopy*/) {
        if (depth_ == 1) {
            list_.assign(text, length);
            entries_ = 0;
        }
        if (depth_ == 3 && isInList_)
            value_ = row_.placeOf({text, length});
        return true;
    }
    bool String(const char *text, rapidjson::SizeType length, bool /*isCopy*/) {
        if (value_ != nullptr)
            value_->append(value_->empty() ? "" : " ").append(text, length);
        return true;
    }
    bool Bool(bool isTrue) { return isTrue ? String("true", 4, false) : String("false", 5, false); }

private:
    void finishEntry() {
        ++entries_;
        try {
            if (firstFault.empty())
                lists.add(list_, row_);
        } catch (const BadInput &fault) {
            firstFault = "entry " + std::to_string(entries_) + " of " + inQuotes(list_) + ' ' + fault.what();
        }
        row_.clear();
        value_ = nullptr;
    }

    TableRow row_{{"id", "file_name", "width", "height", "name", "image_id", "category_id", "bbox", "iscrowd"}};
    std::string list_;
    std::string *value_ = nullptr;
    int depth_ = 0;
    bool isInList_ = false;
    size_t entries_ = 0;
};

// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

/// Throws BadInput with a clause.
void parseCocoFile(const std::filesystem::path &path, CocoHandler &handler) {
    const std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "rb"), std::fclose);
    if (!file)
        throw BadInput("it cannot be opened");
    std::string buffer(256 * KiB, '\0');
    rapidjson::FileReadStream bytes(file.get(), buffer.data(), buffer.size());
    rapidjson::EncodedInputStream<rapidjson::UTF8<>, rapidjson::FileReadStream> text(bytes);
    rapidjson::Reader reader;
    if (reader.Parse<unsigned{rapidjson::kParseNumbersAsStringsFlag} | unsigned{rapidjson::kParseNanAndInfFlag}>(
            text, handler))
        return;
    if (reader.GetParseErrorCode() == rapidjson::kParseErrorTermination)
        throw BadInput("it is nested deeper than the limit of " + std::to_string(limits::TableDepth) + " levels");
    throw BadInput(reader.GetErrorOffset() >= std::filesystem::file_size(path)
                       ? "it is cut short"
                       : "it is not JSON at byte " + std::to_string(reader.GetErrorOffset()));
}

} // namespace

bool mayBeCocoFile(const std::filesystem::path &path) try {
    if (lowerCase(path.extension().native()) != ".json")
        return false;
    std::string start = readFile(path, "annotation file", MiB);
    std::erase(start, '\0'); // So that UTF-16 is refused, and not passed over.
    return std::ranges::any_of(std::array{R"("file_name")", R"("category_id")", R"("categories")"},
                               [&](const char *key) { return start.find(key) != std::string::npos; });
} catch (const BadInput &) {
    return false;
}

std::optional<CocoFile> readCocoFile(const std::filesystem::path &path) {
    const std::string subject = "The annotation file " + inQuotes(path.string());
    if (const std::string start = readFile(path, "annotation file", 2); start == "\xFF\xFE" || start == "\xFE\xFF")
        throw BadInput(subject + " is UTF-16; save it as UTF-8.");
    try {
        CocoHandler handler;
        parseCocoFile(path, handler);
        if (!handler.lists.names.contains("images") || !handler.lists.names.contains("categories"))
            return {};
        if (!handler.firstFault.empty())
            throw BadInput(handler.firstFault);
        return handler.lists.finish();
    } catch (const BadInput &fault) {
        throw BadInput(subject + " cannot be used: " + fault.what() + "; mend it, or copy it again.");
    }
}

} // namespace blindspot
