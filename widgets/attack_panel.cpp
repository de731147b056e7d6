#include "widgets/attack_panel.h"

#include "core/text.h"
#include "jobs/options.h"
#include "widgets/labels.h"
#include "widgets/theme.h"

#include <QCheckBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>

namespace blindspot {
namespace {

std::string textOf(const QLineEdit *field) { return field->text().trimmed().toStdString(); }

} // namespace

AttackPanel::AttackPanel()
    : fields_(new QWidget), eps_(new QLineEdit), stepSize_(new QLineEdit), steps_(new QSpinBox),
      restarts_(new QSpinBox), seed_(new QLineEdit), randomStart_(new QCheckBox(tr("Random start"))),
      device_(new QLineEdit), budget_(new QLineEdit), bfloat16_(new QCheckBox(tr("bfloat16 (inexact)"))),
      run_(new QPushButton(tr("Run"))), cancel_(new QPushButton(tr("Cancel"))) {
    auto *form = new QFormLayout(fields_);
    form->setContentsMargins(0, 0, 0, 0);
    const auto addField = [&](const QString &label, const char *name, QWidget *field, const QString &help) {
        field->setObjectName(name);
        field->setToolTip(plainToolTip(help));
        form->addRow(label, field);
    };
    addField(tr("Eps"), "eps", eps_,
             tr("The most that any colour value may change. Values run from 0 to 1, so 8/255 is eight grey levels."));
    addField(tr("Step size"), "stepSize", stepSize_, tr("How far each selected value moves in one step."));
    addField(tr("Steps"), "steps", steps_, tr("Each step takes one gradient."));
    addField(tr("Restarts"), "restarts", restarts_,
             tr("How many random starts to make. The one that ends with the highest loss is kept."));
    addField(tr("Seed"), "seed", seed_, tr("The same seed gives the same random start."));
    addField({}, "randomStart", randomStart_, tr("Start at a random point within eps of the clean frame."));
    addField(tr("Device"), "device", device_, tr("cpu, or cuda:0 for the first GPU."));
    addField(tr("Budget"), "budget", budget_,
             tr("The most memory that the worker may take, such as 3GiB. With less it recomputes more, and the "
                "gradient stays exact."));
    addField({}, "bfloat16", bfloat16_,
             tr("Faster on recent processors. The run reports how many of its gradient's signs agree with float32's."));
    steps_->setRange(1, 1000000);
    restarts_->setRange(1, 1000);
    connect(randomStart_, &QCheckBox::toggled, restarts_, &QWidget::setEnabled);
    budget_->setPlaceholderText(tr("what is free"));

    run_->setShortcut(Qt::CTRL | Qt::Key_R);
    cancel_->setShortcut(Qt::Key_Escape);
    for (QPushButton *button : {run_, cancel_}) {
        button->setMinimumHeight(32);
        button->setToolTip(button->shortcut().toString());
    }
    connect(run_, &QPushButton::clicked, this, &AttackPanel::runRequested);
    connect(cancel_, &QPushButton::clicked, this, &AttackPanel::cancelRequested);

    auto *layout = new QGridLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(headingLabel(tr("Attack: L∞ PGD")), 0, 0, 1, 2);
    layout->addWidget(fields_, 1, 0, 1, 2);
    layout->setRowMinimumHeight(2, 4);
    layout->addWidget(run_, 3, 0);
    layout->addWidget(cancel_, 3, 1);
    showSettings({});
}

void AttackPanel::showSettings(const JobSpec &spec) {
    eps_->setText(QString::fromStdString(formatPixelAmount(spec.attack.eps)));
    stepSize_->setText(QString::fromStdString(formatPixelAmount(spec.attack.stepSize)));
    steps_->setValue(spec.attack.steps);
    restarts_->setValue(spec.attack.restarts);
    bfloat16_->setChecked(spec.precision == Precision::Bfloat16);
    seed_->setText(QString::number(spec.attack.seed));
    randomStart_->setChecked(spec.attack.randomStart);
    device_->setText(QString::fromStdString(spec.device));
    budget_->setText(spec.budgetBytes ? QString::number(static_cast<double>(*spec.budgetBytes) / MiB, 'g', 12) + "MiB"
                                      : QString());
}

void AttackPanel::readSettings(JobSpec &spec) const {
    spec.attack = {.eps = parsePixelAmount("Eps", textOf(eps_)),
                   .stepSize = parsePixelAmount("Step size", textOf(stepSize_)),
                   .steps = steps_->value(),
                   .restarts = randomStart_->isChecked() ? restarts_->value() : 1,
                   .randomStart = randomStart_->isChecked(),
                   .seed = parseWhole("Seed", textOf(seed_), 0, INT64_MAX)};
    spec.precision = bfloat16_->isChecked() ? Precision::Bfloat16 : Precision::Float32;
    spec.device = parseDevice("Device", textOf(device_));
    spec.budgetBytes = textOf(budget_).empty() ? std::nullopt : std::optional(parseBytes("Budget", textOf(budget_)));
}

void AttackPanel::setState(bool isRunning, bool canRun) {
    fields_->setEnabled(!isRunning);
    cancel_->setEnabled(isRunning);
    run_->setEnabled(canRun && !isRunning);
    setEmphasised(*run_, run_->isEnabled());
}

} // namespace blindspot
