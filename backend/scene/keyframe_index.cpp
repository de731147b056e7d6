#include "scene/keyframe_index.h"

#include "core/errors.h"
#include "core/json.h"
#include "core/sha256.h"
#include "scene/limits.h"

#include <sys/stat.h>

namespace blindspot {

// The index is a zip file of CBOR members, so that each has a checksum and is read alone.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capture, token, channel, file, labelFile, size, intrinsics, mount, ego)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Keyframe, captures, categories, boxes, visibilities, attributes, havePoints,
                                   velocities, isAnnotated, microseconds, secondsInScene)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sequence, name, description, firstFrame, frameCount)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Catalogue, kind, sequences, frameNames)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Keyframes, catalogue, firstImages)

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// To be raised whenever the same tables would give another index.
constexpr int IndexFormat = 3;
/// Less is read in a few milliseconds.
constexpr uintmax_t LeastBytesToStore = MiB;

fs::path cacheFolder() {
    for (const auto &[variable, below] : {std::pair("XDG_CACHE_HOME", ""), std::pair("HOME", ".cache")}) {
        if (const char *value = std::getenv(variable); value != nullptr && fs::path(value).is_absolute())
            return fs::path(value) / below / "blindspot";
    }
    return {};
}

fs::path indexFileOf(const fs::path &tables) {
    std::error_code error;
    const fs::path place = fs::canonical(tables, error);
    if (error || cacheFolder().empty() || tableBytes(tables) < LeastBytesToStore)
        return {};
    Sha256 hash;
    hash.add(std::as_bytes(std::span(place.native())));
    return cacheFolder() / ("tables-" + hash.finish().substr(0, 32) + ".index");
}

/// The time of the last change of status is there because copying and unpacking can keep that of modification.
std::string stampOf(const fs::path &tables) {
    json stamp{IndexFormat};
    for (const std::string_view name : TableNames) {
        if (struct stat file{}; stat(tableFile(tables, name).c_str(), &file) == 0)
            stamp.push_back({name, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ctim.tv_sec,
                             file.st_ctim.tv_nsec});
    }
    return stamp.dump();
}

std::string packed(const json &value) {
    std::string bytes;
    json::to_cbor(value, bytes);
    bytes.shrink_to_fit();
    return bytes;
}

using Members = std::vector<std::pair<std::string, std::string_view>>;

/// The cache may be full or read-only, and the scene opens all the same.
bool store(const fs::path &path, const Members &members) try {
    std::vector<ZipMember> parts;
    parts.reserve(members.size());
    for (const auto &[name, bytes] : members)
        parts.push_back({name, {std::as_bytes(std::span(bytes))}});
    fs::create_directories(path.parent_path());
    writeZip(path, parts);
    return true;
} catch (const std::runtime_error &) {
    return false;
}

} // namespace

KeyframeIndex::KeyframeIndex(fs::path tables, const IndexProgress &progress)
    : tables_(std::move(tables)), file_(indexFileOf(tables_)), stamp_(stampOf(tables_)) {
    if (!openStored())
        rebuild(progress);
}

bool KeyframeIndex::openStored() {
    try {
        ZipFile archive(file_, "index");
        if (archive.read("stamp", MiB) != stamp_)
            return false;
        json::from_cbor(archive.read("contents", limits::ArchiveMemberBytes)).get_to(contents_);
        stored_ = std::move(archive);
        return true;
    } catch (const std::exception &) {
        return false;
    }
}

void KeyframeIndex::rebuild(const IndexProgress &progress) {
    const IndexProgress report = progress && tableBytes(tables_) >= LeastBytesToStore ? progress : [](double) {};
    constexpr double ReadingShare = 0.85;
    Keyframes all = readKeyframes(tables_, [&](double share) { report(share * ReadingShare); });
    std::vector<std::string> frames;
    for (Keyframe &frame : all.frames) {
        frames.push_back(packed(std::exchange(frame, {})));
        report(std::lerp(ReadingShare, 1, static_cast<double>(frames.size()) / static_cast<double>(all.frames.size())));
    }
    all.frames = {};
    contents_ = std::move(all);
    members_ = std::move(frames);
    stored_.reset();
    if (file_.empty())
        return;
    const std::string contents = packed(contents_);
    Members members{{"stamp", stamp_}, {"contents", contents}};
    for (size_t index = 0; index < members_.size(); ++index)
        members.emplace_back(std::to_string(index), members_[index]);
    if (!store(file_, members))
        contents_.catalogue.notes.push_back("The tables' index cannot be kept in " +
                                            inQuotes(file_.parent_path().string()) +
                                            ", so they are read each time; set XDG_CACHE_HOME to a folder with room.");
}

Keyframe KeyframeIndex::keyframe(size_t index, const IndexProgress &progress) {
    if (stored_) {
        try {
            return json::from_cbor(stored_->read(std::to_string(index), limits::ArchiveMemberBytes)).get<Keyframe>();
        } catch (const std::exception &) {
            if (stampOf(tables_) != stamp_)
                throw BadInput("The tables in " + inQuotes(tables_.string()) + " have changed; open the scene again.");
            rebuild(progress);
        }
    }
    return json::from_cbor(members_.at(index)).get<Keyframe>();
}

} // namespace blindspot
