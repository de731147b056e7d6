#pragma once

#include "core/patch.h"

namespace blindspot {

/// "80x60", in centimetres, as --size takes it.
std::string patchSizeText(const PatchSpec &patch);

/// "8,0,0,0,90", as --on-plane takes it.
std::string patchPoseText(const std::array<double, 5> &pose);

/// "patch of 80x60 cm on each car".
std::string patchText(const PatchSpec &patch);

} // namespace blindspot
