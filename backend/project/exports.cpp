#include "project/exports.h"

#include "core/errors.h"
#include "core/text.h"
#include "jobs/attacked_pixels.h"
#include "project/output_file.h"
#include "scene/image_file.h"
#include "scene/scene.h"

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
