#pragma once

#include <cstdint>
#include <string_view>

namespace blindspot {

enum class NameMatch : uint8_t { None, Contains, Exact };

/// Whether `text` names `camera`, in any case and with any separators: "front-left" is exactly CAM_FRONT_LEFT, and
/// "n015__CAM_FRONT_LEFT__1532402927" contains it. Neither names CAM_FRONT.
NameMatch matchCamera(std::string_view text, std::string_view camera);

} // namespace blindspot
