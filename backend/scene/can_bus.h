#pragma once

#include <filesystem>
#include <vector>

namespace blindspot {

/// One scene's `pose` messages from nuScenes' CAN bus expansion.
class CanBus {
public:
    /// Throws BadInput, naming the file and the row.
    explicit CanBus(std::filesystem::path file);

    const std::filesystem::path &file() const { return file_; }
    /// As EgoState::canBus, of the first message after that moment, or else of the last. BEVFormer's converter looks
    /// for the message before, but reads these numbers from the one at which its search stopped.
    std::vector<double> after(double microseconds) const;

private:
    std::filesystem::path file_;
    std::vector<std::pair<double, std::vector<double>>> messages_;
};

} // namespace blindspot
