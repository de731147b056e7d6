#pragma once

#include <cstdint>
#include <string_view>

namespace blindspot {

enum class NameMatch : uint8_t { None, Contains, Exact };

/// Whether `text` names `camera`, in any case and with any separators: "front-left" is exactly CAM_FRONT_LEFT, and
/// "n015__CAM_FRONT_LEFT__1532402927" contains it. Neither names CAM_FRONT.
NameMatch matchCamera(std::string_view text, std::string_view camera);

/// Such as "cam0", "CAM_TOP" or "ring_front_left", but not "camera" or "left", which may be what a photograph shows.
bool isLikeCameraName(std::string_view name);
/// Whether it says front, back, rear, left or right.
bool namesDirection(std::string_view name);

} // namespace blindspot
