#pragma once

#include "jobs/objects/frame_objects.h"

// Turns a job into one about objects, or into a search. Each throws BadInput if that makes no sense.

namespace blindspot {

constexpr double DefaultStrongestShare = 0.05;

/// Whether the objects' head can be given that goal.
bool offersGoal(const FrameObjects &objects, Goal goal);
/// Its loss becomes that of the object alone. `target` is the class that the goal Class asks for, if it asks for one.
Job onObject(Job job, const FrameObjects &objects, const FrameObject &object, Goal goal, std::optional<int> target);
/// Its loss becomes that of losing every object.
Job onAllObjects(Job job, const FrameObjects &objects);
/// The rectangles in which the cameras see the object, or all other pixels.
Selection pixelsOf(const FrameObject &object, const Frame &frame, bool areOwn);

/// Up to the job's own eps and selection.
Job searchJob(Job job, Search::Axis axis);
/// A run's settings as the user chose them, before a search or an object changed any.
JobSpec asSetUp(const JobSpec &spec);

} // namespace blindspot
