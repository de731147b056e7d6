#pragma once

#include <nlohmann/json.hpp>

#include <cmath>
#include <limits>
#include <utility>

// Include this in place of nlohmann's header. By itself, that casts any number to any integer type, so that 2^32 + 5
// is read as 5, and 1e308 is undefined behaviour.
template <class Whole>
    requires(std::is_integral_v<Whole> && sizeof(Whole) >= sizeof(int))
struct nlohmann::adl_serializer<Whole> { // NOLINT(readability-identifier-naming)
    // NOLINTNEXTLINE(readability-identifier-naming)
    template <class Json> static void to_json(Json &stored, Whole value) { nlohmann::to_json(stored, value); }

    // NOLINTNEXTLINE(readability-identifier-naming)
    template <class Json> static void from_json(const Json &stored, Whole &value) {
        if (stored.is_number() && !fits(stored)) {
#if NLOHMANN_JSON_VERSION_MINOR >= 11
            const Json *context = &stored;
#else
            const Json &context = stored;
#endif
            throw Json::type_error::create(302, stored.dump() + " is not a whole number within range", context);
        }
        nlohmann::from_json(stored, value);
    }

private:
    template <class Json> static bool fits(const Json &number) {
        if (number.is_number_unsigned())
            return std::in_range<Whole>(number.template get_ref<const typename Json::number_unsigned_t &>());
        if (number.is_number_integer())
            return std::in_range<Whole>(number.template get_ref<const typename Json::number_integer_t &>());
        const double real = number.template get_ref<const typename Json::number_float_t &>();
        return real == std::trunc(real) && real >= static_cast<double>(std::numeric_limits<Whole>::min()) &&
               real < std::ldexp(1.0, std::numeric_limits<Whole>::digits);
    }
};
