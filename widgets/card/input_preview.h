#pragma once

#include "core/card.h"
#include "core/frame.h"

#include <QWidget>

namespace blindspot {

/// The views as a model gets them: in its order, resized, cropped and padded, with its first channel shown as red.
class InputPreview : public QWidget {
    Q_OBJECT

public:
    explicit InputPreview(Frame frame);

    void showCard(const Card &card);
    /// The size and the range of what the model is given.
    QString summary() const;
    /// Of the view at that place in the card's order.
    QRectF placeOf(size_t view) const;

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    Frame frame_;
    QList<QImage> thumbnails_;
    Card card_;
};

} // namespace blindspot
