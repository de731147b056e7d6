#include "graph/formats/pt2_literals.h"

#include "core/json.h"
#include "core/text.h"
#include "graph/unsupported.h"

#include <map>

namespace blindspot::pt2 {
namespace {

using nlohmann::json;

at::MemoryFormat memoryFormat(const json &code) {
    constexpr std::array Formats{at::MemoryFormat::Contiguous, at::MemoryFormat::ChannelsLast,
                                 at::MemoryFormat::ChannelsLast3d, at::MemoryFormat::Preserve};
    return Formats.at(code.get<size_t>() - 1);
}

at::Layout layout(const json &code) {
    if (code != 7)
        throw UnsupportedModel("uses sparse tensors, which Blindspot does not run");
    return at::kStrided;
}

/// Infinities and NaN are written as text.
double real(const json &number) {
    return number.is_string() ? std::stod(number.get<std::string>()) : number.get<double>();
}

} // namespace

std::pair<std::string, const json &> alternativeOf(const json &stored) {
    if (!stored.is_object() || stored.empty())
        throw damagedModel("its graph has an argument of no kind");
    return {stored.begin().key(), stored.front()};
}

/// The export format numbers these enumerations in its own way.
at::ScalarType scalarType(const json &code) {
    static const std::map<int, at::ScalarType> types{
        {1, at::kByte},          {2, at::kChar},           {3, at::kShort}, {4, at::kInt},
        {5, at::kLong},          {6, at::kHalf},           {7, at::kFloat}, {8, at::kDouble},
        {10, at::kComplexFloat}, {11, at::kComplexDouble}, {12, at::kBool}, {13, at::kBFloat16}};
    const auto found = types.find(code.get<int>());
    if (found == types.end())
        throw UnsupportedModel("uses an element type that has no gradients here (number " + code.dump() + ")");
    return found->second;
}

std::optional<Value> fixedType(const json &stored) {
    layout(stored.at("layout"));
    Value type{scalarType(stored.at("dtype"))};
    for (const auto &[key, numbers] : {std::pair("sizes", &type.sizes), std::pair("strides", &type.strides)}) {
        for (const json &number : stored.at(key)) {
            if (!number.contains("as_int"))
                return {};
            numbers->push_back(number["as_int"].get<int64_t>());
        }
    }
    // Sizes are multiplied and summed unchecked from here on.
    constexpr double MostElements = 1e14;
    double span = 1;
    for (size_t axis = 0; axis < std::min(type.sizes.size(), type.strides.size()); ++axis)
        span *= type.sizes[axis] < 0 || type.strides[axis] < 0 || type.strides[axis] > int64_t{1} << 46U
                    ? INFINITY
                    : std::max(static_cast<double>(type.sizes[axis]), 1.0);
    if (span > MostElements || type.sizes.size() != type.strides.size())
        throw damagedModel("a tensor has the sizes " + formatShape(type.sizes) + " and the strides " +
                           formatShape(type.strides));
    return type;
}

c10::IValue literal(const std::string &kind, const json &stored) {
    if (kind == "as_none")
        return {};
    if (kind == "as_int")
        return stored.get<int64_t>();
    if (kind == "as_ints")
        return stored.get<Shape>();
    if (kind == "as_float")
        return real(stored);
    if (kind == "as_floats") {
        std::vector<double> numbers;
        std::ranges::transform(stored, std::back_inserter(numbers), real);
        return numbers;
    }
    if (kind == "as_bool")
        return stored.get<bool>();
    if (kind == "as_bools")
        return stored.get<std::vector<bool>>();
    if (kind == "as_string")
        return stored.get<std::string>();
    if (kind == "as_complex")
        return c10::complex<double>(real(stored.at("real")), real(stored.at("imag")));
    if (kind == "as_scalar_type")
        return scalarType(stored);
    if (kind == "as_memory_format")
        return memoryFormat(stored);
    if (kind == "as_layout")
        return layout(stored);
    if (kind == "as_device")
        return at::Device(at::kCPU); // The job's device takes its place.
    throw UnsupportedModel("passes an operator an argument of the kind " + inQuotes(kind) + ", which cannot be run");
}

} // namespace blindspot::pt2
