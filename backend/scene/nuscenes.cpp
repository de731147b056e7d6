#include "core/nuscenes_matching.h"
#include "core/text.h"
#include "scene/box_masks.h"
#include "scene/camera_names.h"
#include "scene/can_bus.h"
#include "scene/image_file.h"
#include "scene/keyframe_index.h"
#include "scene/label_file.h"
#include "scene/lidar_file.h"
#include "scene/nuscenes_splits.h"
#include "scene/nuscenes_truth.h"
#include "scene/occupancy_file.h"
#include "scene/sources.h"

#include <opencv2/core.hpp>
#include <opencv2/core/affine.hpp>
#include <opencv2/core/quaternion.hpp>

namespace blindspot {
namespace {

namespace fs = std::filesystem;
using Captures = std::vector<const Capture *>;

cv::Affine3d transformOf(std::span<const double> pose) {
    return {cv::Quatd(pose[3], pose[4], pose[5], pose[6]).toRotMat3x3(), cv::Vec3d(pose[0], pose[1], pose[2])};
}

cv::Affine3d toWorld(const Capture &capture) { return transformOf(capture.ego) * transformOf(capture.mount); }

/// Which table lacks a row for one of the sensors, as a sentence. Empty if none does.
std::string gapInCalibration(const Captures &views, const Capture *lidar) {
    if (lidar == nullptr)
        return "sample_data.json has no lidar for this keyframe, and calibration is relative to it.";
    Captures sensors = views;
    sensors.push_back(lidar);
    for (const Capture *sensor : sensors) {
        if (sensor->mount.empty() || (sensor != lidar && sensor->intrinsics.empty()))
            return "calibrated_sensor.json has no sound row for " + sensor->channel + ".";
        if (sensor->ego.empty())
            return "ego_pose.json has no sound row for " + sensor->channel + ".";
    }
    return {};
}

Array<double> arrayOf(const cv::Affine3d &transform) {
    return {{4, 4}, std::vector(std::begin(transform.matrix.val), std::end(transform.matrix.val))};
}

/// With the heading that the devkit's quaternions give, as Cross-View Transformers take it.
cv::Affine3d egoToLevel(const Capture &lidar) {
    const cv::Matx33d turn = transformOf(lidar.ego).rotation();
    const cv::Affine3d heading(cv::Vec3d(0, 0, std::atan2(-turn(0, 1), turn(0, 0))));
    return {heading.rotation().t() * turn};
}

Calibration calibrationOf(const Captures &views, const Capture &lidar) {
    std::vector<double> egoToCamera;
    std::vector<double> intrinsics;
    std::vector<double> lidarToCamera;
    for (const Capture *view : views) {
        const cv::Matx44d toCamera = (toWorld(*view).inv(cv::DECOMP_LU) * toWorld(lidar)).matrix;
        std::ranges::copy(view->intrinsics, std::back_inserter(intrinsics));
        std::ranges::copy(toCamera.val, std::back_inserter(lidarToCamera));
        const cv::Matx44d mounted = transformOf(view->mount).inv(cv::DECOMP_LU).matrix;
        std::ranges::copy(mounted.val, std::back_inserter(egoToCamera));
    }
    return {{{std::ssize(views), 3, 3}, std::move(intrinsics)},
            {{std::ssize(views), 4, 4}, std::move(lidarToCamera)},
            arrayOf(transformOf(lidar.mount)),
            {{std::ssize(views), 4, 4}, std::move(egoToCamera)},
            arrayOf(egoToLevel(lidar))};
}

std::vector<SceneObject> objectsOf(const Keyframe &keyframe, const Capture &lidar) {
    const cv::Affine3d fromWorld = toWorld(lidar).inv(cv::DECOMP_LU);
    std::vector<SceneObject> objects;
    for (const std::string &category : keyframe.categories) {
        const auto box = std::span(keyframe.boxes).subspan(objects.size() * Keyframe::BoxSize, Keyframe::BoxSize);
        const cv::Affine3d toLidar = fromWorld * transformOf(box);
        const cv::Vec3d size(box[PoseSize + 1], box[PoseSize], box[PoseSize + 2]); // Its length lies along its x.
        SceneObject &object = objects.emplace_back(
            SceneObject{.category = category, .visibility = keyframe.visibilities.at(objects.size())});
        for (unsigned corner = 0; corner < 8; ++corner) {
            const auto side = [corner](unsigned bit) { return (corner & bit) != 0 ? 0.5 : -0.5; };
            const cv::Vec3d place = toLidar * size.mul({side(1), side(2), side(4)});
            std::ranges::copy(place.val, std::back_inserter(object.corners));
        }
    }
    return objects;
}

template <size_t Count> std::array<double, Count> numbersFrom(const std::vector<double> &all, size_t first) {
    std::array<double, Count> part{};
    for (double &number : part)
        number = all.at(first++);
    return part;
}

std::vector<WorldBox> trueBoxesOf(const Keyframe &keyframe) {
    std::vector<WorldBox> boxes;
    for (size_t place = 0; place < keyframe.categories.size(); ++place) {
        const std::string &category = keyframe.categories[place];
        const std::optional<int> label =
            category == "static_object.bicycle_rack" ? WorldBox::BicycleRack : detectionClassOf(category);
        const size_t first = place * Keyframe::BoxSize;
        if (label)
            boxes.push_back({.label = *label,
                             .centre = numbersFrom<3>(keyframe.boxes, first),
                             .size = numbersFrom<3>(keyframe.boxes, first + PoseSize),
                             .rotation = numbersFrom<4>(keyframe.boxes, first + 3),
                             .velocity = numbersFrom<2>(keyframe.velocities, 2 * place),
                             .attribute = keyframe.attributes.at(place),
                             .hasPoints = keyframe.havePoints.at(place),
                             .object = static_cast<int>(place)});
    }
    return boxes;
}

const Capture *lidarOf(const Keyframe &keyframe) {
    for (const std::string_view start : {"lidar_top", "lidar"}) {
        for (const Capture &capture : keyframe.captures) {
            if (lowerCase(capture.channel).starts_with(start))
                return &capture;
        }
    }
    return nullptr;
}

/// By name, since the tables are often a link from the data root to another disk.
fs::path folderAbove(const fs::path &tables) {
    return (fs::absolute(tables) / "").lexically_normal().parent_path().parent_path();
}

class NuScenes : public FrameSource {
public:
    NuScenes(fs::path tables, Card card, const IndexProgress &progress)
        : tables_(std::move(tables)), root_(folderAbove(tables_)), card_(std::move(card)), index_(tables_, progress) {
        catalogue = index_.contents().catalogue;
        assignSplits(catalogue, lastPartOf(tables_));
        const std::vector<std::string> &images = index_.contents().firstImages;
        const auto holdsImages = [&](const fs::path &root) {
            return std::ranges::any_of(images, [&](const std::string &image) { return hasFile(root, image); });
        };
        // The tables may lie among the files, or be a link to elsewhere.
        for (const fs::path &other : {tables_, fs::weakly_canonical(tables_).parent_path()})
            root_ = !holdsImages(root_) && holdsImages(other) ? other : root_;
        for (size_t place = 0; place < images.size(); ++place)
            catalogue.sequences.at(place).hasImages = hasFile(root_, images[place]);
    }

