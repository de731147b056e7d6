#include "window/status_line.h"

#include "jobs/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/icons.h"
#include "widgets/common/labels.h"
#include "widgets/panels/run_list.h"

#include <QBoxLayout>
#include <QProgressBar>
#include <QToolButton>

namespace blindspot {

StatusLine::StatusLine(Workspace &workspace)
    : workspace_(workspace), progress_(new QProgressBar), stopIndexing_(new QToolButton), status_(new ElidedLabel),
      effect_(new ElidedLabel), readout_(new ElidedLabel) {
    status_->setObjectName("status");
    effect_->setObjectName("effect");
    readout_->setObjectName("readout");
    effect_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    progress_->setAccessibleName(tr("Progress"));
    progress_->setFixedSize(120, 10);
    progress_->setTextVisible(false);
    describe(*stopIndexing_, "stopIndexing", tr("Stop indexing"));
    stopIndexing_->setIcon(iconOf(Glyph::Stop));
    stopIndexing_->setAutoRaise(true);
    stopIndexing_->setFixedHeight(fontMetrics().height());
    connect(stopIndexing_, &QToolButton::clicked, &workspace.indexing(), &Indexing::cancel);
    // One widget, whose size does not follow its texts, so that the window is not laid out anew as the mouse moves.
    auto *line = new QWidget;
    auto *layout = new QHBoxLayout(line);
    layout->setContentsMargins(6, 0, 6, 0);
    layout->addWidget(progress_);
    layout->addWidget(stopIndexing_);
    layout->addWidget(status_, 2);
    layout->addWidget(effect_, 3);
    layout->addWidget(readout_, 1);
    line->setFixedHeight(fontMetrics().height());
    addPermanentWidget(line, 1);
    setSizeGripEnabled(false);
    showReadout({});
    connect(&workspace, &Workspace::changed, this, &StatusLine::showState);
    showState();
}

void StatusLine::showReadout(const QString &text) {
    readout_->setText(text);
    readout_->setVisible(!text.isEmpty());
    status_->setVisible(text.isEmpty());
    effect_->setVisible(text.isEmpty());
}

void StatusLine::showState() {
    const JobQueue &queue = workspace_.queue();
    const ListedRun *chosen = workspace_.shown();
    const ListedRun *current = chosen != nullptr && queue.isAtWorker(chosen->id) ? chosen : queue.current();
    const Run &shown = workspace_.run();
    const std::optional<int> indexed = workspace_.indexing().percent();
    progress_->setVisible(current != nullptr || indexed);
    stopIndexing_->setVisible(indexed.has_value());
    if (indexed) {
        progress_->setRange(0, 100);
        progress_->setValue(*indexed);
        status_->setText(tr("Indexing the tables, %1%").arg(*indexed));
    } else if (current != nullptr) {
        const Run &work = current->work();
        progress_->setRange(0, work.job.spec.stepCount());
        progress_->setValue(static_cast<int>(work.steps.size()));
        const bool isPlain = current->state == RunState::Running && !current->replay && !work.ended;
        const size_t others = queue.countAtWorkers() - 1;
        status_->setText((chosen != nullptr && current != chosen ? tr("Run %1: ").arg(current->id) : "") +
                         (isPlain ? toQt(progressText(work)) : stateText(*current)) +
                         (others > 0 ? tr(", and %1 more running").arg(others) : ""));
    } else if (const ListedRun *played = workspace_.playback().current()) {
        status_->setText(tr("Playing run %1 at %2×, step %3 of %4. Esc stops")
                             .arg(played->id)
                             .arg(workspace_.playback().speed())
                             .arg(shown.steps.size())
                             .arg(shown.job.spec.stepCount()));
    } else if (workspace_.isOpening()) {
        status_->setText(tr("Opening"));
    } else if (workspace_.queue().hasRunsToDo()) {
        status_->setText(workspace_.queue().isPaused() ? tr("Paused") : tr("Starting"));
    } else {
        status_->setText(workspace_.hasInputs() ? toQt(progressText(shown)) : QString());
    }
    const NamedMoment named = workspace_.namedMoment();
    const std::optional<Run> ofStep = named.moment.stepAsRun();
    const QString effect = ofStep ? named.place() + ": " + toQt(effectText(*ofStep)) : toQt(effectText(shown));
    effect_->setText(joinedParts({effect.left(1).toUpper() + effect.mid(1), toQt(precisionText(shown))}, ". "));
}

} // namespace blindspot
