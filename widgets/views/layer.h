#pragma once

#include "widgets/common/named_moment.h"
#include "widgets/prediction/box_marks.h"
#include "widgets/views/result_pictures.h"

namespace blindspot {

enum class Layer : uint8_t { Clean, Attacked, Wipe, Amplified, Perturbation, Gradient, Module };

constexpr bool isHeatmap(Layer layer) { return layer >= Layer::Perturbation; }

/// How the user has asked for the views to be drawn.
struct Look {
    Layer layer = Layer::Clean;
    ColourMap colourMap = ColourMap::Inferno;
    double clipPercent = 99.5;
    double opacity = 0.7;
    bool isSigned = false;
    int gain = 16;
    bool showsPredictions = true;
    bool showsGround = false;
    std::string module; ///< Whose change the layer Module shows.
};

/// All views, as they are drawn on one side of the wipe.
struct Picture {
    Array<uint8_t> pixels; ///< Shaped as Frame::pixels.
    Heat heat;
    QList<QRgb> heatColours;
    Prediction prediction; ///< Drawn if it is one for each view.
    QString label;
    QString absence; ///< Why the pixels that were asked for are not there, if so. `pixels` then gives only their size.
    BoxMarks boxes;
    Prediction ground; ///< A map from above, to be laid on the ground.
};

struct LayerContent {
    Picture main;
    std::optional<Picture> left; ///< Where there is one, the wipe divides it from `main`.
    Card card;
    double limit = 0;                   ///< Where the one scale of all heatmaps ends.
    std::vector<double> gradientShares; ///< By view, adding up to 1, and NaN where none was taken; or empty.
    QString heatStep;                   ///< Which step the heatmap is of, if it is of one.
    QString note;                       ///< Why something is missing or differs from what was asked for.
    Calibration calibration;
    Heat fromAbove; ///< A module's, which the prediction shows in place of the views.
};

/// What is written under a heatmap's colours.
struct ScaleText {
    QString low;
    QString quantity;
    QString high;
};

ScaleText scaleText(const Heat &heat, double limit, Layer layer);

/// Those that Moment::attacked() was made from, if it is drawn over them and they are there.
Array<uint8_t> pixelsUnderPrediction(const Moment &moment, ResultPictures &results);

/// The change that the look asks for, if it is of a module that the run has measured. Otherwise null.
const ModuleChange *shownModule(const Look &look, const Run &run);
/// For a module whose outputs lie from above: a pixel for each cell, on a scale up to `limit`.
QImage heatImage(const Heat &heat, ColourMap colours, double limit);

LayerContent layerContent(const Look &look, const NamedMoment &shown, const std::optional<NamedMoment> &compared,
                          ResultPictures &results);

} // namespace blindspot
