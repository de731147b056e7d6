#pragma once

#include "core/frame.h"

namespace blindspot {

/// RoboBEV's eight, by Xie et al., 2023.
enum class Corruption : uint8_t { None, CameraCrash, FrameLost, Quantisation, Dark, Bright, MotionBlur, Fog, Snow };
enum class Severity : uint8_t { Easy, Moderate, Hard };

struct CorruptionLevel {
    Corruption kind = Corruption::None;
    Severity severity = Severity::Moderate;

    auto operator<=>(const CorruptionLevel &) const = default;
};

/// What decides a corruption's draws, besides the camera's name.
struct CorruptionSeed {
    int64_t seed = 0;
    int frame = 0;
};

/// Whether it takes whole cameras out, which means nothing for unrelated images.
constexpr bool needsRig(Corruption kind) { return kind == Corruption::CameraCrash || kind == Corruption::FrameLost; }

/// Shaped as a view of Frame::pixels.
Array<uint8_t> corruptedView(const Frame &frame, size_t view, CorruptionLevel level, CorruptionSeed seed);

} // namespace blindspot
