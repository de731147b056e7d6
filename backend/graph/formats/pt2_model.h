#pragma once

#include "graph/formats/pt2_program.h"
#include "graph/formats/saved_model.h"

namespace blindspot {

std::unique_ptr<SavedModel> runnable(pt2::Program program);

} // namespace blindspot
