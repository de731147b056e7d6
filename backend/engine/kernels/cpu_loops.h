#pragma once

#include <ATen/Parallel.h>
#include <c10/core/ScalarType.h>

#include <array>
#include <atomic>
#include <cstring>
#include <functional>

// Compiles a function, with all that it calls, once for each instruction set; the loader picks the best that the
// processor has. Clang cannot do so for templates, and gets the baseline.
#if defined(__x86_64__) && !defined(__clang__)
#define BLINDSPOT_FOR_EACH_ISA __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define BLINDSPOT_FOR_EACH_ISA
#endif

namespace blindspot {

/// One of AVX2's registers, for sums that must stay in them.
template <class T> struct Vector {
    static Vector at(const T *first) {
        Vector loaded;
        std::memcpy(&loaded.lanes, first, sizeof(lanes));
        return loaded;
    }
    void store(T *first) const { std::memcpy(first, &lanes, sizeof(lanes)); }

    T lanes __attribute__((vector_size(32)));
};

/// Joins the halves until one number is left, which the compiler can do in vectors without reordering.
template <class T, size_t Width, class Join = std::plus<T>> T total(const std::array<T, Width> &lanes, Join join = {}) {
    if constexpr (Width == 1) {
        return lanes[0];
    } else {
        std::array<T, Width / 2> halves{};
#ifdef _OPENMP
#pragma omp simd
#endif
        for (size_t lane = 0; lane < Width / 2; ++lane)
            halves[lane] = join(lanes[lane], lanes[lane + Width / 2]);
        return total(halves, join);
    }
}

/// Calls `action` with each task and the number of the thread that takes it, which is the next that is free.
template <class Action> void forEachTask(int64_t tasks, const Action &action) {
    std::atomic<int64_t> next = 0;
    at::parallel_for(0, std::min<int64_t>(at::get_num_threads(), tasks), 1, [&](int64_t thread, int64_t /*end*/) {
        for (int64_t task = next++; task < tasks; task = next++)
            action(task, thread);
    });
}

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
