#pragma once

#include "widgets/views/layer.h"

namespace blindspot {

/// Draws one view of a Picture with its selection, and keeps the drawing until something in it changes.
class ViewRenderer {
public:
    /// Each returns whether it makes a difference. `mask` is empty for no selection to be drawn.
    /// `size` is the view's own.
    bool setPicture(const Picture &picture, size_t view, QSize size);
    bool setMask(const Array<uint8_t> &mask, double selectedShare);

    /// In device pixels. Where the image does not reach, it is black.
    const QImage &render(const QTransform &imageToDevice, QSize size);

private:
    /// Each is made from the one before, since the later ones change far more often.
    enum class Stage : uint8_t { Pixels, Heat, Selection, Done };

    void redrawFrom(Stage stage) { firstStale_ = std::min(firstStale_, stage); }
    void drawHeat(const QRect &target);
    void drawSelection(const QRect &target);

    Pyramid pixels_;
    Pyramid heat_;
    Pyramid mask_;
    QSize imageSize_;
    int cellPixels_ = 0; ///< Zero where there is no heatmap.
    QList<QRgb> heatColours_;
    bool dimsUnselected_ = false;
    bool isBlank_ = false;

    QTransform toDevice_;
    QImage scaled_;
    QImage heated_;
    QImage drawn_;
    Stage firstStale_ = Stage::Pixels;
    std::vector<uint8_t> maskSamples_;
};

} // namespace blindspot
