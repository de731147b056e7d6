#include "scene/numpy_file.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"
#include "scene/limits.h"
#include "scene/zip_file.h"

#include <bit>
#include <cmath>
#include <regex>

namespace blindspot {
namespace {

constexpr size_t MostFloatBytes = 4 * GiB;

} // namespace

NumpyArray::NumpyArray(std::string_view file) {
    constexpr size_t LongestHeader = 1024;
    const size_t end = file.substr(0, LongestHeader).find('\n', 10);
    if (!file.starts_with("\x93NUMPY") || end == std::string_view::npos)
        throw BadInput("is not a NumPy array");
    const std::string header(file.substr(0, end));
    std::smatch type;
    std::smatch sizes;
    if (std::regex_search(header, type, std::regex(R"('descr': *'([<>|=])([uibf])([1248])')"))) {
        isBigEndian_ = type[1] == ">";
        kind_ = type.str(2).front();
        valueBytes_ = std::stoul(type[3]);
    } else {
        kind_ = '?';
        return;
    }
    if (!std::regex_search(header, sizes, std::regex(R"('shape': *\(([\d, ]*)\))")))
        throw BadInput("is not a NumPy array");
    const std::regex number(R"(\d{1,12})");
    double count = 1;
    for (std::sregex_iterator size(sizes[1].first, sizes[1].second, number); size != std::sregex_iterator(); ++size)
        count *= static_cast<double>(shape_.emplace_back(std::stoll(size->str())));
    isColumnMajor_ = std::regex_search(header, std::regex("'fortran_order': *True"));
    values_ = file.substr(end + 1);
    if (count == 0 || count * static_cast<double>(valueBytes_) != static_cast<double>(values_.size()))
        throw BadInput("does not hold the " + formatShape(shape_) + " values that it declares");
}

uint64_t NumpyArray::bitsAt(size_t place) const {
    size_t stored = isColumnMajor_ ? 0 : place;
    for (size_t axis = shape_.size(); isColumnMajor_ && axis-- > 0; place /= static_cast<size_t>(shape_[axis]))
        stored = stored * static_cast<size_t>(shape_[axis]) + place % static_cast<size_t>(shape_[axis]);
    uint64_t bits = 0;
    for (size_t byte = 0; byte < valueBytes_; ++byte)
        bits = bits << 8U |
               static_cast<uint8_t>(values_[stored * valueBytes_ + (isBigEndian_ ? byte : valueBytes_ - 1 - byte)]);
    return bits;
}

std::vector<uint8_t> NumpyArray::bytes() const {
    if (kind_ == 'f' || kind_ == '?')
        throw BadInput("does not hold whole numbers");
    std::vector<uint8_t> values(values_.size() / valueBytes_);
    for (size_t place = 0; place < values.size(); ++place) {
        if (bitsAt(place) > UINT8_MAX)
            throw BadInput("has values outside 0 to 255");
        values[place] = static_cast<uint8_t>(bitsAt(place));
    }
    return values;
}

std::vector<float> NumpyArray::finiteFloats() const {
    if (kind_ != 'f' || valueBytes_ < sizeof(float))
        throw BadInput("does not hold float32 or float64");
    std::vector<float> values(values_.size() / valueBytes_);
    for (size_t place = 0; place < values.size(); ++place) {
        values[place] = valueBytes_ == sizeof(float) ? std::bit_cast<float>(static_cast<uint32_t>(bitsAt(place)))
                                                     : static_cast<float>(std::bit_cast<double>(bitsAt(place)));
        if (!std::isfinite(values[place]))
            throw BadInput("has values that are infinite or not a number");
    }
    return values;
}

std::vector<NamedArray> readFloatArrays(const std::filesystem::path &path, const std::string &role,
                                        const std::string &loneName) {
    const std::string subject = role + " " + inQuotes(path.string());
    const auto parse = [](const std::string &name, const std::string &file, const std::string &place) {
        try {
            const NumpyArray array(file);
            return NamedArray{name, {{elementCount(array.shape())}, array.finiteFloats()}, array.shape()};
        } catch (const BadInput &problem) {
            throw BadInput("The " + place + " " + problem.what() + "; write it with numpy.save or numpy.savez.");
        }
    };
    if (!readFile(path, role, 2).starts_with("PK"))
        return {parse(loneName, readWithin(path, role, MostFloatBytes), subject)};
    const ZipFile archive(path, role);
    std::vector<NamedArray> arrays;
    size_t room = MostFloatBytes;
    for (const std::string &member : archive.names()) {
        const std::string name = member.substr(0, member.rfind(".npy"));
        const std::string file = archive.read(member, room);
        room -= file.size();
        arrays.push_back(parse(name, file, "array " + inQuotes(name) + " of the " + subject));
    }
    return arrays;
}

} // namespace blindspot
