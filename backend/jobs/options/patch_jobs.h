#pragma once

#include "protocol/job.h"
#include "scene/geometry.h"

// Jobs that train a patch, or lay one on frames. Each function throws BadInput if what was typed makes no sense.

namespace blindspot {

constexpr int DefaultPatchSteps = 100;

/// As typed. One of the first three says where it goes, and those that are empty have their defaults.
struct PatchTexts {
    std::string inImage; ///< "CAMERA:X,Y,W,H".
    std::string onBoxes; ///< A category, or "all".
    std::string onPlane; ///< "X,Y,Z,YAW,TILT".
    std::string size;    ///< "WIDTHxHEIGHT", in centimetres.
    std::string texels;
    std::string variation;
    std::string smoothness;
    std::string printability;
    std::string texture; ///< A PNG to lay, in place of training one.
};

/// On the job's own frame. No camera need see it.
PatchSpec parsePatch(const PatchTexts &texts, const Job &job);

/// With one frame, it is scored on that under other draws. This reads files, as the next two do.
Job patchTrainingJob(Job job, const PatchTexts &texts, DataSet frames, const std::string &heldOut, int batch,
                     int steps);

/// The attack on one frame that lays the texture as it is.
Job patchLayingJob(Job job, const PatchTexts &texts);

/// For a patch on a plane, where that lies in each of the job's frames.
Job withPlaneInFrames(Job job);

/// PatchSpec::pose for a patch that lies on what the pixel sees: an object's box, or else the ground. None for the sky.
std::optional<std::array<double, 5>> patchPoseUnder(const Frame &frame, size_t view, ImagePoint pixel);

} // namespace blindspot
