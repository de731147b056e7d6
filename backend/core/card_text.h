#pragma once

#include "core/card.h"

namespace blindspot {

/// Throws BadInput with the end of a sentence about the card, as in "has the unknown key ...".
Card parseCard(const std::string &text);

/// Plain JSON, whatever its keys. Empty if the text is not JSON with comments.
std::string withoutComments(const std::string &text);

/// The JSON that parseCard() reads, without the keys that have their defaults.
std::string cardText(const Card &card);

} // namespace blindspot