    FrameOutline outline(size_t index, const IndexProgress &progress) override {
        const Keyframe keyframe = index_.keyframe(index, progress);
        const Capture *lidar = lidarOf(keyframe);
        FrameOutline found{.frame = {.cameras = card_.cameras}};
        Captures views;
        for (const std::string &camera : card_.cameras) {
            const Capture &view = *views.emplace_back(&captureOf(camera, keyframe, index));
            found.images.push_back(root_ / view.file);
            found.calibratedSizes.push_back(view.size);
        }
        found.whyNoImages = whyNoImages(found.images, index);
        if (const std::string gap = gapInCalibration(views, lidar); !gap.empty()) {
            found.lacks = {{"calibration", gap}, {"objects", "Boxes need calibration."}};
        } else {
            found.frame.calibration = calibrationOf(views, *lidar);
            found.frame.objects = objectsOf(keyframe, *lidar);
            if (keyframe.isAnnotated)
                found.frame.boxMasks = drawBoxMasks(found.frame, card_);
            if (keyframe.isAnnotated && std::ranges::any_of(card_.heads(), &OutputCard::isBoxes3d))
                found.frame.trueBoxes = trueBoxesOf(keyframe);
            if (std::ranges::any_of(card_.heads(), &OutputCard::isTrajectory))
                found.frame.nextPoses = posesAfter(index, keyframe.secondsInScene, *lidar, progress);
            if (found.frame.objects.empty())
                found.lacks.push_back({"objects", "The tables have no annotations for this keyframe."});
        }
        addPoints(found, lidar);
        const std::string &scene = catalogue.sequenceOf(static_cast<int>(index)).name;
        if (card_.needsEgo() && lidar != nullptr && !lidar->ego.empty())
            found.frame.ego = {numbersFrom<3>(lidar->ego, 0), numbersFrom<4>(lidar->ego, 3), keyframe.secondsInScene,
                               canBusAt(scene, keyframe.microseconds, found)};
        const fs::path truth = root_ / "gts" / scene / catalogue.frameNames[index];
        if (isThere(truth / "labels.png"))
            found.frame.labels = readLabelImage(truth / "labels.png");
        readOptional(found, "voxel_labels", truth / "labels.npz",
                     [&](const fs::path &file) { found.frame.voxelLabels = readVoxelLabels(file); });
        return found;
    }

