#include "widgets/panels/input_panel.h"

#include "widgets/common/labels.h"
#include "widgets/common/theme.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QSpinBox>

namespace blindspot {

InputPanel::InputPanel() : model_(new ElidedLabel), scene_(hintLabel()), note_(hintLabel()), frame_(new QSpinBox) {
    QPalette caution = note_->palette();
    caution.setColor(QPalette::PlaceholderText, colours::Caution);
    note_->setPalette(caution);
    note_->setObjectName("note");
    note_->hide();
    scene_->setText(tr("Nothing is open."));
    for (QLabel *label : {model_, scene_, note_}) // Long names must not widen the panel.
        label->setMinimumWidth(1);
    frame_->setObjectName("frame");
    frame_->setAccessibleName(tr("Frame"));
    frame_->setToolTip(tr("The scene's frame (Alt+Left, Alt+Right)"));
    frame_->setPrefix(tr("Frame "));
    frame_->setKeyboardTracking(false);
    frame_->setEnabled(false);
    connect(frame_, &QSpinBox::valueChanged, this, &InputPanel::frameChosen);
    auto *open = new QPushButton(tr("Open…"));
    connect(open, &QPushButton::clicked, this, &InputPanel::openRequested);

    auto *layout = new QGridLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(4);
    for (int row = 0; QLabel *label : {headingLabel(tr("Model and scene")), model_, scene_, note_})
        layout->addWidget(label, row++, 0, 1, 2);
    layout->addWidget(frame_, 4, 0);
    layout->addWidget(open, 4, 1);
}

void InputPanel::stepFrame(int by) { frame_->stepBy(frame_->isEnabled() ? by : 0); }

void InputPanel::showInputs(const Inputs &inputs) {
    const JobSpec &spec = inputs.job.spec;
    const Frame &frame = inputs.job.frame;
    model_->setText(spec.card.name.empty() ? fileName(spec.model) : QString::fromStdString(spec.card.name));
    model_->setToolTip(plainToolTip(QString::fromStdString(spec.model)));
    scene_->setText(fileName(spec.scene) + "\n" +
                    (frame.cameras.size() == 1 ? tr("%1 view of %2×%3") : tr("%1 views of %2×%3"))
                        .arg(frame.cameras.size())
                        .arg(frame.width())
                        .arg(frame.height()));
    scene_->setToolTip(plainToolTip(QString::fromStdString(spec.scene)));
    note_->setText(QString::fromStdString(spec.card.note));
    note_->setVisible(!spec.card.note.empty());

    const QSignalBlocker quiet(frame_);
    frame_->setRange(0, std::max(inputs.frameCount - 1, spec.frame));
    frame_->setValue(spec.frame);
    frame_->setEnabled(inputs.frameCount > 1);
}

} // namespace blindspot
