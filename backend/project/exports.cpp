#include "project/exports.h"

#include "core/attacked_pixels.h"
#include "core/errors.h"
#include "core/text.h"
#include "jobs/options/camera_order.h"
#include "jobs/wording/run_text.h"
#include "project/numpy_output.h"
#include "scene/folders.h"
#include "scene/image_file.h"

#include <cstring>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

/// Attacked images there would replace the clean ones, or make each camera ambiguous.
void requireNoScene(const fs::path &folder, const Job &job) {
    std::error_code error;
    const Listing there(folder);
    const bool holdsOtherImages = !there.images.empty() && !isExport(folder);
    const fs::path below = fs::relative(folder, job.spec.scene, error);
    if (fs::equivalent(folder, job.spec.scene, error) || (holdsOtherImages && !below.empty() && *below.begin() != ".."))
        throw BadInput("The folder " + inQuotes(folder.string()) + " is part of the run's scene; export to another.");
    if (holdsOtherImages && there.hasImageOfAny(job.frame.cameras))
        throw BadInput("The folder " + inQuotes(folder.string()) +
                       " holds camera images that were not exported; export to another.");
}

/// From [height, width, 3] pixels to [3, height, width] changes, as a worker makes a result.
template <class Real>
void subtractClean(const Array<Real> &pixels, const Array<uint8_t> &clean, double eps, float *delta) {
    const size_t count = clean.elements().size();
    const float bound = largestChangeWithin(eps);
    for (size_t at = 0; at < count; ++at)
        delta[at % 3 * (count / 3) + at / 3] = std::clamp(
            static_cast<float>(pixels.data()[at] - static_cast<Real>(clean.data()[at]) / 255), -bound, bound);
}

/// One view needs no list, since it is never put in order.
void addCameraList(OutputFiles &files, const fs::path &arrayFile, const Frame &frame) {
    const std::string text = cameraListText(frame.cameras);
    if (frame.cameras.size() > 1)
        files.add(cameraListOf(arrayFile), {std::as_bytes(std::span(text))});
}

} // namespace

void exportPixelGradient(const Job &job, const Array<float> &gradient, const fs::path &path) {
    OutputFiles files;
    addNpy(files, path, gradient);
    addCameraList(files, path, job.frame);
    files.commit();
}

void exportGradient(const Run &run, const fs::path &path) {
    if (!run.job.spec.isGradient() || !run.result)
        throw BadInput("The run is not a gradient that has a result, so there is none to export.");
    std::vector<NamedArray> arrays = run.result->arrays;
    OutputFiles files;
    if (const Array<float> &pixels = run.result->values; !pixels.empty()) {
        arrays.insert(arrays.begin(), {PixelsName, pixels, pixels.shape()});
        requireOutputPlace(path);
        addCameraList(files, path, run.job.frame);
    }
    writeNpz(path, arrays);
    files.commit();
}

Array<float> perturbationSoFar(const Run &run) {
    if (run.result || !run.checkpoint || run.job.spec.isOnDataSet())
        return run.result && run.isAttack() ? run.result->values : Array<float>();
    const Frame &frame = run.job.frame;
    const size_t count = frame.pixels.slice(0).elements().size();
    std::vector<float> delta(frame.pixels.elements().size());
    for (size_t view = 0, place = 0; view < frame.cameras.size(); ++view) {
        if (!run.job.spec.selection.touches(frame.cameras[view]))
            continue;
        const Checkpoint &checkpoint = *run.checkpoint;
        const std::string &camera = frame.cameras[view];
        float *changes = delta.data() + view * count;
        const bool takesWorst = checkpoint.prefersWorst(place++) && checkpoint.has(StateTensor::Worst);
        if (checkpoint.has(StateTensor::Difference))
            std::visit([&](const auto &values) { std::ranges::copy(values.elements(), changes); },
                       checkpoint.find(StateTensor::Difference, camera));
        else
            std::visit(
                [&](const auto &pixels) {
                    subtractClean(pixels, frame.pixels.slice(view), run.job.spec.attack.eps, changes);
                },
                checkpoint.find(takesWorst ? StateTensor::Worst : StateTensor::Parameters, camera));
    }
    return {frame.planarShape(), std::move(delta)};
}

void prepareImageFolder(const Job &job, const fs::path &folder) {
    requireNoScene(folder, job);
    std::error_code error;
    fs::create_directories(folder, error);
    if (error)
        throw BadInput("Cannot create the folder " + inQuotes(folder.string()) + ": " + error.message() + ".");
}

void exportImages(const Job &job, const Array<float> &delta, const Rounding &rounding, const fs::path &folder) {
    prepareImageFolder(job, folder);
    OutputFiles files;
    addNpy(files, folder / PerturbationFile, delta);
    addCameraList(files, folder / PerturbationFile, job.frame);
    const Array<uint8_t> pixels = attackedPixels(job.frame, delta, rounding);
    for (size_t view = 0; view < job.frame.cameras.size(); ++view) {
        const std::vector<uint8_t> png = encodePng(job.frame.imageOf(view, pixels));
        files.add(folder / (job.frame.cameras[view] + ".png"), {std::as_bytes(std::span(png))});
    }
    files.commit();
}

std::vector<Warning> exportWarnings(const Run &run) {
    const JobSpec &spec = run.job.spec;
    std::vector<Warning> warnings;
    if (!run.hasFinished())
        warnings.push_back(
            {"run-unfinished",
             (spec.isOnDataSet() ? "The run is not finished: " + lowerCase(progressText(run)) + "."
                                 : "The run has taken " + std::to_string(run.steps.size()) + " of its " +
                                       std::to_string(spec.stepCount()) + " steps and is not finished.") +
                 (!run.result && run.checkpoint && run.isAttackOnFrame()
                      ? " Its perturbation is that at its checkpoint, after step " +
                            std::to_string(run.checkpoint->steps) + "."
                      : "")});
    if (run.isAttack() && spec.attack.eps > 0 && wholeLevelsWithin(spec.attack.eps) == 0)
        warnings.push_back(
            {"eps-below-8-bits",
             "Eps is under 1/255, so the PNGs equal the clean images and only delta.npy holds the change."});
    return warnings;
}

} // namespace blindspot
