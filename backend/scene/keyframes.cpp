#include "scene/keyframes.h"

#include "core/errors.h"
#include "core/text.h"
#include "core/world_box.h"
#include "scene/folders.h"
#include "scene/image_file.h"
#include "scene/json_table.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

namespace blindspot {
namespace {

namespace fs = std::filesystem;
template <class Value> using ByToken = std::unordered_map<std::string, Value>;

/// Trimmed tables leave links to rows that are gone.
template <class Value> const Value &linked(const ByToken<Value> &rows, const std::string &token) {
    static const Value none{};
    const auto row = rows.find(token);
    return row != rows.end() ? row->second : none;
}

Pose poseOf(const TableRow &row) {
    Pose pose = row.numbers("translation", 3);
    const std::vector<double> turn = row.numbers("rotation", 4);
    if (pose.empty() || turn.empty() || std::hypot(std::hypot(turn[0], turn[1]), std::hypot(turn[2], turn[3])) < 1e-6)
        return {};
    pose.insert(pose.end(), turn.begin(), turn.end());
    return pose;
}

std::string fileOf(const TableRow &row) {
    std::string file = row.text("filename");
    std::ranges::replace(file, '\\', '/');
    return file;
}

bool isKeyframe(const TableRow &row) {
    const std::string &flag = row.text("is_key_frame");
    return flag.empty() ? !row.text("filename").starts_with("sweeps") : flag == "1" || lowerCase(flag) == "true";
}

/// 0 for none. Trainval's boxes have 3.5 million tokens and links, which would take 280 MB as strings.
size_t hashOfToken(const std::string &token) { return token.empty() ? 0 : std::hash<std::string>()(token); }

class Joiner {
public:
    Joiner(fs::path folder, IndexProgress progress)
        : folder_(std::move(folder)), progress_(std::move(progress)), allBytes_(tableBytes(folder_)) {}

    Keyframes join() {
        readCaptures();
        if (samples_.empty())
            throw BadInput("The table " + inQuotes(tableFile(folder_, "sample_data").string()) +
                           " has no keyframes with a 'sample_token' and a 'filename'; copy it again.");
        readEgoPoses();
        readBoxes();
        read("sample", {"token", "scene_token", "timestamp"}, [this](const TableRow &row) {
            if (!row.text("timestamp").empty())
                moments_[hashOfToken(row.text("token"))] = row.number("timestamp");
            if (const auto sample = samples_.find(row.text("token")); sample != samples_.end()) {
                sample->second.scene = row.text("scene_token");
                sample->second.moment = row.text("timestamp").empty() ? sample->second.moment : row.number("timestamp");
            }
        });
        addVelocities();
        return inOrder();
    }

private:
    struct Sample {
        std::string scene;
        double moment = 0;
        Keyframe frame;
        std::vector<std::string> egoTokens; ///< Of each capture.
    };

    /// A box, and its links to the same object's in other keyframes.
    struct Annotation {
        size_t token = 0;
        size_t previous = 0;
        size_t next = 0;
        size_t sample = 0;
        std::array<double, 2> position{};
        Keyframe *frame = nullptr; ///< Null if trimmed tables have no files for its sample.
        size_t place = 0;          ///< Among the frame's boxes.
    };

    void read(std::string_view table, std::vector<std::string_view> keys,
              const std::function<void(const TableRow &)> &onRow) {
        if (!isThere(tableFile(folder_, table)))
            return;
        readTable(tableFile(folder_, table), std::move(keys), onRow, [this](size_t bytes) {
            readBytes_ += bytes;
            if (progress_)
                progress_(static_cast<double>(readBytes_) / static_cast<double>(std::max(allBytes_, readBytes_ + 1)));
        });
    }

    ByToken<std::string> column(std::string_view table, std::string_view key) {
        ByToken<std::string> values;
        read(table, {"token", key}, [&](const TableRow &row) { values[row.text("token")] = row.text(key); });
        return values;
    }

