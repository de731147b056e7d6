#pragma once

#include "protocol/job.h"
#include "widgets/common/pyramid.h"
#include "widgets/prediction/box_marks.h"
#include "widgets/prediction/map_canvas.h"
#include "widgets/prediction/place_marks.h"

#include <QWidget>

namespace blindspot {

/// One map, one path, one view's boxes, 3D boxes from above, or one list of likeliest classes. Dragging over it aims
/// the loss.
class PredictionView : public MapCanvas {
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
        Calibration calibration;
    };

    explicit PredictionView(QString placeholder);

    void showContent(Content content);
    /// What is said while there is no prediction.
    void setPlaceholder(const QString &text);
    const Content &content() const { return content_; }
    void showMarks(const PlaceMarks &marks);
    /// Over a map from above, in place of its cells. A null image takes it away.
    void showHeat(const QImage &heat);
    /// Of the cell at that point of the map.
    Whereabouts whereaboutsOf(QPointF point, const Frame &frame) const;

Q_SIGNALS:
    void aimed(const blindspot::Aim &aim);

protected:
    bool event(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;
    QSizeF proportions() const override;
    void dragged(const QLineF &diagonal) override;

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
    /// They then stand for the boxes.
    bool hasFilledMarks() const { return !marks_.places.empty() && marks_.places.front().fill.isValid(); }
    void drawPicture(double ratio);
    void paintMarks(QPainter &painter) const;
    void paintVoxels(QPainter &painter);
    QTransform imageToScreen() const;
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
    Pyramid image_;
    /// All but the marks, which follow the pointer, and what that was drawn for.
    QImage picture_;
    std::pair<QRectF, std::optional<Orbit>> picturedAt_;
    std::optional<VoxelSurface> voxels_; ///< Made when they are first turned.
    PlaceMarks marks_;
    QImage heat_;
};

} // namespace blindspot
