#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace blindspot {

using Shape = std::vector<int64_t>;

inline int64_t elementCount(std::span<const int64_t> shape) {
    return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

/// An immutable row-major array. Copies share their elements, so events are cheap to pass around.
template <class T> class Array {
public:
    Array() = default;

    Array(Shape shape, std::shared_ptr<const T> first) : shape_(std::move(shape)), first_(std::move(first)) {}

    Array(Shape shape, std::vector<T> elements) : shape_(std::move(shape)) {
        const auto owner = std::make_shared<std::vector<T>>(std::move(elements));
        first_ = std::shared_ptr<const T>(owner, owner->data());
    }

    bool empty() const { return first_ == nullptr; }
    const Shape &shape() const { return shape_; }
    const T *data() const { return first_.get(); }
    std::span<const T> elements() const { return {data(), empty() ? 0 : static_cast<size_t>(elementCount(shape_))}; }

    /// Whether shapes and elements are equal. Quick for copies of one array.
    bool operator==(const Array &other) const {
        return shape_ == other.shape_ &&
               (data() == other.data() || std::equal(data(), data() + elements().size(), other.data()));
    }

    /// The sub-array at `index` along the first axis.
    Array slice(size_t index) const {
        const Shape rest(shape_.begin() + 1, shape_.end());
        return {rest, std::shared_ptr<const T>(first_, data() + index * static_cast<size_t>(elementCount(rest)))};
    }

    /// With memory of its own.
    Array copy() const { return empty() ? Array() : Array(shape_, std::vector(elements().begin(), elements().end())); }

    /// The same memory, as one row of bytes.
    Array<uint8_t> bytes() const {
        return {{static_cast<int64_t>(elements().size_bytes())},
                std::shared_ptr<const uint8_t>(first_, reinterpret_cast<const uint8_t *>(data()))};
    }

private:
    Shape shape_;
    std::shared_ptr<const T> first_;
};

/// In the precision that the model computes in.
using RealArray = std::variant<Array<float>, Array<double>>;

struct NamedArray {
    std::string name;
    Array<float> values; ///< Flat, since an Array cannot have no axes.
    Shape shape;
};

} // namespace blindspot
