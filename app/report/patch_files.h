#pragma once

#include "jobs/run/run.h"

#include <QByteArray>

#include <filesystem>

namespace blindspot::report {

/// Null unless the run has trained a patch.
const NamedArray *trainedTexture(const Run &run);

/// Throws BadInput unless it ends in .png or .pdf.
void checkTextureName(const std::filesystem::path &name);

/// A PNG with a pixel for each texel, or a PDF whose page is the patch. Both have its size in centimetres.
QByteArray textureFile(const Run &run, const std::filesystem::path &name);

} // namespace blindspot::report
