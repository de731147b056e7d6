#pragma once

#include "widgets/layer.h"

#include <QWidget>

class QButtonGroup;
class QLabel;

namespace blindspot {

/// Chooses what the views show, and gives the heatmaps' scale.
class LayerBar : public QWidget {
    Q_OBJECT

public:
    LayerBar();

    Layer layer() const;
    void setLayer(Layer layer);
    void showContent(const LayerContent &content);

Q_SIGNALS:
    void layerChanged();

private:
    QButtonGroup *buttons_;
    QLabel *caption_;
    QLabel *scale_;
    QLabel *top_;
};

} // namespace blindspot