    void readCaptures() {
        const ByToken<std::string> channels = column("sensor", "channel");
        ByToken<Capture> sensors;
        read("calibrated_sensor", {"token", "sensor_token", "translation", "rotation", "camera_intrinsic"},
             [&](const TableRow &row) {
                 sensors[row.text("token")] = {.channel = linked(channels, row.text("sensor_token")),
                                               .intrinsics = row.numbers("camera_intrinsic", 9),
                                               .mount = poseOf(row)};
             });
        ByToken<std::string> labelFiles;
        read("lidarseg", {"sample_data_token", "filename"},
             [&](const TableRow &row) { labelFiles[row.text("sample_data_token")] = fileOf(row); });
        read("sample_data",
             {"is_key_frame", "token", "sample_token", "calibrated_sensor_token", "ego_pose_token", "filename", "width",
              "height", "timestamp"},
             [&](const TableRow &row) {
                 if (isKeyframe(row) && !row.text("sample_token").empty() && !row.text("filename").empty())
                     addCapture(row, linked(sensors, row.text("calibrated_sensor_token")),
                                linked(labelFiles, row.text("token")));
             });
    }

    void addCapture(const TableRow &row, Capture capture, const std::string &labelFile) {
        const auto side = [&](std::string_view key) { return static_cast<int>(std::clamp(row.number(key), 0.0, 1e9)); };
        capture.file = fileOf(row);
        if (capture.channel.empty())
            capture.channel = fs::path(capture.file).parent_path().filename().string();
        if (lowerCase(capture.channel).starts_with("radar"))
            return;
        capture.token = row.text("token");
        capture.labelFile = labelFile;
        capture.size = {side("width"), side("height")};
        Sample &sample = samples_[row.text("sample_token")];
        sample.moment = row.number("timestamp");
        sample.frame.captures.push_back(std::move(capture));
        sample.egoTokens.push_back(row.text("ego_pose_token"));
    }

    void readEgoPoses() {
        std::unordered_multimap<std::string_view, Pose *> wanted;
        for (auto &[token, sample] : samples_) {
            for (size_t index = 0; index < sample.egoTokens.size(); ++index)
                wanted.emplace(sample.egoTokens[index], &sample.frame.captures[index].ego);
        }
        read("ego_pose", {"token", "translation", "rotation"}, [&](const TableRow &row) {
            for (auto [place, end] = wanted.equal_range(row.text("token")); place != end; ++place)
                *place->second = poseOf(row);
        });
    }

    void readBoxes() {
        const ByToken<std::string> names = column("category", "name");
        const ByToken<std::string> categories = column("instance", "category_token");
        const ByToken<std::string> attributes = column("attribute", "name");
        read("sample_annotation",
             {"sample_token", "instance_token", "translation", "rotation", "size", "visibility_token", "token", "prev",
              "next", "attribute_tokens", "num_lidar_pts", "num_radar_pts"},
             [&](const TableRow &row) {
                 const std::string &tokens = row.text("attribute_tokens");
                 addBox(row, linked(names, linked(categories, row.text("instance_token"))),
                        linked(attributes, tokens.substr(0, tokens.find(' '))));
             });
    }

    void addBox(const TableRow &row, const std::string &category, const std::string &attribute) {
        const auto sample = samples_.find(row.text("sample_token"));
        std::vector<double> box = poseOf(row);
        std::ranges::copy(row.numbers("size", 3), std::back_inserter(box));
        if (box.size() != Keyframe::BoxSize)
            return;
        annotations_.push_back({hashOfToken(row.text("token")),
                                hashOfToken(row.text("prev")),
                                hashOfToken(row.text("next")),
                                hashOfToken(row.text("sample_token")),
                                {box[0], box[1]}});
        if (sample == samples_.end())
            return;
        Keyframe &frame = sample->second.frame;
        annotations_.back().frame = &frame;
        annotations_.back().place = frame.categories.size();
        hasBoxes_ = true;
        frame.categories.push_back(category.empty() ? "object" : category);
        frame.boxes.insert(frame.boxes.end(), box.begin(), box.end());
        const std::string &level = row.text("visibility_token");
        frame.visibilities.push_back(level.size() == 1 && level >= "1" && level <= "4" ? level[0] - '0' : 0);
        const auto *known = std::ranges::find(AttributeNames, attribute);
        frame.attributes.push_back(known != AttributeNames.end() ? static_cast<int>(known - AttributeNames.begin())
                                                                 : 0);
        frame.havePoints.push_back(row.text("num_lidar_pts").empty() ||
                                   row.number("num_lidar_pts") + row.number("num_radar_pts") != 0);
        frame.velocities.insert(frame.velocities.end(), 2, NAN);
    }

