#include "project/exports.h"

#include "core/errors.h"
#include "core/text.h"
#include "project/output_file.h"
#include "scene/image_file.h"
#include "scene/scene.h"

#include <algorithm>
#include <cmath>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

/// Attacked images there would replace the clean ones, or make each camera ambiguous.
void requireNoScene(const fs::path &folder, const Job &job) {
    if (std::error_code error; fs::equivalent(folder, job.spec.scene, error))
        throw BadInput("The folder " + inQuotes(folder.string()) + " is part of the run's scene; export to another.");
    if (holdsCameraImages(folder, job.frame.cameras) && !isExport(folder))
        throw BadInput("The folder " + inQuotes(folder.string()) +
                       " holds camera images that were not exported; export to another.");
}

double wholeLevelsWithin(double eps) { return std::floor(eps * 255 + 1e-6); }

} // namespace

void writeNpy(const fs::path &path, const Array<float> &array) {
    std::string shape;
    for (const int64_t size : array.shape())
        shape += std::to_string(size) + ", ";
    std::string description = "{'descr': '<f4', 'fortran_order': False, 'shape': (" + shape + "), }";
    std::string header("\x93NUMPY\x01\x00", 8);
    // Two bytes of length follow, and the data must start at a multiple of 64.
    description.append(63 - (header.size() + 2 + description.size()) % 64, ' ').push_back('\n');
    header += {static_cast<char>(description.size() % 256), static_cast<char>(description.size() / 256)};
    header += description;
    writeAtomically(path, {std::as_bytes(std::span(header)), std::as_bytes(array.elements())});
}

Array<uint8_t> attackedPixels(const Frame &frame, const Array<float> &delta, double eps) {
    const auto wholeLevels = static_cast<float>(wholeLevelsWithin(eps));
    const size_t area = static_cast<size_t>(frame.height()) * static_cast<size_t>(frame.width());
    std::vector<uint8_t> pixels(frame.pixels.elements().begin(), frame.pixels.elements().end());
    for (size_t plane = 0; plane < 3 * frame.cameras.size(); ++plane) {
        const float *changes = delta.data() + plane * area;
        uint8_t *channel = pixels.data() + plane / 3 * 3 * area + plane % 3;
        for (size_t pixel = 0; pixel < area; ++pixel) {
            const float change = std::max(-wholeLevels, std::min(wholeLevels, changes[pixel] * 255));
            const float level = std::clamp(static_cast<float>(channel[3 * pixel]) + change, 0.0F, 255.0F);
            channel[3 * pixel] = static_cast<uint8_t>(std::lrint(level));
        }
    }
    return {frame.pixels.shape(), std::move(pixels)};
}

void exportImages(const Job &job, const Result &result, const fs::path &folder) {
    requireNoScene(folder, job);
    std::error_code error;
    fs::create_directories(folder, error);
    if (error)
        throw BadInput("Cannot create the folder " + inQuotes(folder.string()) + ": " + error.message() + ".");
    writeNpy(folder / PerturbationFile, result.values);
    const Array<uint8_t> pixels = attackedPixels(job.frame, result.values, job.spec.attack.eps);
    for (size_t view = 0; view < job.frame.cameras.size(); ++view) {
        const std::vector<uint8_t> png = encodePng(pixels.slice(view));
        writeAtomically(folder / (job.frame.cameras[view] + ".png"), {std::as_bytes(std::span(png))});
    }
}

std::vector<Warning> exportWarnings(const Run &run) {
    const JobSpec &spec = run.job.spec;
    std::vector<Warning> warnings;
    if (std::ssize(run.steps) < spec.stepCount())
        warnings.push_back({"run-unfinished", "The run was stopped after " + std::to_string(run.steps.size()) +
                                                  " of its " + std::to_string(spec.stepCount()) + " steps."});
    if (spec.attack.eps > 0 && wholeLevelsWithin(spec.attack.eps) == 0)
        warnings.push_back(
            {"eps-below-8-bits",
             "Eps is under 1/255, so the PNGs equal the clean images and only delta.npy holds the change."});
    return warnings;
}

} // namespace blindspot
