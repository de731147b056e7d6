#pragma once

#include "protocol/job.h"
#include "scene/catalogue.h"

// Which of a scene's frames a job takes. Each throws BadInput if what was typed makes no sense.
namespace blindspot {

struct FrameChoice {
    DataSet frames;
    std::string split; ///< For JobSpec::split.
};

/// One of SplitNames.
std::string parseSplit(const std::string &subject, const std::string &text);

/// The frames of the slice that are in the split. The slice is "FIRST:END:STRIDE" as in Python, where each may be left
/// out, and counts through the whole scene. An empty split is the scene's default.
FrameChoice chooseFrames(const std::string &subject, const std::string &slice, const std::string &split,
                         const Catalogue &scene);

/// The split of the job's own frame, which for a job over a data set need not be that of the others.
std::string splitOfOwnFrame(const Job &job);

} // namespace blindspot
