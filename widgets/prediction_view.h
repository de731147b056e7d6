#pragma once

#include "core/card.h"
#include "protocol/events.h"

#include <QWidget>

namespace blindspot {

QString className(const OutputCard &card, int index);
QColor classColour(const OutputCard &card, int index);

/// One prediction: class maps where the output has spatial axes, else a list of the winning classes.
class PredictionView : public QWidget {
    Q_OBJECT

public:
    explicit PredictionView(QString placeholder);

    /// Entries of a list that differ from those of `reference` are marked. Either may be null.
    void showPrediction(const Prediction *prediction, const Prediction *reference, const Card &card);
    const Array<int32_t> &classes() const { return prediction_.classes; }

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    void paintList(QPainter &painter) const;
    void paintMaps(QPainter &painter) const;
    void paintEgoCar(QPainter &painter, const QRectF &map) const;

    QString placeholder_;
    Prediction prediction_;
    Array<int32_t> reference_;
    Card card_;
};

} // namespace blindspot
