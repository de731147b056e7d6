#pragma once

#include "protocol/job.h"
#include "widgets/prediction/box_marks.h"

#include <QWidget>

namespace blindspot {

/// One map, one path, one view's boxes, 3D boxes from above, or one list of likeliest classes. Dragging over it aims
/// the loss.
class PredictionView : public QWidget {
    Q_OBJECT

public:
    struct Content {
        Prediction prediction;                 ///< With all its heads.
        std::optional<Prediction> changedFrom; ///< With one, what differs from it is shown.
        Card card;
        Array<uint8_t> image; ///< The camera's, for a per-view output.
        size_t map = 0;
        VoxelCut cut;
        std::optional<Aim> aim;
        bool lacksPixels = false; ///< Those that the prediction was made from. `image` then gives only their size.
        Prediction clean;         ///< It has the truth.
        std::string head;         ///< Which to show, if there are several.
        bool isAttacked = false;  ///< 3D boxes are then drawn with what became of the clean ones.
    };

    explicit PredictionView(QString placeholder);

    void showContent(Content content);
    /// What is said while there is no prediction.
    void setPlaceholder(const QString &text);
    const Content &content() const { return content_; }
    /// Where the map or the image is drawn.
    QRectF mapRect() const;

Q_SIGNALS:
    void aimed(const blindspot::Aim &aim);

protected:
    bool event(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void mouseReleaseEvent(QMouseEvent *event) override;

private:
    struct Row {
        QString name;
        QString figure;
        double bar = 0;
        bool isMarked = false;
    };

    Drawing kind() const { return drawingOf(content_.prediction, content_.card); }
    std::pair<Prediction, Prediction> plansOnMap(const Content &all) const;
    void paintFromAbove(QPainter &painter) const;
    void paintTruth(QPainter &painter) const;
    QImage cellImage() const;
    QSize imageSize() const;
    QSize cellCounts() const;
    QList<Row> listRows() const;
    QString toolTipAt(QPoint point) const;
    Aim aimBetween(QPointF from, QPointF to) const;
    void paintList(QPainter &painter) const;
    void paintOverImage(QPainter &painter);
    void paintChangedBoxes(QPainter &painter, const Prediction &before) const;
    void paintAim(QPainter &painter, const Aim &aim) const;

    QString placeholder_;
    Content content_;                         ///< Of the one head that is shown.
    std::pair<Prediction, Prediction> plans_; ///< The clean and the shown trajectory that lie on its map, if any do.
    Array<int32_t> cells_;                    ///< Of the prediction, or of `changedFrom` if there is one.
    Array<int32_t> changes_;                  ///< Only if there is.
    BoxMarks boxes_;
    QImage thumbnail_;
    std::optional<QLineF> drag_;
};

} // namespace blindspot
