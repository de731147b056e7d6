#include "scene/sources.h"

#include "core/text.h"

namespace blindspot {

void readOptional(FrameOutline &outline, const std::string &part, const std::filesystem::path &file,
                  const std::function<void(const std::filesystem::path &)> &read) {
    if (!isThere(file)) {
        outline.lacks.push_back({part, "There is no file " + inQuotes(file.string()) + "."});
        return;
    }
    try {
        read(file);
    } catch (const BadInput &fault) {
        outline.lacks.push_back({part, fault.what(), /*isFault=*/true});
    }
}

} // namespace blindspot
