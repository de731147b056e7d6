#include "widgets/panels/timeline.h"

#include "widgets/common/actions.h"
#include "widgets/common/icons.h"
#include "widgets/common/labels.h"

#include <QBoxLayout>
#include <QSlider>
#include <QToolButton>

namespace blindspot {

Timeline::Timeline(QAction &play) : play_(play), slider_(new QSlider(Qt::Horizontal)), place_(plainLabel()) {
    auto *button = new QToolButton;
    button->setDefaultAction(&play);
    button->setObjectName(play.objectName());
    button->setAutoRaise(true);
    describe(*slider_, "timeline", tr("Timeline"), tr("The shown run's steps. At the right end it follows the run."));
    slider_->setRange(0, 0);
    slider_->setPageStep(5);
    place_->setObjectName("place");
    place_->setMinimumWidth(fontMetrics().horizontalAdvance(tr("Step 8888 of 8888")));
    place_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    auto *layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(button);
    layout->addWidget(slider_, 1);
    layout->addWidget(place_);

    connect(slider_, &QSlider::valueChanged, this, &Timeline::choose);
    connect(slider_, &QSlider::sliderPressed, this, [this] { play_.setChecked(false); });
    connect(&play, &QAction::toggled, this, &Timeline::setPlaying);
    player_.callOnTimeout(this, [this] {
        moveBy(1);
        if (slider_->value() == slider_->maximum())
            play_.setChecked(false);
    });
    setPlaying(false);
}

void Timeline::showMoment(const Moment &moment) {
    const Run &run = *moment.run;
    const bool hasSteps = run.isAttack() && !run.steps.empty();
    setEnabled(hasSteps);
    play_.setEnabled(hasSteps);
    if (!slider_->isSliderDown()) { // Or the steps would slide away under the mouse.
        stops_.clear();
        for (const Step &step : run.steps) {
            if (hasSteps && step.hasPictures())
                stops_.push_back(step.index);
        }
        const QSignalBlocker quiet(slider_);
        const auto after = std::ranges::upper_bound(stops_, moment.stepIndex.value_or(0));
        slider_->setRange(0, static_cast<int>(stops_.size()));
        slider_->setValue(moment.stepIndex ? static_cast<int>(after - stops_.begin()) - 1 : slider_->maximum());
    }
    if (!hasSteps || moment.step() == nullptr)
        place_->setText(tr("No steps"));
    else if (moment.isAtResult())
        place_->setText(tr("Result"));
    else if (moment.rebuilt != nullptr)
        place_->setText(tr("Step %1, rebuilt").arg(moment.step()->index + 1));
    else
        place_->setText(tr("Step %1 of %2").arg(moment.step()->index + 1).arg(run.job.spec.stepCount()));
}

void Timeline::moveBy(int stops) { slider_->setValue(slider_->value() + stops); }

void Timeline::choose(int stop) {
    Q_EMIT stepChosen(stop < std::ssize(stops_) ? std::optional(stops_[static_cast<size_t>(stop)]) : std::nullopt);
}

void Timeline::setPlaying(bool isPlaying) {
    play_.setIcon(iconOf(isPlaying ? glyph::Pause : glyph::Play));
    player_.stop();
    if (!isPlaying)
        return;
    if (slider_->value() == slider_->maximum())
        slider_->setValue(0);
    player_.start(std::clamp(4000 / (slider_->maximum() + 1), 60, 350));
}

} // namespace blindspot
