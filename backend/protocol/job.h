#pragma once

#include "core/card.h"
#include "core/frame.h"
#include "core/selection.h"

#include <optional>

namespace blindspot {

/// L-infinity PGD. Amounts are in pixel space, where black is 0 and white is 1.
struct AttackSettings {
    double eps = 8.0 / 255;
    double stepSize = 2.0 / 255;
    int steps = 10;
    int restarts = 1; ///< The start that ends with the highest loss is kept.
    bool randomStart = true;
    int64_t seed = 0;
};

enum class Task : uint8_t { Predict, Plan, Gradient, Attack };

enum class Precision : uint8_t { Float32, Bfloat16 };

/// Everything that decides a job's result, apart from the pixels and the model's bytes.
struct JobSpec {
    Task task = Task::Predict;
    std::string model;
    std::string scene;
    int frame = 0;
    Card card;
    Selection selection;
    AttackSettings attack;
    int repeat = 1; ///< How many times a gradient is taken.
    std::string device = "cpu";
    Precision precision = Precision::Float32;
    std::optional<int64_t> budgetBytes;

    int stepCount() const {
        return task == Task::Attack ? attack.steps * attack.restarts : (task == Task::Gradient ? repeat : 0);
    }
};

struct Job {
    JobSpec spec;
    Frame frame;
};

} // namespace blindspot
