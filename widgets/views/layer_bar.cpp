#include "widgets/views/layer_bar.h"

#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/views/colour_bar.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QSlider>
#include <QSpinBox>

namespace blindspot {
namespace {

constexpr int WipeSteps = 1000;

} // namespace

LayerBar::LayerBar()
    : caption_(new ElidedLabel), scale_(new ColourBar), colourMap_(new QComboBox), clip_(new QDoubleSpinBox),
      opacity_(new QSpinBox), signed_(new QCheckBox(tr("Signed"))), gain_(new QSpinBox),
      predictions_(new QCheckBox(tr("Predictions"))), ground_(new QCheckBox(tr("Map"))),
      wipeName_(plainLabel(tr("Wipe"))), wipe_(new QSlider(Qt::Horizontal)) {
    const Look defaults;
    caption_->setObjectName("caption");
    caption_->setForegroundRole(QPalette::PlaceholderText);
    describe(*colourMap_, "colourMap", tr("Colour map"));
    colourMap_->addItems({"Inferno", "Viridis", "Cividis"});
    describe(*clip_, "clip", tr("Clipping percentile"),
             tr("The scale ends at this percentile of the values that are not zero, over all views."));
    clip_->setPrefix(tr("Clip "));
    clip_->setSuffix("%");
    clip_->setDecimals(1);
    clip_->setRange(50, 100);
    clip_->setSingleStep(0.5);
    clip_->setValue(defaults.clipPercent);
    describe(*opacity_, "opacity", tr("Heatmap opacity"));
    opacity_->setPrefix(tr("Opacity "));
    opacity_->setSuffix("%");
    opacity_->setRange(0, 100);
    opacity_->setSingleStep(10);
    opacity_->setValue(qRound(defaults.opacity * 100));
    describe(*signed_, "signed", tr("Signed"),
             tr("Each pixel with its sign. For an attack's final perturbation, and for what Gradient computes."));
    describe(*gain_, "gain", tr("Amplification"));
    gain_->setPrefix(tr("Gain ×"));
    gain_->setRange(1, 9999);
    gain_->setValue(defaults.gain);
    gain_->setKeyboardTracking(false);
    describe(*predictions_, "predictions", tr("Predictions"), tr("Draw what the model sees over each view."));
    predictions_->setChecked(defaults.showsPredictions);
    describe(*ground_, "ground", tr("Map on the ground"), tr("Lay the map from above on flat ground in each view."));
    connect(ground_, &QCheckBox::toggled, this, &LayerBar::lookChanged);
    describe(*wipe_, "wipe", tr("Wipe position"));
    wipe_->setRange(0, WipeSteps);
    wipe_->setSingleStep(WipeSteps / 50);
    wipe_->setPageStep(WipeSteps / 10);
    wipe_->setValue(WipeSteps / 2);
    wipe_->setMaximumWidth(110);

    auto *layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(caption_, 1);
    layout->addWidget(scale_, 1);
    scale_->setMaximumWidth(scale_->sizeHint().width() * 3 / 2);
    layout->addStretch();
    for (QWidget *setting : std::initializer_list<QWidget *>{wipeName_, wipe_, predictions_, ground_, gain_, signed_,
                                                             colourMap_, clip_, opacity_})
        layout->addWidget(setting);
    // Whatever it shows, the views stay where they are.
    setFixedHeight(std::max(scale_->minimumSizeHint().height(), colourMap_->sizeHint().height()));

    connect(colourMap_, &QComboBox::currentIndexChanged, this, &LayerBar::lookChanged);
    connect(clip_, &QDoubleSpinBox::valueChanged, this, &LayerBar::lookChanged);
    connect(opacity_, &QSpinBox::valueChanged, this, &LayerBar::lookChanged);
    connect(gain_, &QSpinBox::valueChanged, this, &LayerBar::lookChanged);
    connect(signed_, &QCheckBox::toggled, this, &LayerBar::lookChanged);
    connect(predictions_, &QCheckBox::toggled, this, &LayerBar::lookChanged);
    connect(wipe_, &QSlider::valueChanged, this, [this](int value) { Q_EMIT wipeMoved(1.0 * value / WipeSteps); });
    showContent({}, false, false, false);
}

Look LayerBar::look() const {
    return {layer_,
            static_cast<ColourMap>(colourMap_->currentIndex()),
            clip_->value(),
            opacity_->value() / 100.0,
            signed_->isChecked(),
            gain_->value(),
            predictions_->isChecked(),
            ground_->isChecked(),
            module_};
}

void LayerBar::setLayer(Layer layer) {
    layer_ = layer;
    Q_EMIT lookChanged();
}

void LayerBar::setPredictionsShown(bool areShown) { predictions_->setChecked(areShown); }

void LayerBar::setGroundShown(bool isShown) { ground_->setChecked(isShown); }

void LayerBar::setModule(const std::string &name) {
    module_ = name;
    setLayer(Layer::Module);
}

void LayerBar::showWipe(double position) {
    const QSignalBlocker quiet(wipe_);
    wipe_->setValue(qRound(position * WipeSteps));
}

QString LayerBar::caption(const LayerContent &content) const {
    if (!content.note.isEmpty() || content.main.pixels.empty())
        return content.note;
    if (layer_ == Layer::Amplified)
        return tr("The perturbation, amplified. Grey is no change.");
    if (layer_ == Layer::Attacked || layer_ == Layer::Wipe)
        return tr("The attacked pixels are rounded to 8 bits, as they are exported.");
    return tr("Click an object, or drag to select pixels. Scroll to zoom, and Shift-drag to pan.");
}

void LayerBar::showScale(const LayerContent &content) {
    const Heat &heat = content.fromAbove.empty() ? content.main.heat : content.fromAbove;
    const ScaleText text = scaleText(heat, content.limit, layer_);
    scale_->showScale(heat.isSigned ? ColourMap::Diverging : look().colourMap,
                      joinedParts({content.heatStep, text.quantity}, ": "), text.low, text.high);
}

void LayerBar::showContent(const LayerContent &content, bool canShowSigns, bool hasPredictions, bool hasGround) {
    const bool hasHeat = !content.main.heat.empty() || !content.fromAbove.empty();
    ground_->setVisible(hasGround && !isHeatmap(layer_) && layer_ != Layer::Amplified);
    caption_->setText(caption(content));
    caption_->setVisible(!hasHeat);
    if (hasHeat)
        showScale(content);
    for (QWidget *part : std::initializer_list<QWidget *>{scale_, signed_, colourMap_, clip_, opacity_})
        part->setVisible(hasHeat);
    signed_->setEnabled(canShowSigns && layer_ != Layer::Module);
    colourMap_->setEnabled(!content.main.heat.isSigned);
    gain_->setVisible(layer_ == Layer::Amplified);
    predictions_->setVisible(hasPredictions && !isHeatmap(layer_) && layer_ != Layer::Amplified);
    wipeName_->setVisible(content.left && !hasHeat); // Beside a heatmap's controls there is no room.
    wipe_->setVisible(content.left.has_value());
}

} // namespace blindspot
