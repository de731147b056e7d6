#include "window/status_line.h"

#include "jobs/wording/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/icons.h"
#include "widgets/common/labels.h"
#include "widgets/tables/run_state.h"

#include <QBoxLayout>
#include <QProgressBar>
#include <QToolButton>

namespace blindspot {

StatusLine::StatusLine(JobQueue &queue, OpenInputs &open, RunViewer &viewer)
    : queue_(queue), open_(open), viewer_(viewer), progress_(new QProgressBar), stopIndexing_(new QToolButton),
      status_(new ElidedLabel), effect_(new ElidedLabel), readout_(new ElidedLabel) {
    status_->setObjectName("status");
    effect_->setObjectName("effect");
    readout_->setObjectName("readout");
    effect_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    progress_->setAccessibleName(tr("Progress"));
    progress_->setFixedSize(120, 10);
    progress_->setTextVisible(false);
    describe(*stopIndexing_, "stopIndexing", tr("Stop indexing"));
    stopIndexing_->setIcon(iconOf(glyph::Stop));
    stopIndexing_->setAutoRaise(true);
    stopIndexing_->setFixedHeight(fontMetrics().height());
    connect(stopIndexing_, &QToolButton::clicked, &open_.indexing(), &Indexing::cancel);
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
    connect(&viewer_, &RunViewer::changed, this, &StatusLine::showState);
    showState();
}

void StatusLine::showReadout(const QString &text) {
    readout_->setText(text);
    readout_->setVisible(!text.isEmpty());
    status_->setVisible(text.isEmpty());
    effect_->setVisible(text.isEmpty());
}

void StatusLine::showState() {
    const ListedRun *chosen = viewer_.shown();
    const ListedRun *current = chosen != nullptr && queue_.isAtWorker(chosen->id) ? chosen : queue_.current();
    const Run &shown = viewer_.run();
    const std::optional<int> indexed = open_.indexing().percent();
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
        const size_t others = queue_.countAtWorkers() - 1;
        status_->setText((chosen != nullptr && current != chosen ? tr("Run %1: ").arg(current->id) : "") +
                         (isPlain ? toQt(progressText(work)) : stateText(*current)) +
                         (others > 0 ? tr(", and %1 more running").arg(others) : ""));
    } else if (const ListedRun *played = viewer_.playback().current()) {
        status_->setText(tr("Playing run %1 at %2×, step %3 of %4. Esc stops")
                             .arg(played->id)
                             .arg(viewer_.playback().speed())
                             .arg(shown.steps.size())
                             .arg(shown.job.spec.stepCount()));
    } else if (open_.isOpening()) {
        status_->setText(tr("Opening"));
    } else if (queue_.hasRunsToDo()) {
        status_->setText(queue_.isPaused() ? tr("Paused") : tr("Starting"));
    } else {
        status_->setText(open_.hasInputs() ? toQt(progressText(shown)) : QString());
    }
    const NamedMoment named = viewer_.namedMoment();
    const std::optional<Run> ofStep = named.moment.stepAsRun();
    const QString effect = ofStep ? named.place() + ": " + toQt(effectText(*ofStep)) : toQt(effectText(shown));
    effect_->setText(joinedParts({effect.left(1).toUpper() + effect.mid(1), toQt(precisionText(shown))}, ". "));
}

} // namespace blindspot
