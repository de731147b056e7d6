#pragma once

#include "widgets/views/layer.h"

namespace blindspot {

/// Draws one view of a Picture with its selection, and keeps the drawing until something in it changes.
class ViewRenderer {
public:
    /// Each returns whether it makes a difference. `mask` is empty for no selection to be drawn.
    bool setPicture(const Picture &picture, size_t view);
    bool setMask(const Array<uint8_t> &mask, double selectedShare);

    /// In device pixels. Where the image does not reach, it is black.
    const QImage &render(const QTransform &imageToDevice, QSize size);

private:
    void drawHeat(const QRect &target);
    void drawSelection(const QRect &target);

    Pyramid pixels_;
    Pyramid heat_;
    Pyramid mask_;
    QSize imageSize_;
    int cellPixels_ = 0; ///< Zero where there is no heatmap.
    QList<QRgb> heatColours_;
    std::optional<double> selectedShare_;

    QTransform toDevice_;
    // Three stages, each made from the one before, since the later ones change far more often.
    QImage scaled_;
    QImage heated_;
    QImage drawn_;
    bool hasPixels_ = false;
    bool hasHeat_ = false;
    bool hasSelection_ = false;
    std::vector<uint8_t> maskSamples_;
};

} // namespace blindspot
