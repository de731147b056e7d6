#pragma once

#include "widgets/common/named_moment.h"
#include "widgets/prediction/prediction_view.h"

#include <array>

class QCheckBox;
class QComboBox;
class QLabel;
class QSlider;

namespace blindspot {

class Legend;

/// The clean and the attacked prediction, and what differs, side by side.
class PredictionPanel : public QWidget {
    Q_OBJECT

public:
    PredictionPanel();

    /// `aim` is drawn on the clean prediction, and the run's own on the other two. `attackedPixels` are those that
    /// Moment::attacked() was made from, shaped as Frame::pixels, or empty.
    void showMoment(const NamedMoment &shown, const std::optional<Aim> &aim, const Array<uint8_t> &attackedPixels);

    /// The name of the head that is shown. Empty if the model has only one.
    std::string head() const;
    /// Turns to it, if the shown run's model has a head of that name.
    void showHead(const std::string &name);
    /// For a prediction of each view.
    void turnToView(size_t view);

    void showMarks(const PlaceMarks &marks);
    /// These two take the place of what has changed, unless they are empty.
    void showFalls(const std::vector<PlaceMark> &falls);
    void showHeat(const QString &title, const QImage &heat);

    /// Leaves out the view of what has changed, for where there is little room.
    void hideChanges();
    void setViewport(const Viewport &viewport);

Q_SIGNALS:
    void aimed(const blindspot::Aim &aim);
    void headChosen();
    void viewChosen(size_t view);
    void viewportChanged(const blindspot::Viewport &viewport);
    /// With nothing when the pointer leaves.
    void pointedAt(const std::optional<blindspot::Whereabouts> &place);
    void clickedAt(const blindspot::Whereabouts &place);

private:
    void link(PredictionView &view);
    void setOrbit(const std::optional<Orbit> &orbit);
    void showThirdView();
    void showHeads(const Run &run);
    void takeHead();
    void turnToChosenHead();
    void showCaption();
    void showChoices();
    void turnToAttackedView(const JobSpec &spec);
    void redraw();
    QString remarkOnMaps() const;

    std::pair<Prediction, Prediction> allHeads_; ///< Clean and attacked.
    Card wholeCard_;
    Prediction clean_; ///< These three are of the head that is shown.
    Prediction attacked_;
    Card card_;
    Frame frame_;
    Array<uint8_t> attackedPixels_;

    std::optional<Aim> aim_;
    std::optional<Aim> runAim_;
    QString runName_;
    QString frameCaption_;
    QString remark_;
    std::array<PredictionView *, 3> views_{};
    std::array<QLabel *, 3> scores_{};
    QLabel *thirdTitle_ = nullptr;
    PlaceMarks marks_;
    std::vector<PlaceMark> falls_;
    QString heatTitle_;
    QCheckBox *solid_;
    QComboBox *head_;
    QComboBox *map_;
    QSlider *height_;
    QLabel *heightName_;
    QLabel *caption_;
    Legend *legend_;
};

} // namespace blindspot
