#pragma once

#include "widgets/common/colour_maps.h"

#include <QWidget>

namespace blindspot {

/// A heatmap's scale: what it measures, and the values at both ends.
class ColourBar : public QWidget {
    Q_OBJECT

public:
    ColourBar();

    void showScale(ColourMap map, const QString &quantity, const QString &low, const QString &high);

    QSize sizeHint() const override;
    QSize minimumSizeHint() const override;

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    ColourMap map_ = ColourMap::Inferno;
    QString quantity_;
    QString low_;
    QString high_;
};

} // namespace blindspot
