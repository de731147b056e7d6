#pragma once

#include "core/selection.h"
#include "widgets/layer.h"

#include <QWidget>

namespace blindspot {

class CameraView;

/// All views, placed as they are around the car, and the selection that is made on them.
class CameraGrid : public QWidget {
    Q_OBJECT

public:
    CameraGrid();

    /// Returns true if the cameras and the image size are as before, in which case the selection stays.
    bool setFrame(const Frame &frame);
    void showContent(const LayerContent &content);

    const Selection &selection() const { return selection_; }
    void setSelection(const Selection &selection);
    void setEditable(bool isEditable);

Q_SIGNALS:
    void selectionChanged();

protected:
    void resizeEvent(QResizeEvent *event) override;
    void paintEvent(QPaintEvent *event) override;

private:
    CameraView *addView(const std::string &camera);
    void placeViews();

    Frame frame_;
    std::vector<CameraView *> views_; ///< In the frame's order.
    Selection selection_;
};

} // namespace blindspot
