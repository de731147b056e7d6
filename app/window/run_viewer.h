#pragma once

#include "widgets/common/named_moment.h"
#include "widgets/selection/drawn_selection.h"
#include "window/open_inputs.h"
#include "window/playback.h"

#include <set>

namespace blindspot {

/// Which run is shown, at which step, and beside which others.
class RunViewer : public QObject {
    Q_OBJECT

public:
    RunViewer(JobQueue &queue, ProjectDocument &project, OpenInputs &open, SelectionDocument &selection);

    Playback &playback() { return playback_; }
    DrawnSelection &drawnSelection() { return drawnSelection_; }

    /// Null if no run is shown, and while its result is still being read, so that no command gets half a run.
    const ListedRun *shown() const { return glance_ ? nullptr : queue_.find(shown_); }
    /// It stays when that run is removed.
    RunId shownId() const { return shown_; }
    /// The shown run, or while it is read or played, as much of it as has come.
    const ListedRun *drawn() const;
    RunId drawnId() const { return drawn() != nullptr ? shown_ : 0; }
    /// That one, or else the clean prediction of the open frame.
    const Run &run() const { return drawn() != nullptr ? drawn()->run : open_.cleanRun(); }
    Moment moment() const;
    NamedMoment namedMoment() const { return {moment(), drawn() != nullptr ? tr("Run %1").arg(shown_) : QString()}; }
    /// With its frame, once its arrays have been read. 0 shows none.
    void show(RunId id);
    /// From now until another is chosen, each run on the open frame is shown once it has a plan.
    /// So a refused run hides nothing.
    void followNewRuns() { isFollowing_ = true; }
    void setStep(std::optional<int> step);
    /// The runs up to this one came with the project, so showing one loads no model.
    void setLastOpened(RunId id) { lastOpened_ = id; }

    const ListedRun *compared() const;
    void compareWith(RunId id);
    /// Any two, which need be neither shown nor of the open frame. 0 stands for none.
    const std::array<RunId, 2> &sideBySide() const { return sideBySide_; }
    void setSideBySide(const std::array<RunId, 2> &ids);
    const std::set<RunId> &overlaid() const { return overlaid_; }
    void setOverlaid(RunId id, bool isOverlaid);

    /// Plays the shown run as it happened.
    void play(int speed);
    /// Queues the run again, and shows the step when it is there. `step` counts from 1.
    void rebuild(RunId id, int step);

Q_SIGNALS:
    /// Of what is shown, the list of runs, or the open inputs. At most once in 40 ms while events stream in.
    void changed();

private:
    void forgetRuns();
    void switchTo(RunId id, std::optional<ListedRun> glance = {});
    void redrawSoon(const Event &event);

    JobQueue &queue_;
    ProjectDocument &project_;
    OpenInputs &open_;
    Playback playback_;
    DrawnSelection drawnSelection_;
    RunId shown_ = 0;
    std::optional<ListedRun> glance_;
    RunId compared_ = 0;
    std::array<RunId, 2> sideBySide_{};
    std::set<RunId> overlaid_;
    RunId wanted_ = 0; ///< To be shown once it has been read.
    RunId lastOpened_ = 0;
    RunId rebuiltRun_ = 0;
    RebuiltStep rebuilt_;
    std::optional<int> step_;
    bool isFollowing_ = false;
    QTimer redraw_;
};

} // namespace blindspot
