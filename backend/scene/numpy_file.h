#pragma once

#include "core/array.h"

#include <filesystem>

// NumPy's .npy and .npz. Nothing is unpickled.
namespace blindspot {

/// One array in the bytes of an .npy file, which must outlive it. Errors are BadInput with a clause.
class NumpyArray {
public:
    explicit NumpyArray(std::string_view file);

    const Shape &shape() const { return shape_; }
    /// These two give the values row by row.
    std::vector<uint8_t> bytes() const;
    std::vector<float> finiteFloats() const;

private:
    uint64_t bitsAt(size_t place) const;

    Shape shape_;
    char kind_ = 'u';
    size_t valueBytes_ = 1;
    bool isBigEndian_ = false;
    bool isColumnMajor_ = false;
    std::string_view values_;
};

/// The finite floats of an .npz file, or of an .npy file under `loneName`. Throws BadInput, naming the file.
std::vector<NamedArray> readFloatArrays(const std::filesystem::path &path, const std::string &role,
                                        const std::string &loneName);

} // namespace blindspot
