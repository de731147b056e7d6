#pragma once

#include "window/open_inputs.h"

class QWidget;

namespace blindspot {

/// Shows the dialog for a model's card, which need not be sound, on a frame of the scene or else on the open frame.
/// Saving writes the card beside the model, and opens the two.
void editCard(OpenInputs &open, Background &background, const InputPaths &paths, QWidget *window);

} // namespace blindspot
