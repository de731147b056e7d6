#include "widgets/layer_bar.h"

#include "core/text.h"
#include "widgets/labels.h"
#include "widgets/theme.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QPushButton>

namespace blindspot {
namespace {

QString captionOf(const LayerContent &content) {
    const bool hasHeatmap = !content.heatmap.levels.empty();
    switch (content.layer) {
    case Layer::Attacked:
        return content.pixels.empty() ? LayerBar::tr("Shown when an attack ends")
                                      : LayerBar::tr("Rounded to 8 bits, as exported");
    case Layer::Gradient:
        return hasHeatmap ? LayerBar::tr("Largest |∂ loss / ∂ pixel|:  0")
                          : LayerBar::tr("Shown after an attack's first step");
    case Layer::Perturbation:
        return hasHeatmap ? LayerBar::tr("|Local mean of the change|:  0")
                          : LayerBar::tr("Shown after an attack's first step");
    case Layer::Clean:
        break;
    }
    return {};
}

} // namespace

LayerBar::LayerBar() : buttons_(new QButtonGroup(this)), caption_(hintLabel()), scale_(new QLabel), top_(hintLabel()) {
    auto *layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    const std::array names{tr("Clean"), tr("Attacked"), tr("Gradient"), tr("Perturbation")};
    for (int id = 0; const QString &name : names) {
        auto *button = new QPushButton(name);
        button->setCheckable(true);
        button->setShortcut(QKeySequence(QString("Alt+%1").arg(id + 1)));
        button->setToolTip(button->shortcut().toString());
        connect(button, &QPushButton::toggled, button, [button](bool isChecked) { setEmphasised(*button, isChecked); });
        buttons_->addButton(button, id++);
        layout->addWidget(button);
    }
    setLayer(Layer::Clean);
    connect(buttons_, &QButtonGroup::idClicked, this, &LayerBar::layerChanged);

    QImage ramp(256, 1, QImage::Format_RGB32);
    for (int level = 0; level < ramp.width(); ++level)
        ramp.setPixel(level, 0, heatColours()[level]);
    scale_->setPixmap(QPixmap::fromImage(ramp));
    scale_->setScaledContents(true);
    scale_->setFixedSize(150, 12);
    caption_->setWordWrap(false);
    top_->setWordWrap(false);
    top_->setMinimumWidth(fontMetrics().horizontalAdvance("≥ 8.8e-88"));
    layout->addStretch();
    for (QLabel *label : {caption_, scale_, top_})
        layout->addWidget(label);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
}

Layer LayerBar::layer() const { return static_cast<Layer>(buttons_->checkedId()); }

void LayerBar::setLayer(Layer layer) { buttons_->button(static_cast<int>(layer))->setChecked(true); }

void LayerBar::showContent(const LayerContent &content) {
    const double top = content.heatmap.top;
    caption_->setText(captionOf(content));
    top_->setText(content.layer == Layer::Gradient ? "≥ " + QString::number(top, 'e', 1)
                                                   : QString::fromStdString(formatPixelAmount(top)));
    scale_->setVisible(!content.heatmap.levels.empty());
    top_->setVisible(!content.heatmap.levels.empty());
}

} // namespace blindspot
