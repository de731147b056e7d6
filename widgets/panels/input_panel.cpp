#include "widgets/panels/input_panel.h"

#include "jobs/wording/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/icons.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"
#include "widgets/panels/scene_browser.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QSpinBox>
#include <QToolButton>

namespace blindspot {

InputPanel::InputPanel()
    : model_(new ElidedLabel), scene_(hintLabel()), frameName_(new ElidedLabel), note_(hintLabel()),
      frame_(new QSpinBox), browse_(new QToolButton) {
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
    frameName_->setObjectName("frameName");
    frameName_->hide();
    describe(*browse_, "browse", tr("Choose a frame"), tr("Search the scene's frames (Ctrl+F)"));
    browse_->setIcon(iconOf(glyph::Search));
    browse_->setEnabled(false);
    connect(browse_, &QToolButton::clicked, this, &InputPanel::browse);
    auto *open = new QPushButton(tr("Open…"));
    connect(open, &QPushButton::clicked, this, &InputPanel::openRequested);

    auto *layout = new QGridLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(4);
    for (int row = 0; QLabel *label : {headingLabel(tr("Model and scene")), model_, scene_, frameName_, note_})
        layout->addWidget(label, row++, 0, 1, 3);
    layout->addWidget(frame_, 5, 0);
    layout->addWidget(browse_, 5, 1);
    layout->addWidget(open, 5, 2);
}

void InputPanel::browse() {
    if (!browse_->isEnabled())
        return;
    auto *browser = new SceneBrowser(catalogue_, frame_->value(), this);
    browser->setAttribute(Qt::WA_DeleteOnClose);
    connect(browser, &QDialog::accepted, this, [this, browser] { frame_->setValue(browser->frame()); });
    browser->open();
}

void InputPanel::stepFrame(int by) { frame_->stepBy(frame_->isEnabled() ? by : 0); }

void InputPanel::showInputs(const Inputs &inputs) {
    const JobSpec &spec = inputs.job.spec;
    const Frame &frame = inputs.job.frame;
    model_->setText(toQt(modelName(spec)));
    model_->setToolTip(plainToolTip(QString::fromStdString(spec.model)));
    scene_->setText(fileName(spec.scene) + (spec.host.empty() ? "" : tr(", on %1").arg(toQt(spec.host))) + "\n" +
                    (frame.cameras.size() == 1 ? tr("%1 view of %2") : tr("%1 views of %2"))
                        .arg(frame.cameras.size())
                        .arg(toQt(frame.sizesText()).replace('x', "×")));
    scene_->setToolTip(plainToolTip(QString::fromStdString(spec.scene)));
    QString about = plainToolTip(toQt(frame.name));
    for (const Lack &lack : inputs.lacks)
        about += plainToolTip(tr("No %1: %2").arg(toQt(lack.part).replace('_', ' '), toQt(lack.reason)));
    frameName_->setText(toQt(frame.name));
    frameName_->setToolTip(about);
    frameName_->setVisible(!frame.name.empty() && toQt(frame.name) != fileName(spec.scene));
    note_->setText(QString::fromStdString(spec.card.note));
    note_->setVisible(!spec.card.note.empty());

    const QSignalBlocker quiet(frame_);
    frame_->setRange(0, std::max(inputs.frameCount() - 1, spec.frame));
    frame_->setValue(spec.frame);
    frame_->setEnabled(inputs.frameCount() > 1);
    browse_->setEnabled(inputs.frameCount() > 1);
    catalogue_ = {inputs.scene, inputs.scene ? &inputs.scene->catalogue() : nullptr};
}

} // namespace blindspot
