#pragma once

#include <cstdint>
#include <string>

namespace blindspot {

struct Extent {
    int64_t height = 0;
    int64_t width = 0;

    bool operator==(const Extent &) const = default;
    int64_t area() const { return height * width; }
    /// As "1600x900".
    std::string text() const { return std::to_string(width) + "x" + std::to_string(height); }
};

} // namespace blindspot
