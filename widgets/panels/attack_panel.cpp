#include "widgets/panels/attack_panel.h"

#include "core/text.h"
#include "jobs/options.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"

#include <QCheckBox>
#include <QGridLayout>
#include <QLineEdit>
#include <QSpinBox>

namespace blindspot {

AttackPanel::AttackPanel()
    : eps_(new QLineEdit), stepSize_(new QLineEdit), steps_(new QSpinBox), restarts_(new QSpinBox),
      seed_(new QLineEdit), randomStart_(new QCheckBox(tr("Random start"))), device_(new QLineEdit),
      budget_(new QLineEdit), bfloat16_(new QCheckBox(tr("bfloat16 (inexact)"))), toEdit_(eps_) {
    auto *layout = new QGridLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setVerticalSpacing(2);
    layout->addWidget(headingLabel(tr("Attack: L∞ PGD")), 0, 0, 1, 2);
    int place = 0;
    const auto addField = [&](const QString &label, const char *name, QWidget *field, const QString &help) {
        describe(*field, name, label, help);
        const int row = 1 + place / 2 * 2;
        if (field != randomStart_) {
            QLabel *caption = hintLabel(label);
            caption->setToolTip(field->toolTip());
            caption->setContentsMargins(0, 2, 0, 0);
            layout->addWidget(caption, row, place % 2);
        }
        layout->addWidget(field, row + 1, place % 2);
        layout->setColumnStretch(place++ % 2, 1);
    };
    addField(tr("Eps"), "eps", eps_,
             tr("The most that any colour value may change. Values run from 0 to 1, so 8/255 is eight grey levels."));
    addField(tr("Step size"), "stepSize", stepSize_, tr("How far each selected value moves in one step."));
    addField(tr("Steps"), "steps", steps_, tr("Each step takes one gradient."));
    addField(tr("Restarts"), "restarts", restarts_,
             tr("How many random starts to make. The one that ends with the highest loss is kept."));
    addField(tr("Seed"), "seed", seed_, tr("The same seed gives the same random start."));
    addField(tr("Random start"), "randomStart", randomStart_,
             tr("Start at a random point within eps of the clean frame."));
    addField(tr("Device"), "device", device_, tr("cpu, or cuda:0 for the first GPU."));
    addField(tr("Memory budget"), "budget", budget_,
             tr("The most memory that the worker may take, such as 3GiB. With less it recomputes more, and the "
                "gradient stays exact."));
    describe(*bfloat16_, "bfloat16", bfloat16_->text(),
             tr("Faster on recent processors. The run reports how many of its gradient's signs agree with float32's."));
    layout->addWidget(bfloat16_, layout->rowCount(), 0, 1, 2);
    steps_->setRange(1, 1000000);
    restarts_->setRange(1, 1000);
    budget_->setPlaceholderText(tr("what is free"));
    showSettings({});

    connect(randomStart_, &QCheckBox::toggled, restarts_, &QWidget::setEnabled);
    for (const QLineEdit *field : {eps_, stepSize_, seed_, device_, budget_})
        connect(field, &QLineEdit::textChanged, this, &AttackPanel::changed);
    for (const QSpinBox *field : {steps_, restarts_})
        connect(field, &QSpinBox::valueChanged, this, &AttackPanel::changed);
    for (const QCheckBox *field : {randomStart_, bfloat16_})
        connect(field, &QCheckBox::toggled, this, &AttackPanel::changed);
}

void AttackPanel::showSettings(const JobSpec &spec) {
    eps_->setText(toQt(formatPixelAmount(spec.attack.eps)));
    stepSize_->setText(toQt(formatPixelAmount(spec.attack.stepSize)));
    steps_->setValue(spec.attack.steps);
    restarts_->setValue(spec.attack.restarts);
    bfloat16_->setChecked(spec.precision == Precision::Bfloat16);
    seed_->setText(QString::number(spec.attack.seed));
    randomStart_->setChecked(spec.attack.randomStart);
    device_->setText(toQt(spec.device));
    budget_->setText(spec.budgetBytes ? QString::number(static_cast<double>(*spec.budgetBytes) / MiB, 'g', 12) + "MiB"
                                      : QString());
}

void AttackPanel::readSettings(JobSpec &spec) {
    const auto textOf = [this](QLineEdit *field) {
        toEdit_ = field;
        return field->text().trimmed().toStdString();
    };
    spec.attack = {.eps = parsePixelAmount("Eps", textOf(eps_)),
                   .stepSize = parsePixelAmount("Step size", textOf(stepSize_)),
                   .steps = steps_->value(),
                   .restarts = randomStart_->isChecked() ? restarts_->value() : 1,
                   .randomStart = randomStart_->isChecked(),
                   .seed = parseWhole("Seed", textOf(seed_), 0, INT64_MAX)};
    spec.precision = bfloat16_->isChecked() ? Precision::Bfloat16 : Precision::Float32;
    spec.device = parseDevice("Device", textOf(device_));
    spec.budgetBytes = textOf(budget_).empty() ? std::nullopt : std::optional(parseBytes("Budget", textOf(budget_)));
    toEdit_ = eps_;
}

void AttackPanel::edit() {
    toEdit_->setFocus();
    toEdit_->selectAll();
}

} // namespace blindspot
