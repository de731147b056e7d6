#pragma once

#include "core/array.h"
#include "project/output_file.h"

// NumPy's .npy format, version 1, and .npz. Files are replaced as a whole or not at all.
namespace blindspot {

void addNpy(OutputFiles &files, const std::filesystem::path &path, const Array<float> &array);
void writeNpz(const std::filesystem::path &path, const std::vector<NamedArray> &arrays);

} // namespace blindspot
