#include "window/runs_pane.h"

#include "jobs/wording/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/tables/run_list.h"
#include "window/run_menu.h"

#include <QComboBox>
#include <QGridLayout>
#include <QToolButton>

namespace blindspot {

RunsPane::RunsPane(JobQueue &queue, ProjectDocument &project, OpenInputs &open, RunViewer &viewer, RunModel &runs,
                   const RunMenu &commands)
    : queue_(queue), open_(open), viewer_(viewer), list_(new RunList(runs)), compare_(new QComboBox) {
    describe(*compare_, "compare", tr("Compare with"), tr("Shows another run of this frame on the left of a wipe."));
    compare_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    compare_->installEventFilter(this);
    list_->setContextMenuPolicy(Qt::ActionsContextMenu);
    list_->addActions(
        {commands.resume, commands.more, commands.duplicate, commands.rename, commands.cancelShown, commands.remove});

    auto *layout = new QGridLayout(this);
    layout->setContentsMargins(2, 2, 6, 4);
    layout->setSpacing(4);
    layout->addWidget(list_, 0, 0, 1, 4);
    for (int column = 0; const auto &[action, text] : {std::pair(commands.pause, tr("Pause")),
                                                       {commands.cancel, tr("Cancel")},
                                                       {commands.more, tr("Continue…")},
                                                       {commands.duplicate, tr("Duplicate")}}) {
        QToolButton *button = buttonFor(*action, text);
        button->setToolButtonStyle(Qt::ToolButtonTextOnly);
        layout->addWidget(button, 1, column++);
    }
    QToolButton *resume = buttonFor(*commands.resume, tr("Resume where it stopped"));
    layout->addWidget(resume, 2, 0, 1, 4);
    layout->addWidget(compare_, 3, 0, 1, 4);
    resume->hide();
    connect(commands.resume, &QAction::enabledChanged, resume, &QWidget::setVisible);

    connect(&viewer_, &RunViewer::changed, this, &RunsPane::showRuns);
    connect(list_, &RunList::runChosen, &viewer_, &RunViewer::show);
    connect(list_, &QListView::doubleClicked, commands.rename, &QAction::trigger);
    connect(&project, &ProjectDocument::aboutToForgetRuns, this, [this, &runs] {
        listed_.clear();
        runs.forget();
    });
    connect(&runs, &RunModel::overlayChosen, &viewer_, &RunViewer::setOverlaid);
    connect(compare_, &QComboBox::activated, this, [this] { viewer_.compareWith(compare_->currentData().toInt()); });
    showRuns();
}

bool RunsPane::isComparable(const ListedRun &listed) const {
    return viewer_.shown() != nullptr && &listed != viewer_.shown() && !listed.run.steps.empty() &&
           open_.isOnOpenFrame(listed.run);
}

void RunsPane::listInBox(const std::vector<RunId> &ids) {
    if (std::exchange(listed_, ids) != ids) {
        compare_->clear();
        for (const RunId id : ids)
            compare_->addItem(id == 0 ? tr("Compare with no run")
                                      : tr("Compare with %1: %2").arg(id).arg(toQt(jobText(queue_.find(id)->run.job))),
                              id);
    }
    compare_->setCurrentIndex(
        std::max(compare_->findData(viewer_.compared() != nullptr ? viewer_.compared()->id : 0), 0));
}

/// The box lists all runs only once it is used, since there may be a thousand.
bool RunsPane::eventFilter(QObject * /*watched*/, QEvent *event) {
    if (event->type() == QEvent::MouseButtonPress || event->type() == QEvent::KeyPress ||
        event->type() == QEvent::Wheel) {
        std::vector<RunId> comparable{0};
        for (const auto &[id, listed] : queue_.runs()) {
            if (isComparable(listed))
                comparable.push_back(id);
        }
        listInBox(comparable);
    }
    return false;
}

void RunsPane::showRuns() {
    list_->showRuns(viewer_.drawnId(), viewer_.overlaid());
    compare_->setEnabled(
        std::ranges::any_of(queue_.runs(), [this](const auto &entry) { return isComparable(entry.second); }));
    if (!compare_->view()->isVisible())
        listInBox(viewer_.compared() != nullptr ? std::vector{0, viewer_.compared()->id} : std::vector{0});
}

} // namespace blindspot
