#pragma once

#include "jobs/objects/frame_objects.h"
#include "jobs/wording/figure_table.h"

// Objects and their fates in words, the same in the terminal, the window and a report.

namespace blindspot {

/// "lost", as in JSON.
std::string fateWord(ObjectFate fate);
/// "lost, now truck", or "moved 1.2 m".
std::string fateText(const FrameObject &object, const OutputCard &head);
/// "front, front left".
std::string camerasText(const FrameObject &object, const Frame &frame);
/// "83%", or nothing.
std::string scoreText(double score);
/// "14 m", or nothing.
std::string distanceText(double metres);
/// What the objects and their scores are, as a sentence.
std::string sourceText(const FrameObjects &objects);
/// "12 objects seen: 2 lost, 1 moved". Empty unless they have fates.
std::string brokenText(const FrameObjects &objects);
/// "make car 3 vanish".
std::string goalText(const JobSpec &spec);
/// Whether the goal was met, with the fate and the scores. Empty unless the run is an attack on one object.
std::string chosenObjectText(const Run &run, const FrameObjects &objects);

/// The worst first.
std::vector<const FrameObject *> brokenObjects(const FrameObjects &objects);
FigureTable objectTable(std::span<const FrameObject *const> rows, const FrameObjects &objects, const Run &run);

} // namespace blindspot
