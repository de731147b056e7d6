#include "cli/commands.h"
#include "cli/outcome.h"
#include "cli/terminal_indexing.h"
#include "core/errors.h"
#include "core/text.h"
#include "jobs/options/frame_choice.h"
#include "scene/geometry.h"
#include "scene/nuscenes_splits.h"

#include <iomanip>
#include <iostream>
#include <map>

namespace blindspot {
namespace {

std::vector<Sequence> sequencesOf(const Catalogue &catalogue, const std::string &split) {
    std::vector<Sequence> sequences = catalogue.sequences;
    std::erase_if(sequences, [&](const Sequence &one) { return !split.empty() && !isInSplit(catalogue, one, split); });
    return sequences;
}

std::map<std::string, int> frameCountsBySplit(const Catalogue &catalogue) {
    std::map<std::string, int> counts;
    for (const Sequence &sequence : catalogue.sequences) {
        if (!sequence.split.empty())
            counts[sequence.split] += sequence.frameCount;
    }
    return counts;
}

Json catalogueJson(const Catalogue &catalogue, const std::string &split) {
    Json scenes = Json::array();
    for (const Sequence &sequence : sequencesOf(catalogue, split)) {
        scenes.push_back({{"name", sequence.name},
                          {"description", sequence.description},
                          {"first_frame", sequence.firstFrame},
                          {"frame_count", sequence.frameCount},
                          {"has_images", sequence.hasImages}});
        if (!sequence.split.empty())
            scenes.back()["split"] = sequence.split;
    }
    Json found{{"kind", codeOf(catalogue.kind)},
               {"frame_count", catalogue.frameCount()},
               {"notes", catalogue.notes},
               {"scenes", scenes}};
    if (catalogue.hasSplits()) {
        found["splits"] = frameCountsBySplit(catalogue);
        found["default_split"] = defaultSplit(catalogue);
    }
    return found;
}

void printCatalogue(const Catalogue &catalogue, const std::string &split) {
    const bool hasSequences = catalogue.sequences.size() > 1 || !catalogue.sequences.front().name.empty();
    std::cout << "The scene is " << nameOf(catalogue.kind) << ", with " << counted(catalogue.frameNames.size(), "frame")
              << (split.empty() || split == AllSplits
                      ? ""
                      : ", and " + split + " has " + std::to_string(frameCountOf(catalogue, split)) + " of them")
              << (hasSequences ? ":\n" : ".\n");
    for (const Sequence &sequence : hasSequences ? sequencesOf(catalogue, split) : std::vector<Sequence>())
        std::cout << std::setw(7) << sequence.firstFrame << " to " << std::left << std::setw(7)
                  << sequence.firstFrame + sequence.frameCount - 1 << std::right << sequence.name
                  << (sequence.split.empty() ? "" : " (" + sequence.split + ")")
                  << (sequence.hasImages ? "" : " (no images)") << (sequence.description.empty() ? "" : "  ")
                  << sequence.description << '\n';
    std::vector<std::string> splits;
    for (const auto &[name, count] : frameCountsBySplit(catalogue))
        splits.push_back(name + " " + std::to_string(count));
    if (!splits.empty())
        std::cout << "Frames by split: " << joined(splits) << ". Without --split, a job over the data set takes "
                  << defaultSplit(catalogue) << ".\n";
    for (const std::string &note : catalogue.notes)
        std::cout << note << '\n';
}

/// Each part that the frame has, with its shape or its values.
Json partsOf(const Frame &frame) {
    Json parts = Json::object();
    const auto add = [&](const char *part, const auto &array) {
        if (!array.empty())
            parts[part] = array.shape();
    };
    add("images", frame.pixels);
    add("labels", frame.labels);
    if (const auto labels = std::ranges::find_if_not(frame.viewLabels, &Array<int32_t>::empty);
        labels != frame.viewLabels.end())
        add("view_labels", *labels);
    if (!frame.boxMasks.empty())
        add("box_masks", frame.boxMasks.front().cells);
    add("next_poses", frame.nextPoses);
    if (!frame.calibration.empty())
        parts["calibration"] = true;
    add("points", frame.points);
    add("point_labels", frame.pointLabels);
    add("voxel_labels", frame.voxelLabels);
    if (const auto classes = frame.viewClasses.elements(); !classes.empty())
        parts["view_classes"] = std::vector(classes.begin(), classes.end());
    if (!frame.objects.empty())
        parts["objects"] = frame.objects.size();
    if (frame.trueBoxes)
        parts["true_boxes"] = frame.trueBoxes->size();
    if (frame.imageBoxes)
        parts["image_boxes"] = frame.imageBoxes->size();
    if (frame.ego && !frame.ego->canBus.empty())
        parts["can_bus"] = Shape{std::ssize(frame.ego->canBus)};
    return parts;
}

Json frameJson(const FrameOutline &outline, int index) {
    const Frame &frame = outline.frame;
    Json cameras = Json::array();
    for (size_t view = 0; view < frame.cameras.size(); ++view) {
        Json camera{{"name", frame.cameras[view]}, {"image", outline.images[view].string()}};
        if (!frame.calibration.empty()) {
            const Matrix4 matrix = lidarToImage(frame.calibration, view);
            for (size_t cell = 0; cell < matrix.size(); ++cell)
                camera["lidar2img"][cell / 4].push_back(matrix.at(cell));
        }
        cameras.push_back(camera);
    }
    Json lacks = Json::object();
    for (const Lack &lack : outline.lacks)
        lacks[lack.part] = lack.reason;
    return {{"index", index}, {"name", frame.name}, {"has", partsOf(frame)}, {"lacks", lacks}, {"cameras", cameras}};
}

void printFrame(const Json &frame) {
    const auto text = [](const Json &value) { return value.get<std::string>(); };
    const auto heading = [](const std::string &name) -> std::ostream & {
        return std::cout << "  " << std::left << std::setw(17) << name + " " << std::right;
    };
    std::cout << "\nFrame " << frame["index"] << ", " << text(frame["name"]) << ", has:\n";
    for (const auto &part : frame["has"].items()) {
        const Json &value = part.value();
        heading(part.key()) << (value.is_array() ? formatShape(value.get<Shape>())
                                                 : (value.is_boolean() ? "for every camera" : value.dump()))
                            << '\n';
    }
    std::cout << (frame["lacks"].empty() ? "" : "It lacks:\n");
    for (const auto &lack : frame["lacks"].items())
        heading(lack.key()) << text(lack.value()) << '\n';
    std::cout << (frame["has"].contains("calibration") ? "Its cameras, with lidar2img:\n" : "Its cameras:\n");
    for (const Json &camera : frame["cameras"]) {
        heading(text(camera["name"])) << text(camera["image"]) << '\n';
        for (const Json &row : camera.value("lidar2img", Json::array())) {
            for (const Json &value : row)
                std::cout << std::fixed << std::setprecision(4) << std::setw(13) << value.get<double>();
            std::cout << '\n';
        }
    }
}

} // namespace

int sceneCommand(const Arguments &arguments) {
    InputPaths paths = arguments.inputs;
    std::shared_ptr<const Scene> scene;
    std::optional<FrameOutline> outline;
    Ended ended{Outcome::Finished};
    indexInTerminal([&](const IndexProgress &progress) {
        scene = openScene(paths, /*needsModel=*/false, progress);
        if (!arguments.split.empty()) {
            const int first = chooseFrames("--frames", {}, arguments.split, scene->catalogue()).frames.first;
            paths.frame = arguments.hasFrame ? paths.frame : first;
        }
        try {
            outline = scene->outline(paths.frame, progress);
            outline->frame = withPixels(*outline);
        } catch (const BadInput &refusal) { // What is known so far helps to mend it.
            ended = {Outcome::BadInput, refusal.what()};
            if (outline)
                outline->lacks.insert(outline->lacks.begin(), {"images", refusal.what()});
        }
    });
    Json found = catalogueJson(scene->catalogue(), arguments.split);
    if (outline)
        found["frame"] = frameJson(*outline, paths.frame);
    if (!arguments.json) {
        printCatalogue(scene->catalogue(), arguments.split);
        if (outline)
            printFrame(found["frame"]);
    }
    return reportRun(arguments, {.ended = ended}, "", found);
}

} // namespace blindspot
