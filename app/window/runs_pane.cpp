#include "window/runs_pane.h"

#include "jobs/wording/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/panels/run_list.h"
#include "window/run_menu.h"

#include <QComboBox>
#include <QGridLayout>
#include <QToolButton>

namespace blindspot {

RunsPane::RunsPane(JobQueue &queue, ProjectDocument &project, OpenInputs &open, RunViewer &viewer,
                   const RunMenu &commands)
    : queue_(queue), project_(project), open_(open), viewer_(viewer), list_(new RunList), compare_(new QComboBox) {
    describe(*compare_, "compare", tr("Compare with"), tr("Shows another run of this frame on the left of a wipe."));
    compare_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    list_->setContextMenuPolicy(Qt::ActionsContextMenu);
    list_->addActions(
        {commands.resume, commands.more, commands.duplicate, commands.rename, commands.cancelShown, commands.remove});

    auto *layout = new QGridLayout(this);
    layout->setContentsMargins(2, 2, 6, 4);
    layout->setSpacing(4);
    layout->addWidget(list_, 0, 0, 1, 2);
    layout->addWidget(buttonFor(*commands.pause, tr("Pause")), 1, 0);
    layout->addWidget(buttonFor(*commands.cancel, tr("Cancel")), 1, 1);
    layout->addWidget(buttonFor(*commands.more, tr("Continue…")), 2, 0);
    layout->addWidget(buttonFor(*commands.duplicate, tr("Duplicate")), 2, 1);
    QToolButton *resume = buttonFor(*commands.resume, tr("Resume where it stopped"));
    layout->addWidget(resume, 3, 0, 1, 2);
    layout->addWidget(compare_, 4, 0, 1, 2);
    resume->hide();
    connect(commands.resume, &QAction::enabledChanged, resume, &QWidget::setVisible);

    connect(&viewer_, &RunViewer::changed, this, &RunsPane::showRuns);
    connect(list_, &RunList::runChosen, &viewer_, &RunViewer::show);
    connect(list_, &QListWidget::doubleClicked, commands.rename, &QAction::trigger);
    connect(&project_, &ProjectDocument::aboutToForgetRuns, this, [this] { comparable_.clear(); });
    connect(list_, &RunList::overlayChosen, &viewer_, &RunViewer::setOverlaid);
    connect(compare_, &QComboBox::activated, this, [this] { viewer_.compareWith(compare_->currentData().toInt()); });
    showRuns();
}

void RunsPane::showRuns() {
    const ListedRun *shown = viewer_.shown();
    list_->showRuns(queue_, shown != nullptr ? shown->id : 0, viewer_.overlaid());

    std::vector<RunId> comparable{0};
    for (const auto &[id, listed] : queue_.runs()) {
        if (shown != nullptr && &listed != shown && !listed.run.steps.empty() && open_.isOnOpenFrame(listed.run))
            comparable.push_back(id);
    }
    if (std::exchange(comparable_, comparable) != comparable) {
        compare_->clear();
        for (const RunId id : comparable)
            compare_->addItem(id == 0 ? tr("Compare with no run")
                                      : tr("Compare with %1: %2").arg(id).arg(toQt(jobText(queue_.find(id)->run.job))),
                              id);
    }
    compare_->setEnabled(comparable.size() > 1);
    compare_->setCurrentIndex(
        std::max(compare_->findData(viewer_.compared() != nullptr ? viewer_.compared()->id : 0), 0));
}

} // namespace blindspot
