#include "core/text.h"
#include "scene/label_maps.h"
#include "scene/lidar_file.h"
#include "scene/sources.h"

#include <charconv>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

/// One sensor's file.
struct Shot {
    std::string drive;
    uint64_t moment = 0;
    uint64_t reach = 0; ///< How much later another sensor's moment may be, and still be of the same frame.
    size_t sensor = 0;
    std::string file;
};

/// The last of the longest runs of digits. A Unix time in seconds with a fraction, as from ROS, gives nanoseconds.
std::string numberIn(std::string_view name) {
    constexpr size_t DigitsOfSeconds = 10;
    constexpr size_t DigitsOfFraction = 9;
    constexpr std::string_view Digits = "0123456789";
    std::string_view longest;
    for (size_t at = name.find_first_of(Digits); at != std::string_view::npos; at = name.find_first_of(Digits, at)) {
        const std::string_view run = name.substr(at, name.find_first_not_of(Digits, at) - at);
        longest = run.size() >= longest.size() ? run : longest;
        at += run.size();
    }
    std::string number(longest);
    if (const std::string_view rest(longest.end(), longest.empty() ? longest.end() : name.end());
        number.size() == DigitsOfSeconds && rest.starts_with('.')) {
        number += rest.substr(1, rest.find_first_not_of(Digits, 1) - 1);
        number.resize(DigitsOfSeconds + DigitsOfFraction, '0');
    }
    return number;
}

/// A tenth of a second, for a Unix time in milli-, micro- or nanoseconds. Other numbers count frames, and must be
/// equal.
uint64_t reachOf(uint64_t moment) {
    for (const uint64_t perSecond : {1'000ULL, 1'000'000ULL, 1'000'000'000ULL}) {
        if (moment / perSecond >= 1'000'000'000 && moment / perSecond < 10'000'000'000)
            return perSecond / 10;
    }
    return 0;
}

/// nuScenes' names are drive__sensor__timestamp. Files without a number are strays.
void addShots(std::vector<Shot> &shots, const Paths &files, size_t sensor) {
    for (const fs::path &file : files) {
        const std::string name = file.stem().string();
        const bool hasDrive = name.find("__") != name.rfind("__");
        const std::string number = numberIn(std::string_view(name).substr(hasDrive ? name.rfind("__") : 0));
        if (uint64_t moment = 0;
            std::from_chars(number.data(), number.data() + number.size(), moment).ec == std::errc())
            shots.push_back({hasDrive ? name.substr(0, name.find("__")) : "", moment, reachOf(moment), sensor,
                             file.filename().string()});
    }
}

class CameraTree : public FrameSource {
public:
    CameraTree(const Listing &tree, Cameras cameras) : cameras_(std::move(cameras)) {
        catalogue.kind = SceneKind::CameraTree;
        const std::string subject = "The scene folder " + inQuotes(tree.folder.string());
        std::vector<Listing> listings;
        for (const std::string &camera : cameras_) {
            if (folders_.emplace_back(tree.folderOf(camera)).empty())
                throw BadInput(joined({subject, " has folders for cameras, but none for ", camera,
                                       "; add it, or name the model's \"cameras\" in its card."},
                                      ""));
            listings.emplace_back(folders_.back());
        }
        LabelMaps maps(cameras_);
        maps.takeFiles(listings);
        if (!maps.taken().empty())
            catalogue.notes.push_back(describeLabelMaps(maps.taken(), tree.folder));
        std::vector<Shot> shots;
        for (size_t view = 0; view < listings.size(); ++view)
            addShots(shots, listings[view].photographs(), view);
        Paths scans = Listing(folders_.emplace_back(tree.folderOf("LIDAR_TOP"))).otherFiles;
        std::erase_if(scans, [](const fs::path &scan) { return scan.extension() != ".bin"; });
        addShots(shots, scans, cameras_.size());
        group(std::move(shots));
        if (frames_.empty())
            throw BadInput(subject + " has no images with a timestamp or a frame's number in their names; name them " +
                           "like " + cameras_.front() + "/0001.jpg.");
    }

    FrameOutline outline(size_t index, const IndexProgress & /*progress*/) override {
        const std::string subject = "Frame " + std::to_string(index) + " of the scene " +
                                    inQuotes(folders_.front().parent_path().string()) + ", at " +
                                    catalogue.frameNames[index] + ",";
        FrameOutline found{.frame = {.cameras = cameras_},
                           .lacks = {{"calibration", "There are no tables, such as v1.0-mini, beside the images."}}};
        for (size_t view = 0; view < cameras_.size(); ++view) {
            const Paths images = filesOf(index, view);
            if (images.empty())
                throw BadInput(subject + " has no image for " + cameras_[view] + "; add it to " +
                               inQuotes(folders_[view].string()) + ", or choose another frame.");
            found.images.push_back(onlyImage(images, cameras_[view], subject, "keep one"));
        }
        if (const Paths scans = filesOf(index, cameras_.size()); !scans.empty())
            readOptional(found, "points", scans.front(),
                         [&](const fs::path &file) { found.frame.points = readLidarPoints(file); });
        return found;
    }

private:
    void group(std::vector<Shot> shots) {
        const auto isUntimed = [](const Shot &shot) { return shot.reach == 0; };
        if (std::ranges::count_if(shots, isUntimed) * 2 < std::ssize(shots)) // Among times, "preview2" is a stray.
            std::erase_if(shots, isUntimed);
        std::ranges::sort(shots, {}, [](const Shot &shot) { return std::tie(shot.drive, shot.moment, shot.file); });
        const auto belongs = [](const Shot &shot, const std::vector<Shot> &frame) {
            const auto isEarlierOfItsSensor = [&](const Shot &other) {
                return other.sensor == shot.sensor && other.moment != shot.moment;
            };
            return shot.drive == frame.front().drive && shot.moment - frame.front().moment <= shot.reach &&
                   std::ranges::none_of(frame, isEarlierOfItsSensor);
        };
        for (Shot &shot : shots) {
            const bool startsAFrame = frames_.empty() || !belongs(shot, frames_.back());
            if (startsAFrame)
                frames_.emplace_back();
            frames_.back().push_back(std::move(shot));
        }
        std::erase_if(frames_, [this](const std::vector<Shot> &frame) {
            return std::ranges::all_of(frame, [this](const Shot &shot) { return shot.sensor == cameras_.size(); });
        });
        for (const std::vector<Shot> &frame : frames_)
            catalogue.addFrame(frame.front().drive, std::to_string(frame.front().moment));
    }

    Paths filesOf(size_t frame, size_t sensor) const {
        Paths files;
        for (const Shot &shot : frames_[frame]) {
            if (shot.sensor == sensor)
                files.push_back(folders_[sensor] / shot.file);
        }
        return files;
    }

    Cameras cameras_;
    Paths folders_; ///< Of each camera, and then of the lidar.
    std::vector<std::vector<Shot>> frames_;
};

} // namespace

Source openCameraTree(const fs::path &folder, const Cameras &cameras) {
    return std::make_unique<CameraTree>(Listing(folder), cameras);
}

} // namespace blindspot
