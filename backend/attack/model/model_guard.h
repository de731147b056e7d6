#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace blindspot {

/// Keeps a job to the model that it began with. The file is read again for each frame that has another size or
/// calibration, and may by then have been moved or replaced.
class ModelGuard {
public:
    /// With no SHA-256, the model is the one that the first check finds.
    ModelGuard(std::string path, std::string sha256) : path_(std::move(path)), sha256_(std::move(sha256)) {}

    /// Throws std::runtime_error, after which the run can be resumed, unless the file has that SHA-256. It is hashed
    /// the first time, and after anything has been done to it.
    void check();

private:
    std::string path_;
    std::string sha256_;
    std::array<int64_t, 6> stamp_{};
};

} // namespace blindspot
