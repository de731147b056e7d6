#include "widgets/panels/launch_panel.h"

#include "core/text.h"
#include "jobs/wording/evaluation_text.h"
#include "jobs/wording/plan_remarks.h"
#include "jobs/wording/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"

#include <QBoxLayout>
#include <QToolButton>

namespace blindspot {

LaunchPanel::LaunchPanel(QAction &gradient, QAction &series, QAction &run) : cost_(plainLabel()) {
    cost_->setObjectName("cost");
    cost_->setWordWrap(true);
    cost_->setAlignment(Qt::AlignLeft | Qt::AlignTop);
    cost_->setMinimumWidth(1);
    cost_->setFixedHeight(3 * fontMetrics().lineSpacing()); // So that the buttons stay where they are.
    auto *layout = new QGridLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(4);
    layout->addWidget(cost_, 0, 0, 1, 3);
    QToolButton *runButton = buttonFor(run, tr("Run"));
    for (int column = 0; QToolButton *button :
                         {buttonFor(gradient, tr("Take gradient")), buttonFor(series, tr("Series…")), runButton}) {
        button->setMinimumHeight(2 * fontMetrics().height());
        layout->addWidget(button, 1, column);
        layout->setColumnStretch(column, column == 0 ? 0 : 1);
        ++column;
    }
    connect(&run, &QAction::enabledChanged, runButton,
            [runButton](bool isEnabled) { setEmphasised(*runButton, isEnabled); });
    setEmphasised(*runButton, run.isEnabled());
}

void LaunchPanel::showCost(const CostEstimate &cost, const JobSpec &spec) {
    if (!cost.plan) {
        showNoCost(cost.refusal.enoughBytes > 0
                       ? tr("This does not fit the budget. Allow it %1, or select fewer views.")
                             .arg(toQt(formatBytes(cost.refusal.enoughBytes)))
                       : toQt(cost.refusal.message));
        return;
    }
    const auto duration = [&](int steps) { return toQt(formatDuration(cost.stepSeconds * steps)); };
    QString text =
        tr("Up to %1 of %2 memory").arg(toQt(formatBytes(cost.plan->peakBytes)), toQt(deviceLabel(cost.plan->device)));
    const WorstCaseCost worst = worstCaseCost(cost.breakdown.value_or(Breakdown()));
    if (spec.attack.isWorstCase())
        text += '\n' + tr("At most about %1 a frame").arg(toQt(formatDuration(worst.seconds)));
    else
        text += '\n' + (cost.isStepMeasured ? tr("%1 a step, %2 in all") : tr("About %1 a step, %2 in all"))
                           .arg(duration(1), duration(spec.stepCount()));
    if (cost.plan->recomputedShare > 0)
        text += '\n' + tr("Recomputes %1 to fit").arg(toQt(formatPercent(cost.plan->recomputedShare)));
    cost_->setText(text);
    cost_->setForegroundRole(QPalette::WindowText);
    QString basis = cost.isStepMeasured
                        ? tr("The time is that of the last run on this selection.")
                        : tr("The time is worked out from the model's shapes, and can be a third of the real one.");
    if (spec.attack.isWorstCase())
        basis += ' ' + tr("The attacks are %1.").arg(toQt(joined(worst.attacks, "; ")));
    for (const std::string &sentence : planRemarks(cost.breakdown.value_or(Breakdown())))
        basis += ' ' + toQt(sentence);
    cost_->setToolTip(plainToolTip(basis));
}

void LaunchPanel::showNoCost(const QString &reason) {
    cost_->setText(reason);
    cost_->setForegroundRole(QPalette::PlaceholderText);
    cost_->setToolTip(reason.isEmpty() ? QString() : plainToolTip(reason));
}

} // namespace blindspot
