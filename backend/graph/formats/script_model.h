#pragma once

#include "graph/formats/archive.h"
#include "graph/formats/saved_model.h"

namespace blindspot {

/// Traced or scripted. LibTorch's reader builds tensors, containers and the archive's own classes, and no Python
/// object. Throws UnsupportedModel.
std::unique_ptr<SavedModel> readTorchScript(ModelArchive &archive);

} // namespace blindspot
