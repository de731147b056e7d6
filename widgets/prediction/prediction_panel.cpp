#include "widgets/prediction/prediction_panel.h"

#include "jobs/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/prediction/class_rows.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QSlider>

namespace blindspot {
namespace {

QString miouText(const Prediction &prediction) {
    return prediction.miou ? PredictionPanel::tr("mIoU %1").arg(*prediction.miou, 0, 'f', 2) : QString();
}

} // namespace

PredictionPanel::PredictionPanel()
    : map_(new QComboBox), height_(new QSlider(Qt::Horizontal)), heightName_(plainLabel()), legend_(new Legend) {
    describe(*map_, "predictedView", tr("Whose prediction to show"));
    describe(*height_, "height", tr("Height"),
             tr("Which layer of voxels to show, or at the right, the view from above."));
    height_->setPageStep(1);
    heightName_->setMinimumWidth(fontMetrics().horizontalAdvance(tr("Height 888 of 888")));
    connect(map_, &QComboBox::activated, this, &PredictionPanel::redraw);
    connect(height_, &QSlider::valueChanged, this, &PredictionPanel::redraw);

    auto *layout = new QGridLayout(this);
    layout->setContentsMargins(6, 4, 6, 2);
    layout->setSpacing(4);
    const std::array names{"cleanPrediction", "attackedPrediction", "changedPrediction"};
    const std::array titles{tr("Clean"), tr("Attacked"), tr("Changed")};
    const std::array placeholders{tr("What the model sees will show here"), tr("Press Run to attack"),
                                  tr("What the attack broke will show here")};
    for (size_t index = 0; index < views_.size(); ++index) {
        const auto column = static_cast<int>(index);
        views_[index] = new PredictionView(placeholders[index]);
        describe(*views_[index], names[index], tr("%1 prediction").arg(titles[index]));
        connect(views_[index], &PredictionView::aimed, this, &PredictionPanel::aimed);
        scores_[index] = new ElidedLabel;
        auto *header = new QHBoxLayout;
        header->addWidget(headingLabel(titles[index]));
        header->addWidget(scores_[index], 1);
        layout->addLayout(header, 0, column);
        layout->addWidget(views_[index], 1, column);
        layout->setColumnStretch(column, 1);
    }
    auto *choices = new QHBoxLayout;
    choices->addWidget(map_);
    choices->addWidget(heightName_);
    choices->addWidget(height_, 1);
    choices->addStretch();
    layout->addLayout(choices, 2, 0, 1, 3);
    layout->addWidget(legend_, 3, 0, 1, 3);
    layout->setRowStretch(1, 1);
    showChoices();
}

void PredictionPanel::showMoment(const Moment &moment, const std::optional<Aim> &aim) {
    const Prediction clean = moment.clean() != nullptr ? *moment.clean() : Prediction();
    const Prediction attacked =
        moment.clean() != nullptr && moment.attacked() != nullptr ? *moment.attacked() : Prediction();
    const Frame &frame = moment.run->job.frame;
    if (clean.classes.data() == clean_.classes.data() && attacked.classes.data() == attacked_.classes.data() &&
        aim == aim_ && moment.run->job.spec.card == card_ && frame.pixels.data() == frame_.pixels.data())
        return;
    clean_ = clean;
    attacked_ = attacked;
    card_ = moment.run->job.spec.card;
    frame_ = frame;
    aim_ = aim;
    showChoices();
    redraw();
}

void PredictionPanel::showChoices() {
    const Shape &shape = clean_.classes.shape();
    QStringList names;
    for (int64_t map = 0; !shape.empty() && map < shape[0]; ++map)
        names += isPerView(clean_, card_) ? toQt(card_.cameras[static_cast<size_t>(map)]) : tr("Output %1").arg(map);
    if (!names.isEmpty() && map_->property("names") != names) {
        map_->setProperty("names", names);
        map_->clear();
        map_->addItems(names);
    }
    map_->setVisible(names.size() > 1);

    const bool isVolume = kindOf(clean_, card_) == OutputKind::Voxels;
    height_->setVisible(isVolume);
    heightName_->setVisible(isVolume);
    if (!isVolume)
        return;
    if (const auto heights = static_cast<int>(elementCount(std::span(shape).subspan(3)));
        heights != height_->maximum()) {
        const QSignalBlocker quiet(height_);
        height_->setRange(0, heights);
        height_->setValue(heights);
    }
}

void PredictionPanel::redraw() {
    PredictionView::Content content{.prediction = clean_, .card = card_, .aim = aim_};
    content.map = static_cast<size_t>(std::max(map_->currentIndex(), 0));
    if (isPerView(clean_, card_) && content.map < frame_.cameras.size())
        content.image = frame_.pixels.slice(content.map);
    const bool isFromAbove = height_->value() == height_->maximum();
    if (kindOf(clean_, card_) == OutputKind::Voxels)
        content.cut = {isFromAbove ? std::nullopt : std::optional(height_->value()),
                       emptyClassOf(clean_, card_.output)};
    heightName_->setText(isFromAbove ? tr("From above")
                                     : tr("Height %1 of %2").arg(height_->value() + 1).arg(height_->maximum()));
    views_[0]->showContent(content);
    content.prediction = attacked_;
    views_[1]->showContent(content);
    content.changedFrom = clean_;
    views_[2]->showContent(content);

    scores_[0]->setText(miouText(clean_));
    scores_[1]->setText(miouText(attacked_));
    scores_[2]->setText(attacked_.classes.empty() ? QString() : toQt(formatPercent(attacked_.changedShare)));
    legend_->setEntries(classLegend(clean_, attacked_, card_));
}

} // namespace blindspot