    /// As the devkit: from the box before to the box after, with the box itself standing in for one that is missing.
    void addVelocities() {
        constexpr double MostSecondsApart = 1.5;
        std::ranges::sort(annotations_, {}, &Annotation::token);
        for (const Annotation &own : annotations_) {
            if (own.frame == nullptr || !moments_.contains(own.sample))
                continue;
            const Annotation &first = *linkedOr(own.previous, &own);
            const Annotation &last = *linkedOr(own.next, &own);
            // Each moment is rounded to seconds first, as there. That moves a velocity in its seventh digit.
            const double seconds = 1e-6 * moments_[last.sample] - 1e-6 * moments_[first.sample];
            if (seconds == 0 || seconds > (&first != &own && &last != &own ? 2 : 1) * MostSecondsApart)
                continue;
            for (size_t axis = 0; axis < 2; ++axis)
                own.frame->velocities[2 * own.place + axis] =
                    (last.position.at(axis) - first.position.at(axis)) / seconds;
        }
    }

    const Annotation *linkedOr(size_t token, const Annotation *own) const {
        const auto found = std::ranges::lower_bound(annotations_, token, {}, &Annotation::token);
        const bool isKnown = token != 0 && found != annotations_.end() && found->token == token;
        return isKnown && moments_.contains(found->sample) ? &*found : own;
    }

    Keyframes inOrder() {
        ByToken<Sequence> scenes;
        read("scene", {"token", "name", "description"},
             [&](const TableRow &row) { scenes[row.text("token")] = {row.text("name"), row.text("description")}; });
        std::map<std::string, std::map<std::pair<double, std::string>, Sample *>, decltype(&comesBefore)> byScene(
            comesBefore);
        for (auto &[token, sample] : samples_) {
            const std::string &name = linked(scenes, sample.scene).name;
            byScene[name.empty() ? sample.scene : name][{sample.moment, token}] = &sample;
        }
        Keyframes joined{.catalogue = {.kind = SceneKind::NuScenes}};
        for (const auto &[name, samples] : byScene) {
            const Sample &first = *samples.begin()->second;
            const auto image = std::ranges::find_if(first.frame.captures, hasImageExtension, &Capture::file);
            joined.firstImages.push_back(image != first.frame.captures.end() ? image->file : "");
            for (const auto &[key, sample] : samples) {
                joined.catalogue.addFrame(name, key.second);
                sample->frame.isAnnotated = hasBoxes_;
                sample->frame.microseconds = sample->moment;
                sample->frame.secondsInScene = (sample->moment - first.moment) / 1e6;
                joined.frames.push_back(std::move(sample->frame));
            }
            joined.catalogue.sequences.back().description = linked(scenes, first.scene).description;
        }
        return joined;
    }

    fs::path folder_;
    IndexProgress progress_;
    uintmax_t allBytes_;
    uintmax_t readBytes_ = 0;
    ByToken<Sample> samples_;
    bool hasBoxes_ = false;
    std::vector<Annotation> annotations_;
    std::unordered_map<size_t, double> moments_; ///< Of every sample, by its token's hash.
};

} // namespace

fs::path tableFile(const fs::path &folder, std::string_view name) { return folder / (std::string(name) + ".json"); }

uintmax_t tableBytes(const fs::path &folder) {
    uintmax_t all = 0;
    for (const std::string_view name : TableNames) {
        std::error_code error;
        const uintmax_t bytes = fs::file_size(tableFile(folder, name), error);
        all += error ? 0 : bytes;
    }
    return all;
}

Keyframes readKeyframes(const fs::path &folder, const IndexProgress &progress) {
    return Joiner(folder, progress).join();
}

} // namespace blindspot
