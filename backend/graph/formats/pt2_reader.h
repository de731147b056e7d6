#pragma once

#include "graph/formats/archive.h"
#include "graph/formats/pt2_program.h"

namespace blindspot {

/// Nothing is unpickled. Throws UnsupportedModel if the archive is damaged, or uses what cannot be run.
pt2::Program readPt2(ModelArchive &archive);

} // namespace blindspot
