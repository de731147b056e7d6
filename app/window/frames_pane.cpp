#include "window/frames_pane.h"

#include "jobs/options/settings.h"
#include "jobs/replay/frame_attack.h"
#include "protocol/codec.h"
#include "widgets/common/actions.h"
#include "widgets/common/captioned.h"
#include "widgets/common/labels.h"
#include "widgets/tables/answer_rows.h"

#include <QComboBox>
#include <QLineEdit>
#include <QVBoxLayout>

namespace blindspot {

FramesPane::FramesPane(JobQueue &queue, ProjectDocument &project, OpenInputs &open, RunViewer &viewer,
                       Background &background, Messages &messages, Launcher &launcher)
    : queue_(queue), project_(project), open_(open), viewer_(viewer), background_(background), messages_(messages),
      launcher_(launcher), eps_(new QComboBox), table_(new TextTable),
      captioned_(new Captioned(table_, "framesCaption")) {
    describe(*table_, "frameTable", tr("Frames by damage"));
    table_->setToolTip({});
    table_->setEmptyText(tr("Attack the whole data set, from the Run menu, and its frames are listed here by damage."));
    describe(*eps_, "frameEps", tr("At which eps or corruption"));
    eps_->hide();
    QLineEdit *filter = filterField("frameFilter", tr("Filter the frames"), tr("Filter"));
    auto *choices = new QHBoxLayout;
    choices->addWidget(filter, 1);
    choices->addWidget(eps_);
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(2, 4, 6, 4);
    layout->setSpacing(4);
    layout->addLayout(choices);
    layout->addWidget(captioned_, 1);

    redraw_.setSingleShot(true);
    redraw_.callOnTimeout(this, &FramesPane::showRows);
    connect(filter, &QLineEdit::textChanged, table_, &TextTable::setFilter);
    connect(eps_, &QComboBox::activated, this, &FramesPane::showRows);
    connect(table_, &TextTable::rowOpened, this, [this](const QString &step) { this->open(step.toInt()); });
    connect(&viewer, &RunViewer::changed, this, &FramesPane::followViewer);
    connect(&project, &ProjectDocument::aboutToForgetRuns, this, [this] {
        listed_ = 0;
        rebuilding_.clear();
        showRows();
    });
    connect(&queue, &JobQueue::turnEnded, this, [this](RunId id) {
        const Prediction *result = queue_.find(id)->run.keptPrediction();
        if (const auto stored = rebuilding_.extract(id);
            stored && result != nullptr && stored.mapped().prediction.loss != result->loss)
            Q_EMIT messages_.runWarning(id, toQt(rebuiltFrameText(stored.mapped(), *result)));
    });
}

void FramesPane::showEvent(QShowEvent *event) {
    QWidget::showEvent(event);
    redraw_.start(0);
}

void FramesPane::followViewer() {
    const ListedRun *shown = viewer_.shown();
    if (shown != nullptr && shown->run.job.spec.is<task::Sweep, task::Universal>() &&
        std::exchange(listed_, shown->id) != shown->id) {
        const JobSpec &spec = shown->run.job.spec;
        eps_->clear();
        for (size_t point = 0; point < spec.pointCount(); ++point)
            eps_->addItem(toQt(amountLabel(spec.atPoint(point).attack)));
        eps_->setCurrentIndex(eps_->count() - 1);
        eps_->setVisible(eps_->count() > 1);
        table_->choose({});
        showRows();
    }
    const ListedRun *listed = queue_.find(listed_);
    if ((listed != nullptr ? listed->run.steps.size() : 0) != stepCount_ && !redraw_.isActive())
        redraw_.start(listed != nullptr && !listed->run.ended ? 2000
                                                              : 0); // Ranking thousands of frames takes a moment.
}

void FramesPane::showRows() {
    const ListedRun *listed = queue_.find(listed_);
    stepCount_ = listed != nullptr ? listed->run.steps.size() : 0;
    const FrameRanking ranking =
        listed == nullptr ? FrameRanking() : rankFrames(listed->run, static_cast<size_t>(eps_->currentIndex()));
    showFrames(*table_, ranking);
    captioned_->setCaption(ranking.figure == nullptr
                               ? QString()
                               : tr("Run %1. The figure is \"%2\". Click a frame to open it and rebuild its attack.")
                                     .arg(listed_)
                                     .arg(toQt(std::string(ranking.figure->label))));
}

void FramesPane::open(int step) {
    project_.withArrays(listed_, [this, step, id = listed_] {
        const ListedRun *listed = queue_.find(id);
        if (listed == nullptr || step >= std::ssize(listed->run.steps))
            return;
        const Run &run = listed->run;
        const Step stored = run.steps[static_cast<size_t>(step)];
        const Run source{.job = run.jobAgain(), .result = run.result};
        const InputOptions options{.openScene = open_.inputs().scene};
        background_.run([source, stored, options] { return frameAttackJob(source, stored, options); },
                        [this, stored](const Job &job) { startOrShow(job, stored); });
    });
}

/// A frame that has been rebuilt already is only shown.
void FramesPane::startOrShow(const Job &job, const Step &step) {
    const std::string wanted = encode(job.spec).json;
    for (const auto &[id, listed] : queue_.runs()) {
        const Run &run = listed.run;
        if (run.job.spec.hasInputsOf(job.spec) && (!run.ended || run.hasFinished()) && job.given.empty() &&
            (run.provenance.empty() || run.modelSha256() == job.modelSha256) && encode(run.job.spec).json == wanted) {
            viewer_.show(id);
            return;
        }
    }
    const RunId id = launcher_.start(job);
    rebuilding_[id] = step;
    viewer_.show(id);
    Q_EMIT frameOpened();
}

} // namespace blindspot
