#include "jobs/options/fingerprint.h"

#include "core/errors.h"
#include "core/sha256.h"
#include "core/text.h"
#include "jobs/remote/questions.h"

#include <bit>
#include <cmath>

// Projects store these hashes, so a change in what goes into them needs new CurrentRules.
namespace blindspot {
namespace {

/// The sample of frames stops at whichever limit comes first. docs/command-line.md states both.
constexpr int64_t MostImages = 2048;
constexpr int64_t MostBytes = 256 * MiB;

struct Cost {
    int64_t images = 0;
    int64_t bytes = 0;
};

void addText(Sha256 &hash, const std::string &text) {
    hash.add(std::as_bytes(std::span(text.c_str(), text.size() + 1)));
}

template <class T> void addArray(Sha256 &hash, const Array<T> &array) {
    addText(hash, formatShape(array.shape()));
    hash.add(std::as_bytes(array.elements()));
}

/// Rounded, since another machine may compute other last bits from the same tables.
void addMatrices(Sha256 &hash, const Array<double> &matrices) {
    for (const double value : matrices.elements())
        addText(hash, std::to_string(std::llround(value * 1e4)));
}

template <size_t Count> void addNumbers(Sha256 &hash, const std::array<double, Count> &numbers) {
    for (const double value : numbers)
        addText(hash, std::isnan(value) ? "unknown" : std::to_string(std::llround(value * 1e4)));
}

void addMotionAndBoxes(Sha256 &hash, const Frame &frame) {
    if (const std::optional<EgoState> &ego = frame.ego) {
        addNumbers(hash, ego->position);
        addNumbers(hash, ego->rotation);
        addNumbers(hash, std::array{ego->seconds});
        hash.add(std::as_bytes(std::span(ego->canBus)));
    }
    for (const WorldBox &box : frame.trueBoxes.value_or(std::vector<WorldBox>())) {
        addNumbers(hash, std::array{1.0 * box.label, 1.0 * box.attribute, box.hasPoints ? 1.0 : 0.0});
        addNumbers(hash, box.centre);
        addNumbers(hash, box.size);
        addNumbers(hash, box.rotation);
        addNumbers(hash, box.velocity);
    }
    for (const ImageBox &box : frame.imageBoxes.value_or(std::vector<ImageBox>())) {
        addNumbers(hash, std::array{1.0 * box.view, 1.0 * box.label, box.isCrowd ? 1.0 : 0.0});
        addNumbers(hash, box.area);
    }
}

std::string sha256OfFrame(const Scene &scene, int index, Cost &cost) try {
    const FrameOutline outline = scene.outline(index);
    const Frame &frame = outline.frame;
    Sha256 hash;
    for (const Array<uint8_t> &labels : {frame.labels, frame.pointLabels, frame.voxelLabels})
        addArray(hash, labels);
    addArray(hash, frame.viewClasses);
    addArray(hash, frame.points);
    for (const Array<double> &matrices :
         {frame.calibration.intrinsics, frame.calibration.lidarToCamera, frame.calibration.lidarToEgo})
        addMatrices(hash, matrices);
    // What follows adds nothing for a frame without it, so that stored hashes hold.
    for (const Array<int32_t> &labels : frame.viewLabels) {
        addArray(hash, labels);
        cost.bytes += std::ssize(labels.elements());
    }
    for (const BoxMasks &masks : frame.boxMasks)
        addArray(hash, masks.cells);
    addMatrices(hash, frame.nextPoses);
    addMotionAndBoxes(hash, frame);
    cost.images += std::ssize(outline.images);
    cost.bytes += std::ssize(std::as_bytes(frame.points.elements()));
    for (const std::filesystem::path &image : outline.images) {
        addText(hash, sha256OfFile(image, "image"));
        cost.bytes += static_cast<int64_t>(std::filesystem::file_size(image));
    }
    return hash.finish();
} catch (const BadInput &) {
    ++cost.images;
    return "unreadable";
}

/// The first place, the middle, the quarters and so on, so that the list is evenly spread wherever it is cut.
std::vector<int> spreadPlaces(int count) {
    std::vector<int> places{0};
    for (int64_t gap = std::bit_floor(static_cast<unsigned>(count)); gap > 0 && std::ssize(places) < MostImages;
         gap /= 2) {
        for (int64_t place = gap; place < count; place += 2 * gap)
            places.push_back(static_cast<int>(place));
    }
    return places;
}

} // namespace

std::string sha256OfNames(const Catalogue &scene) {
    Sha256 hash;
    for (const std::string &name : scene.frameNames)
        addText(hash, name);
    return hash.finish();
}

Fingerprint::Fingerprint(const Scene &scene, DataSet frames) {
    frames.shard = frames.shardCount = 0;
    Cost cost;
    for (const int place : spreadPlaces(frames.count)) {
        if (cost.images >= MostImages || cost.bytes >= MostBytes)
            break;
        sha256ByFrame_[frames.frameAt(place)] = sha256OfFrame(scene, frames.frameAt(place), cost);
    }
}

std::string Fingerprint::sha256() const {
    Sha256 hash;
    for (const auto &[frame, ofFrame] : sha256ByFrame_)
        addText(hash, ofFrame);
    return hash.finish();
}

bool Fingerprint::stillHolds(const Scene &scene, int frame) const {
    const auto after = sha256ByFrame_.upper_bound(frame);
    const auto &[sampled, expected] = after == sha256ByFrame_.begin() ? *after : *std::prev(after);
    Cost ignored;
    return sha256OfFrame(scene, sampled, ignored) == expected;
}

const DataSet *framesReadBy(const JobSpec &spec) {
    return spec.isOnDataSet() || !spec.earlierFrames ? spec.dataSet() : &*spec.earlierFrames;
}

std::string contentSha256Of(const JobSpec &spec, const IndexProgress &progress) {
    const DataSet *frames = framesReadBy(spec);
    return Fingerprint(Scene(spec.scene, spec.card, progress), frames != nullptr ? *frames : DataSet()).sha256();
}

Job withFingerprint(Job job) {
    if (DataSet *frames = framesOf(job.spec.task))
        frames->contentSha256 = job.spec.host.empty() ? contentSha256Of(job.spec) : askForContentSha256(job.spec);
    return job;
}

} // namespace blindspot
