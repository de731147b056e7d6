#include "widgets/selection_panel.h"

#include "jobs/run_text.h"
#include "widgets/labels.h"

#include <QBoxLayout>
#include <QPushButton>

namespace blindspot {

SelectionPanel::SelectionPanel() : summary_(plainLabel()) {
    auto *all = new QPushButton(tr("All"));
    auto *none = new QPushButton(tr("None"));
    connect(all, &QPushButton::clicked, this, [this] { Q_EMIT selectionChosen({cameras_, {}}); });
    connect(none, &QPushButton::clicked, this, [this] { Q_EMIT selectionChosen({}); });

    auto *layout = new QGridLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(headingLabel(tr("Selection")), 0, 0, 1, 2);
    layout->addWidget(summary_, 1, 0, 1, 2);
    layout->addWidget(
        hintLabel(tr("Click a view to toggle it. Drag to add a rectangle; right-click one to remove it.")), 2, 0, 1, 2);
    layout->addWidget(all, 3, 0);
    layout->addWidget(none, 3, 1);
}

void SelectionPanel::showSelection(const Selection &selection, const Frame &frame) {
    cameras_ = frame.cameras;
    const QString share = QString::fromStdString(formatPercent(selectedShare(selection, frame)));
    summary_->setText(selection.empty() ? tr("Nothing is selected") : tr("%1 of the pixels get gradients").arg(share));
}

} // namespace blindspot
