#include "widgets/panels/selection_panel.h"

#include "jobs/wording/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"

#include <QBoxLayout>
#include <QSpinBox>
#include <QToolButton>

namespace blindspot {

SelectionPanel::SelectionPanel(const SelectionDocument &document, const Actions &actions)
    : document_(document), summary_(new ElidedLabel), aim_(hintLabel()),
      clearAim_(buttonFor(*actions.clearAim, tr("Clear"))), percent_(new QDoubleSpinBox) {
    summary_->setObjectName("selectedShare");
    aim_->setObjectName("aim");
    describe(*percent_, "strongestPercent", tr("Share of pixels to select by gradient"));
    percent_->setDecimals(1);
    percent_->setRange(0.1, 100);
    percent_->setValue(5);
    percent_->setSuffix("%");

    auto *layout = new QGridLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(4);
    layout->addWidget(headingLabel(tr("Selection")), 0, 0, 1, 3);
    layout->addWidget(summary_, 1, 0, 1, 3);
    layout->addWidget(buttonFor(*actions.all, tr("All")), 2, 0);
    layout->addWidget(buttonFor(*actions.none, tr("None")), 2, 1);
    layout->addWidget(buttonFor(*actions.invert, tr("Invert")), 2, 2);
    layout->addWidget(buttonFor(*actions.strongest, tr("Top by gradient")), 3, 0, 1, 2);
    layout->addWidget(percent_, 3, 2);
    auto *aimRow = new QHBoxLayout;
    aimRow->addWidget(aim_, 2);
    aimRow->addWidget(clearAim_, 1);
    layout->addLayout(aimRow, 4, 0, 1, 3);
    for (int column = 0; column < 3; ++column)
        layout->setColumnStretch(column, 1);
    connect(&document, &SelectionDocument::changed, this, &SelectionPanel::showSelection);
    showSelection();
}

double SelectionPanel::strongestShare() const { return percent_->value() / 100; }

void SelectionPanel::showSelection() {
    const double share = document_.share();
    const size_t views = document_.touchedViews().views.size();
    const QString percent = share < 0.001 ? tr("Under 0.1%") : toQt(formatPercent(share));
    summary_->setText(share == 0 ? tr("Nothing is selected")
                                 : (views == 1 ? tr("%1 of pixels, in 1 view").arg(percent)
                                               : tr("%1 of pixels, in %2 views").arg(percent).arg(views)));
    const bool isAimed = document_.state().aim.has_value();
    aim_->setText(isAimed ? tr("The loss is aimed at the marked area.")
                          : tr("Drag over the prediction to aim the loss at a part of it."));
    clearAim_->setVisible(isAimed);
}

} // namespace blindspot
