#pragma once

#include <c10/core/ScalarType.h>

// Compiles a function, with all that it calls, once for each instruction set; the loader picks the best that the
// processor has. Clang cannot do so for templates, and gets the baseline.
#if defined(__x86_64__) && !defined(__clang__)
#define BLINDSPOT_FOR_EACH_ISA __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define BLINDSPOT_FOR_EACH_ISA
#endif

namespace blindspot {

inline bool isFloatOrDouble(c10::ScalarType type) { return type == c10::kFloat || type == c10::kDouble; }

/// Calls `action` with a value of the C++ type for `type`, which must be float or double.
template <class Action> void withFloatOrDouble(c10::ScalarType type, const Action &action) {
    if (type == c10::kDouble)
        action(double{});
    else
        action(float{});
}

/// As withFloatOrDouble, and for bfloat16 too.
template <class Action> void withRealType(c10::ScalarType type, const Action &action) {
    if (type == c10::kBFloat16)
        action(c10::BFloat16{});
    else
        withFloatOrDouble(type, action);
}

} // namespace blindspot
