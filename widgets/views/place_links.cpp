#include "widgets/views/place_links.h"

#include "widgets/common/labels.h"

namespace blindspot {
namespace {

Whereabouts placeOfPixel(size_t view, QPoint pixel) {
    return {.sightings = {{view, {1.0 * pixel.x(), 1.0 * pixel.y(), 1, 1}}}};
}

} // namespace

PlaceLinks::PlaceLinks(CameraGrid &grid, PredictionPanel &prediction) : grid_(grid), prediction_(prediction) {
    connect(&grid, &CameraGrid::pointedAt, this, [this](size_t view, std::optional<QPoint> pixel) {
        std::optional<Ray> ray;
        if (pixel && !frame_.calibration.empty() && view < frame_.cameras.size())
            ray = rayOf({pixel->x() + 0.5, pixel->y() + 0.5}, inverted(lidarToImage(frame_.calibration, view)));
        point(pixel ? std::optional(placeOfPixel(view, *pixel)) : std::nullopt, ray, /*isInCamera=*/true);
    });
    connect(&prediction, &PredictionPanel::pointedAt, this,
            [this](const std::optional<Whereabouts> &place) { point(place, {}, /*isInCamera=*/false); });
    connect(&grid, &CameraGrid::clickedAt, this,
            [this](size_t view, QPoint pixel) { click(placeOfPixel(view, pixel)); });
    connect(&prediction, &PredictionPanel::clickedAt, this, &PlaceLinks::click);
}

bool PlaceLinks::showMoment(const Moment &moment) {
    const Run &run = *moment.run;
    const Prediction clean = moment.clean() != nullptr ? *moment.clean() : Prediction();
    const Prediction attacked = moment.attacked() != nullptr ? *moment.attacked() : Prediction();
    const bool isSameClean = picturesOf(clean) == picturesOf(predictions_.first) && run.job.spec.card == card_ &&
                             run.job.frame.pixels.data() == frame_.pixels.data();
    if (isSameClean && picturesOf(attacked) == picturesOf(predictions_.second) && run.trials.size() == trialCount_)
        return false;
    if (!isSameClean) {
        clean_ = cleanObjects(run.job, clean);
        if (run.job.frame.name != frame_.name) // Its namesake would be another thing.
            chosen_.clear();
        frame_ = run.job.frame;
        card_ = run.job.spec.card;
        pointed_ = {};
        pixel_.reset();
    }
    if (std::exchange(trialCount_, run.trials.size()) != run.trials.size() || !isSameClean) {
        for (FrameObject &object : clean_.all)
            object.fellAt = NAN;
        addFalls(clean_, run);
        prediction_.showFalls(fallMarks(clean_, run));
    }
    predictions_ = {clean, attacked};
    objects_ = withFates(clean_, run.job, clean, attacked);
    showMarks();
    return true;
}

void PlaceLinks::choose(const std::string &name) {
    chosen_ = name;
    if (const FrameObject *object = chosen(); object != nullptr && !object->place.sightings.empty())
        prediction_.turnToView(std::ranges::max(object->place.sightings, {}, [](const Sighting &of) {
                                   return of.area[2] * of.area[3];
                               }).view);
    showMarks();
}

void PlaceLinks::click(const Whereabouts &place) {
    const FrameObject *object = objects_.at(place);
    Q_EMIT objectClicked(object != nullptr ? object->key.name : "");
}

void PlaceLinks::point(const std::optional<Whereabouts> &place, std::optional<Ray> ray, bool isInCamera) {
    // A part's bounds hold much that is not of it, so only boxes are marked unasked.
    const FrameObject *object = place && objects_.source != FrameObjects::Source::Parts ? objects_.at(*place) : nullptr;
    pointed_ = {.ray = ray};
    if (object != nullptr && object != chosen())
        pointed_.places.push_back({object->place, toQt(object->key.name)});
    else if (object == nullptr && place && !isInCamera)
        pointed_.places.push_back({*place});
    pixel_ = isInCamera ? place : std::nullopt;
    showMarks();
    Q_EMIT pointed();
}

void PlaceLinks::mirror(const PlaceLinks &other) {
    pointed_ = other.pointed_;
    for (PlaceMark &mark : pointed_.places) // Its name there may be another's here.
        mark.label.clear();
    if (other.pixel_)
        pointed_.places.push_back({*other.pixel_});
    showMarks();
}

void PlaceLinks::showMarks() {
    PlaceMarks marks = pointed_;
    if (const FrameObject *object = chosen())
        marks.places.push_back({object->place, toQt(object->key.name), {}, /*isChosen=*/true});
    grid_.showMarks(marks.places);
    if (pixel_)
        marks.places.push_back({*pixel_});
    prediction_.showMarks(marks);
}

} // namespace blindspot
