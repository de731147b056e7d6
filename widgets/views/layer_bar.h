#pragma once

#include "widgets/views/layer.h"

#include <QWidget>

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;
class QLabel;
class QSlider;
class QSpinBox;

namespace blindspot {

class ColourBar;

/// Says what the views show, with the settings that apply to that layer.
class LayerBar : public QWidget {
    Q_OBJECT

public:
    LayerBar();

    Look look() const;
    void setLayer(Layer layer);
    void setPredictionsShown(bool areShown);
    void setGroundShown(bool isShown);
    /// Turns to the layer Module too.
    void setModule(const std::string &name);
    void showWipe(double position);
    void showContent(const LayerContent &content, bool canShowSigns, bool hasPredictions, bool hasGround);

Q_SIGNALS:
    void lookChanged();
    void wipeMoved(double position);

private:
    QString caption(const LayerContent &content) const;
    void showScale(const LayerContent &content);

    Layer layer_ = Layer::Clean;
    std::string module_;
    QLabel *caption_;
    ColourBar *scale_;
    QComboBox *colourMap_;
    QDoubleSpinBox *clip_;
    QSpinBox *opacity_;
    QCheckBox *signed_;
    QSpinBox *gain_;
    QCheckBox *predictions_;
    QCheckBox *ground_;
    QLabel *wipeName_;
    QSlider *wipe_;
};

} // namespace blindspot
