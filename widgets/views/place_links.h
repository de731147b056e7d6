#pragma once

#include "widgets/prediction/prediction_panel.h"
#include "widgets/views/camera_grid.h"

namespace blindspot {

/// Marks the chosen object, and what is pointed at, in the cameras and in the prediction alike.
class PlaceLinks : public QObject {
    Q_OBJECT

public:
    PlaceLinks(CameraGrid &grid, PredictionPanel &prediction);

    /// Returns false if the moment has the same objects with the same fates as the last.
    bool showMoment(const Moment &moment);
    const FrameObjects &objects() const { return objects_; }

    /// An empty name chooses none. The name stays chosen through other runs, for as long as they have such an object.
    void choose(const std::string &name);
    /// Null if none is.
    const FrameObject *chosen() const { return objects_.find(chosen_); }
    /// What is pointed at in another run of the same frame.
    void mirror(const PlaceLinks &other);

Q_SIGNALS:
    /// With an empty name where there is none.
    void objectClicked(const std::string &name);
    void pointed();

private:
    void point(const std::optional<Whereabouts> &place, std::optional<Ray> ray, bool isInCamera);
    void click(const Whereabouts &place);
    void showMarks();

    CameraGrid &grid_;
    PredictionPanel &prediction_;
    Frame frame_;
    Card card_;
    std::pair<Prediction, Prediction> predictions_; ///< Held, so that their addresses tell them from later ones.
    size_t trialCount_ = 0;
    FrameObjects clean_;
    FrameObjects objects_;
    std::string chosen_;
    PlaceMarks pointed_;
    std::optional<Whereabouts> pixel_; ///< Marked in the prediction only, since the pointer is on it.
};

} // namespace blindspot
