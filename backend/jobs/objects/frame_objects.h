#pragma once

#include "core/box2d.h"
#include "jobs/run/run.h"

// The things that a model sees in a frame, and what an attack does to each.
//
//     FrameObjects objects = cleanObjects(run.job, *run.clean);
//     for (const FrameObject &object : withFates(objects, run.job, *run.clean, attacked).all)
//         print(object.key.name, object.outcome.fate);

namespace blindspot {

struct Sighting {
    size_t view = 0;
    BoxArea area{}; ///< In the view's pixels.

    bool operator==(const Sighting &) const = default;
};

/// Where something is, as far as that is known.
struct Whereabouts {
    std::vector<double> corners; ///< Of a box in the lidar's frame, as SceneObject has them.
    std::vector<Sighting> sightings;
    std::optional<Aim> bounds; ///< On a map that has no scale.

    bool operator==(const Whereabouts &) const = default;
};

struct FrameObject {
    ObjectKey key;
    Whereabouts place;
    double distance = NAN; ///< In metres, from the car or its lidar.
    ObjectOutcome outcome;
    double fellAt = NAN; ///< The least of a ladder's values of eps at which it was not kept.

    bool canBeChosen() const { return outcome.fate != ObjectFate::Unseen && outcome.fate != ObjectFate::Invented; }
};

struct FrameObjects {
    enum class Source : uint8_t { None, Detector, DataSet, Parts };

    Source source = Source::None;
    OutputCard head;
    std::vector<FrameObject> all;
    int classCount = 0; ///< Without a detector's "no object".
    bool hasFates = false;

    /// Takes "car 3" or "car:3". Null if there is none of that name.
    const FrameObject *find(const std::string &name) const;
    /// The smallest that lies at the middle of that place: from above if it has corners, or else in an image or a map.
    const FrameObject *at(const Whereabouts &place) const;
};

/// Gives each object of a class the next number.
class ObjectNames {
public:
    explicit ObjectNames(const OutputCard &head) : classes_(head.classes) {}

    std::string next(int label);

private:
    std::vector<std::string> classes_;
    std::map<std::string, int> counts_;
};

/// The boxes of the first detector among the heads. Without one, those of the data set's boxes whose class a map has,
/// or else the map's connected parts. Within a class they are numbered from the nearest, or view by view.
FrameObjects cleanObjects(const Job &job, const Prediction &clean);
/// Adds the boxes that were invented.
FrameObjects withFates(FrameObjects objects, const Job &job, const Prediction &clean, const Prediction &attacked);
/// Sets FrameObject::fellAt, if the run is a ladder.
void addFalls(FrameObjects &objects, const Run &run);
/// All three, for as far as the run has got. It must have its arrays.
FrameObjects objectsOf(const Run &run);

/// Where the cameras see a box with those corners.
std::vector<Sighting> sightingsOf(const std::vector<double> &corners, const Frame &frame);
/// For each of `one`, the place among `other` of what covers the same part of the images. They are of one frame.
std::vector<std::optional<size_t>> counterparts(const FrameObjects &one, const FrameObjects &other);

} // namespace blindspot
