#include "window/run_viewer.h"

namespace blindspot {

RunViewer::RunViewer(JobQueue &queue, ProjectDocument &project, OpenInputs &open, SelectionDocument &selection)
    : queue_(queue), project_(project), open_(open), drawnSelection_(selection) {
    redraw_.setSingleShot(true);
    redraw_.callOnTimeout(this, &RunViewer::changed);
    connect(this, &RunViewer::changed, this,
            [this] { drawnSelection_.setRun(drawnId(), drawn() != nullptr ? &run().job : nullptr); });
    connect(&playback_, &Playback::changed, this, &RunViewer::changed);
    connect(&queue, &JobQueue::listChanged, this, &RunViewer::changed);
    connect(&queue, &JobQueue::runAdvanced, this, [this](RunId id, const Event &event) {
        if (std::holds_alternative<Planned>(event) && isFollowing_ && open_.isOnOpenFrame(queue_.find(id)->run))
            switchTo(id);
        redrawSoon(event);
    });
    connect(&queue, &JobQueue::replayAdvanced, this, [this] { redrawSoon(MemorySample{}); });
    connect(&queue, &JobQueue::replayEnded, this, [this](RunId id, const Replay &replay) {
        if (const std::optional<RebuiltStep> rebuilt = replay.rebuilt()) {
            rebuiltRun_ = id;
            rebuilt_ = *rebuilt;
            show(id);
            setStep(rebuilt->step.index);
        }
    });
    project.runsInSight = [this] { return std::set{shown_, compared_, wanted_, sideBySide_[0], sideBySide_[1]}; };
    connect(&queue, &JobQueue::runPutBack, this, [this](RunId id) {
        if (id == compared_ || std::ranges::count(sideBySide_, id) > 0)
            project_.withArrays(id, [this] { Q_EMIT changed(); });
    });
    connect(&project, &ProjectDocument::aboutToForgetRuns, this, &RunViewer::forgetRuns);
    connect(&project, &ProjectDocument::glanced, this, [this](const ListedRun &listed) {
        if (listed.id != wanted_)
            return;
        switchTo(listed.id, listed);
        drawnSelection_.chooseRun();
    });
    connect(&project, &ProjectDocument::readingFailed, this, [this](RunId id) {
        if (glance_ && id == shown_)
            switchTo(0);
    });
    connect(&open, &OpenInputs::stateChanged, this, &RunViewer::changed);
    connect(&open, &OpenInputs::cleanRunAdvanced, this, &RunViewer::redrawSoon);
    connect(&open, &OpenInputs::aboutToReplace, this, [this] {
        playback_.stop();
        shown_ = wanted_ = 0;
        glance_.reset();
        step_.reset();
        isFollowing_ = false;
    });
}

void RunViewer::forgetRuns() {
    shown_ = compared_ = wanted_ = lastOpened_ = rebuiltRun_ = 0;
    rebuilt_ = {};
    glance_.reset();
    overlaid_.clear();
    sideBySide_ = {};
    drawnSelection_.setRun(0, nullptr);
    step_.reset();
    playback_.stop();
}

const ListedRun *RunViewer::drawn() const {
    if (glance_ && queue_.find(shown_) != nullptr)
        return &*glance_;
    return playback_.current() != nullptr ? playback_.current() : shown();
}

void RunViewer::switchTo(RunId id, std::optional<ListedRun> glance) {
    playback_.stop();
    glance_ = std::move(glance);
    const ListedRun *listed = glance_ ? &*glance_ : queue_.find(id);
    if (id != 0 && id != shown_ && id == compared_)
        compared_ = shown_;
    shown_ = wanted_ = id;
    step_.reset();
    if (listed != nullptr && !open_.isOnOpenFrame(listed->run))
        open_.takeInputsOf(listed->run, /*mayLoadModel=*/id > lastOpened_);
    Q_EMIT changed();
}

void RunViewer::show(RunId id) {
    isFollowing_ = queue_.isAtWorker(id);
    wanted_ = id;
    project_.withArrays(id, [this, id] {
        if (id == wanted_) {
            switchTo(id);
            drawnSelection_.chooseRun();
        } else if (id == shown_) {
            glance_.reset();
            Q_EMIT changed();
        }
    });
}

Moment RunViewer::moment() const {
    const bool isRebuilt = shown() != nullptr && shown_ == rebuiltRun_ && step_ == rebuilt_.step.index;
    const Run &cleanRun = open_.cleanRun();
    const bool isOfOtherModel =
        run().job.spec.card != cleanRun.job.spec.card ||
        (!run().provenance.empty() && !cleanRun.provenance.empty() && run().modelSha256() != cleanRun.modelSha256());
    return {&run(), step_, cleanRun.clean && !isOfOtherModel ? &*cleanRun.clean : nullptr,
            isRebuilt ? &rebuilt_ : nullptr};
}

void RunViewer::play(int speed) {
    step_.reset();
    isFollowing_ = false;
    if (shown() != nullptr)
        playback_.start(*shown(), speed);
}

void RunViewer::rebuild(RunId id, int step) {
    if (const ListedRun *listed = queue_.find(id); listed != nullptr && listed->canReplay())
        queue_.replay(id, Replay::toRebuild(listed->run, step, id == rebuiltRun_ ? rebuilt_.checkpoint : std::nullopt));
}

void RunViewer::setStep(std::optional<int> step) {
    playback_.stop();
    step_ = step && *step < std::ssize(run().steps) ? step : std::nullopt;
    isFollowing_ = isFollowing_ && !step_;
    Q_EMIT changed();
}

const ListedRun *RunViewer::compared() const {
    const ListedRun *listed = queue_.find(compared_);
    return listed != nullptr && shown() != nullptr && listed != shown() && listed->run.hasArrays &&
                   open_.isOnOpenFrame(listed->run)
               ? listed
               : nullptr;
}

void RunViewer::compareWith(RunId id) {
    compared_ = id;
    project_.withArrays(id, [this] { Q_EMIT changed(); });
}

void RunViewer::setSideBySide(const std::array<RunId, 2> &ids) {
    sideBySide_ = ids;
    for (const RunId id : ids)
        project_.withArrays(id, [this] { Q_EMIT changed(); });
}

void RunViewer::setOverlaid(RunId id, bool isOverlaid) {
    if (isOverlaid)
        overlaid_.insert(id);
    else
        overlaid_.erase(id);
    Q_EMIT changed();
}

void RunViewer::redrawSoon(const Event &event) {
    // Samples never stop coming, and drawing takes processor time from the worker.
    const int delay = std::holds_alternative<MemorySample>(event) ? 120 : 40;
    if (!redraw_.isActive() || redraw_.remainingTime() > delay)
        redraw_.start(delay);
}

} // namespace blindspot
