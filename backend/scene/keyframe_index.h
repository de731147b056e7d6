#pragma once

#include "scene/keyframes.h"
#include "scene/zip_file.h"

#include <optional>

namespace blindspot {

/// The keyframes of a folder of tables. Large tables are read once, and an index of them is kept in the user's cache
/// folder. One that is stale or damaged is made again, and if it cannot be written, it is kept in memory.
class KeyframeIndex {
public:
    /// Throws BadInput for unsound tables.
    KeyframeIndex(std::filesystem::path tables, const IndexProgress &progress);

    /// With the catalogue and the first images, but no frames.
    const Keyframes &contents() const { return contents_; }
    Keyframe keyframe(size_t index, const IndexProgress &progress);

private:
    bool openStored();
    void rebuild(const IndexProgress &progress);

    std::filesystem::path tables_;
    std::filesystem::path file_; ///< Empty if no index is to be stored.
    std::string stamp_;
    Keyframes contents_;
    std::optional<ZipFile> stored_;
    std::vector<std::string> members_; ///< Of each keyframe, while there is no stored index.
};

} // namespace blindspot
