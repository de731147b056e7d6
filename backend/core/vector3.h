#pragma once

#include <array>
#include <cmath>
#include <span>

namespace blindspot {

struct Vector3 : std::array<double, 3> {
    Vector3 operator+(const Vector3 &other) const { return {at(0) + other[0], at(1) + other[1], at(2) + other[2]}; }
    Vector3 operator*(double factor) const { return {at(0) * factor, at(1) * factor, at(2) * factor}; }
    Vector3 operator-(const Vector3 &other) const { return *this + other * -1; }

    double dot(const Vector3 &other) const { return at(0) * other[0] + at(1) * other[1] + at(2) * other[2]; }
    double length() const { return std::sqrt(dot(*this)); }
    Vector3 unit() const { return *this * (1 / length()); }

    Vector3 cross(const Vector3 &other) const {
        return {at(1) * other[2] - at(2) * other[1], at(2) * other[0] - at(0) * other[2],
                at(0) * other[1] - at(1) * other[0]};
    }
};

/// A box's centre, and its three whole edges, from corners in SceneObject's order.
struct BoxAxes {
    Vector3 centre{};
    std::array<Vector3, 3> edges{};

    explicit BoxAxes(std::span<const double> corners) {
        const auto corner = [&](size_t place) {
            return Vector3{corners[3 * place], corners[3 * place + 1], corners[3 * place + 2]};
        };
        centre = (corner(0) + corner(7)) * 0.5;
        edges = {corner(1) - corner(0), corner(2) - corner(0), corner(4) - corner(0)};
    }
};

} // namespace blindspot