    SampleTruth truthOf(size_t index) {
        const Keyframe keyframe = index_.keyframe(index, {});
        const Capture *lidar = lidarOf(keyframe);
        if (!keyframe.isAnnotated)
            throw BadInput("The tables " + inQuotes(tables_.string()) +
                           " have no annotations to score against; the test split's are not published.");
        if (lidar == nullptr || lidar->ego.empty())
            throw BadInput(subjectOf(index) + " has no ego pose for its lidar, from which ranges are measured; "
                                              "copy sample_data.json and ego_pose.json again.");
        return {trueBoxesOf(keyframe), numbersFrom<3>(lidar->ego, 0)};
    }

private:
    static bool hasFile(const fs::path &root, const std::string &file) { return !file.empty() && isThere(root / file); }

    /// Empty if the card does not take it. Some scenes have no messages, and models were trained with zeros for them.
    std::vector<double> canBusAt(const std::string &scene, double microseconds, FrameOutline &found) {
        if (std::ranges::count(card_.arguments, "can_bus", &ArgumentCard::from) == 0)
            return {};
        const Paths folders{root_ / "can_bus", folderAbove(root_) / "can_bus", root_ / ".." / "can_bus"};
        const auto folder = std::ranges::find_if(folders, isThere);
        if (folder == folders.end()) {
            found.lacks.push_back({"can_bus",
                                   "The model takes the CAN bus, but gets zeros for acceleration, rotation rate and "
                                   "velocity; unpack nuScenes' CAN bus expansion into " +
                                       inQuotes(folders.front().string()) + ".",
                                   /*isFault=*/true});
            return {};
        }
        std::vector<double> numbers;
        readOptional(found, "can_bus", *folder / (scene + "_pose.json"), [&](const fs::path &file) {
            if (!canBus_ || canBus_->file() != file)
                canBus_.emplace(file);
            numbers = canBus_->after(microseconds);
        });
        return numbers;
    }

    /// For three seconds, or as far as the scene's keyframes follow one another at 2 Hz.
    Array<double> posesAfter(size_t index, double seconds, const Capture &lidar, const IndexProgress &progress) {
        const Sequence &scene = catalogue.sequenceOf(static_cast<int>(index));
        const cv::Affine3d fromWorld = toWorld(lidar).inv(cv::DECOMP_LU);
        std::vector<double> poses;
        for (size_t ahead = 1; ahead <= 6 && std::cmp_less(index + ahead, scene.firstFrame + scene.frameCount);
             ++ahead) {
            const Keyframe next = index_.keyframe(index + ahead, progress);
            const Capture *later = lidarOf(next);
            if (!gapInCalibration({}, later).empty() ||
                std::abs(next.secondsInScene - seconds - 0.5 * static_cast<double>(ahead)) > 0.24)
                break;
            const cv::Matx44d pose = (fromWorld * toWorld(*later)).matrix;
            std::ranges::copy(pose.val, std::back_inserter(poses));
        }
        const int64_t count = std::ssize(poses) / 16;
        return count > 0 ? Array<double>({count, 4, 4}, std::move(poses)) : Array<double>();
    }

    std::string subjectOf(size_t index) const {
        return "Frame " + std::to_string(index) + " of the tables " + inQuotes(tables_.string());
    }

