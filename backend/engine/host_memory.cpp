#include "engine/host_memory.h"

#include "core/text.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <optional>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

/// The number after `key` in a file of lines that begin with a key.
std::optional<int64_t> numberAfter(const fs::path &path, std::string_view key) {
    std::ifstream file(path);
    for (std::string word; file >> word;) {
        if (int64_t number = 0; word == key && file >> number)
            return number;
    }
    return {};
}

/// Nothing if the file is missing, or says "max".
std::optional<int64_t> soleNumber(const fs::path &path) {
    int64_t number = 0;
    return std::ifstream(path) >> number ? std::optional(number) : std::nullopt;
}

int64_t ownStatusBytes(std::string_view key) { return numberAfter("/proc/self/status", key).value_or(0) * KiB; }

struct ControlGroupFiles {
    const char *mount;
    const char *limit;
    const char *usage;
    const char *reclaimable;
};

constexpr ControlGroupFiles Version1{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
                                     "total_inactive_file"};
constexpr ControlGroupFiles Version2{"sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"};

/// A limit on any ancestor applies too. Inside a container only the mount's top may exist.
int64_t roomInGroup(const fs::path &systemRoot, const ControlGroupFiles &files, fs::path group) {
    int64_t room = INT64_MAX;
    for (bool isTop = false; !isTop; group = group.parent_path()) {
        isTop = group.empty();
        const fs::path folder = systemRoot / files.mount / group;
        if (const auto limit = soleNumber(folder / files.limit)) {
            const int64_t cache = numberAfter(folder / "memory.stat", files.reclaimable).value_or(0);
            room = std::min(room, *limit - std::max<int64_t>(soleNumber(folder / files.usage).value_or(0) - cache, 0));
        }
    }
    return room;
}

} // namespace

int64_t residentBytes() { return ownStatusBytes("VmRSS:"); }

int64_t residentBytesOf(int process) {
    return numberAfter(fs::path("/proc") / std::to_string(process) / "status", "VmRSS:").value_or(0) * KiB;
}

int64_t peakResidentBytes() { return ownStatusBytes("VmHWM:"); }

void resetPeakResidentBytes() { std::ofstream("/proc/self/clear_refs") << 5; }

int64_t availableHostBytes(const fs::path &systemRoot) {
    int64_t available = numberAfter(systemRoot / "proc/meminfo", "MemAvailable:").value_or(INT64_MAX / GiB) * KiB;
    std::ifstream groups(systemRoot / "proc/self/cgroup");
    for (std::string number, controllers, path;
         std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
        if (controllers.empty() || controllers.find("memory") != std::string::npos) {
            const ControlGroupFiles &files = controllers.empty() ? Version2 : Version1;
            available = std::min(available, roomInGroup(systemRoot, files, fs::path(path).relative_path()));
        }
    }
    return std::max<int64_t>(available, 0);
}

int64_t totalHostBytes() { return numberAfter("/proc/meminfo", "MemTotal:").value_or(64 * MiB) * KiB; }

int64_t reservableAddressBytes() {
    const int64_t generous = 4 * totalHostBytes();
    rlimit limit{};
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return generous;
    // Threads' stacks and heaps need addresses too.
    const int64_t left = static_cast<int64_t>(limit.rlim_cur) - ownStatusBytes("VmSize:");
    return std::clamp(std::max(left - GiB, left / 2), 16 * MiB, generous);
}

} // namespace blindspot
