#pragma once

#include "core/card.h"

#include <filesystem>

namespace blindspot {

/// `m.json`, for `m.pt2`. So too for `m.py:f`, unless that has `m.f.json` to itself.
std::filesystem::path cardPathOf(const std::filesystem::path &model);

/// The card beside the model, or else the one inside it, as it is written. Empty if there is neither.
std::optional<std::string> readCardText(const std::filesystem::path &model);

/// That card, or the defaults. Throws BadInput for a card that is not sound.
Card loadCard(const std::filesystem::path &model);

} // namespace blindspot