    const Capture &captureOf(const std::string &camera, const Keyframe &keyframe, size_t index) const {
        const Capture *named = nullptr;
        Paths images;
        Cameras others;
        for (const Capture &capture : keyframe.captures) {
            if (matchCamera(capture.channel, camera) != NameMatch::Exact) {
                if (hasImageExtension(capture.file))
                    others.push_back(capture.channel);
            } else if (named == nullptr || named->file != capture.file) {
                named = &capture;
                images.emplace_back(capture.file);
            }
        }
        if (named == nullptr)
            throw BadInput(subjectOf(index) + " has no image for " + camera +
                           (others.empty() ? "" : ", only for " + joined(others)) +
                           "; choose another frame, or name the model's \"cameras\" in its card.");
        onlyImage(images, camera, subjectOf(index), "leave 'is_key_frame' true for one in sample_data.json");
        return *named;
    }

    std::string whyNoImages(const Paths &images, size_t index) const {
        const auto missing = std::ranges::find_if_not(images, isThere);
        if (missing == images.end())
            return {};
        const Sequence &present = catalogue.sequenceOf(catalogue.firstPresentFrame());
        const bool isElsewhere = present.hasImages && !catalogue.sequenceOf(static_cast<int>(index)).hasImages;
        return subjectOf(index) + " needs the image " + inQuotes(missing->string()) +
               ", which is missing; unpack the data set's images into " + inQuotes(root_.string()) +
               (isElsewhere ? ", or choose a frame that has them, such as " + std::to_string(present.firstFrame) : "") +
               ".";
    }

    void addPoints(FrameOutline &found, const Capture *lidar) const {
        Frame &frame = found.frame;
        if (lidar == nullptr)
            found.lacks.push_back({"points", "sample_data.json has no lidar for this keyframe."});
        else
            readOptional(found, "points", root_ / lidar->file,
                         [&](const fs::path &file) { frame.points = readLidarPoints(file); });
        if (lidar == nullptr || frame.points.empty()) {
            found.lacks.push_back({"point_labels", "There are no points to label."});
            return;
        }
        const fs::path usual = fs::path("lidarseg") / lastPartOf(tables_) / (lidar->token + "_lidarseg.bin");
        readOptional(found, "point_labels", root_ / (lidar->labelFile.empty() ? usual : fs::path(lidar->labelFile)),
                     [&](const fs::path &file) { frame.pointLabels = readPointLabels(file, frame.points.shape()[0]); });
    }

    fs::path tables_;
    fs::path root_;
    Card card_;
    KeyframeIndex index_;
    std::optional<CanBus> canBus_; ///< Of the scene that was read last.
};

} // namespace

NuScenesTruth::NuScenesTruth(const fs::path &root, const IndexProgress &progress)
    : source_(recognise(root, {}, progress)) {
    if (source_->catalogue.kind != SceneKind::NuScenes)
        throw BadInput("The scene " + inQuotes(root.string()) +
                       " has no nuScenes tables; give the data root, which holds a folder such as v1.0-trainval.");
}

const Catalogue &NuScenesTruth::catalogue() const { return source_->catalogue; }

SampleTruth NuScenesTruth::of(int frame) const {
    return dynamic_cast<NuScenes &>(*source_).truthOf(static_cast<size_t>(frame));
}

bool holdsTables(const fs::path &folder) { return isThere(tableFile(folder, TableNames.front())); }

Source openNuScenes(const Paths &versions, const Card &card, const IndexProgress &progress) {
    constexpr auto Preferred = std::to_array<std::string_view>({"v1.0-trainval", "v1.0-mini", "v1.0-test"});
    const fs::path chosen = std::ranges::min(
        versions, {}, [&](const fs::path &version) { return std::ranges::find(Preferred, lastPartOf(version)); });
    Source source = std::make_unique<NuScenes>(chosen, card, progress);
    std::vector<std::string> others;
    for (const fs::path &version : versions) {
        if (version != chosen)
            others.push_back(lastPartOf(version));
    }
    if (!others.empty())
        source->catalogue.notes.push_back("The tables are those of " + lastPartOf(chosen) + "; for " +
                                          joined(others, " or ") + ", give its folder as the scene.");
    return source;
}

} // namespace blindspot
