#include "window/replay_menu.h"

#include "core/model_name.h"
#include "project/model_check.h"
#include "widgets/common/actions.h"
#include "widgets/common/banner.h"
#include "widgets/common/labels.h"
#include "widgets/common/path_dialog.h"
#include "widgets/panels/live_model_dialog.h"
#include "window/connecting.h"

#include <QInputDialog>

namespace blindspot {

ReplayMenu::ReplayMenu(JobQueue &queue, ProjectDocument &project, OpenInputs &open, RunViewer &viewer,
                       ProjectOpener &opener, Background &background, Banner &banner, QWidget *window)
    : QMenu(tr("Rep&lay"), window), queue_(queue), project_(project), open_(open), viewer_(viewer), opener_(opener),
      background_(background), banner_(banner) {
    const auto play = [&](int speed) { return [this, speed] { viewer_.play(speed); }; };
    const QList<QAction *> ofSteps{
        addCommand(*this, "playInRealTime", tr("&Play as it happened"), {Qt::SHIFT | Qt::Key_K}, play(1)),
        addCommand(*this, "playTenfold", tr("Play &10 times as fast"), {}, play(10)),
        addCommand(*this, "playHundredfold", tr("Play 1&00 times as fast"), {}, play(100))};
    QAction *stop = addCommand(*this, "stopPlaying", tr("&Stop playing"), {}, [&] { viewer_.playback().stop(); });
    addSeparator();
    QAction *rebuild = addCommand(*this, "rebuild", tr("Re&build a step at full resolution…"), {Qt::CTRL | Qt::Key_B},
                                  [this] { askForStep(); });
    QAction *verify = addCommand(*this, "verify", tr("&Verify by computing it again"), {}, [this] {
        banner_.dismiss();
        queue_.replay(viewer_.shown()->id, Replay::toVerify(viewer_.shown()->run));
    });
    QAction *locate = addCommand(*this, "locateModel", tr("Locate the run's &model…"), {},
                                 [this] { askForModel(viewer_.shown()->id); });

    const auto updateActions = [=, this] {
        const ListedRun *shown = viewer_.shown();
        const bool canReplay = shown != nullptr && shown->canReplay();
        for (QAction *action : ofSteps + QList{verify})
            action->setEnabled(canReplay);
        rebuild->setEnabled(canReplay && shown->run.isAttackOnFrame());
        stop->setEnabled(viewer_.playback().current() != nullptr);
        locate->setEnabled(shown != nullptr && shown->state == RunState::Ended && shown->run.job.spec.host.empty());
    };
    connect(&viewer_, &RunViewer::changed, this, updateActions);
    connect(&queue_, &JobQueue::replayEnded, this, &ReplayMenu::announce);
    // After the banner has been cleared for the new project.
    connect(&opener_, &ProjectOpener::projectOpened, this, &ReplayMenu::checkOpenedProject, Qt::QueuedConnection);
    updateActions();
}

void ReplayMenu::askForStep() {
    const ListedRun &shown = *viewer_.shown();
    const auto steps = static_cast<int>(shown.run.steps.size());
    auto *dialog = new QInputDialog(parentWidget());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(tr("Rebuild a step of run %1").arg(shown.id));
    dialog->setLabelText(tr("Which &step? Those that lead to it are computed again, at about %1 each.")
                             .arg(toQt(formatDuration(shown.run.recentStepSeconds()))));
    dialog->setIntRange(1, steps);
    dialog->setIntValue(viewer_.moment().stepIndex.value_or(steps - 1) + 1);
    connect(dialog, &QInputDialog::intValueSelected, this, [this, id = shown.id](int step) {
        banner_.dismiss();
        viewer_.rebuild(id, step);
    });
    dialog->open();
}

void ReplayMenu::announce(RunId id, const Replay &replay) {
    if (replay.isTracing())
        return;
    const Verifier &verifier = replay.verifier();
    if (verifier.hasDiffered())
        banner_.showProblem(toQt(verifier.verdict(id)));
    else if (replay.run().hasFinished() && !replay.isRebuilding())
        banner_.showNotice(toQt(verifier.verdict(id)));
    else if (replay.run().hasFinished())
        banner_.showNotice(
            tr("Rebuilt step %1 of run %2: the gradient that it followed, and the pixels after it.%3")
                .arg(replay.run().steps.size())
                .arg(id)
                .arg(verifier.isIdenticalSoFar() ? "" : tr(" It is close to the stored step, but not bit-identical.")));
}

void ReplayMenu::checkOpenedProject() {
    if (project_.isViewer())
        return;
    if (const std::string host = open_.inputs().job.spec.host; !host.empty() && !open_.inputs().job.spec.isHostChosen) {
        banner_.showWarning(toQt(unchosenHostText(host)) + tr(" Runs can be looked at and exported without it."),
                            connectingRemedy(open_, host, [this] { offerToResume(); }));
        return;
    }
    if (const JobSpec &spec = open_.inputs().job.spec; !spec.ungivenModel().empty()) {
        banner_.showWarning(
            toQt(ungivenModelText(spec.model)) + tr(" Runs can be looked at and exported without it."),
            {tr("Give the model…"), [this, spec] { askForLiveModel(spec, viewer_.run().modelSha256()); }});
        return;
    }
    offerToResume();
    if (const ListedRun *shown = viewer_.shown(); shown != nullptr && shown->run.job.spec.host.empty())
        background_.run([path = shown->run.job.spec.model,
                         sha256 = shown->run.modelSha256()] { return modelProblem(path, sha256); },
                        [this, id = shown->id](const std::string &problem) {
                            if (!problem.empty())
                                banner_.showWarning(toQt(problem) +
                                                        tr(" Runs can be looked at and exported without it."),
                                                    {tr("Locate the model…"), [this, id] { askForModel(id); }});
                        });
}

void ReplayMenu::offerToResume() {
    std::vector<RunId> unfinished;
    for (const auto &[id, listed] : queue_.runs()) {
        if (listed.canResume())
            unfinished.push_back(id);
    }
    if (unfinished.empty() || (!project_.canSaveInPlace() && !project_.path().empty()))
        return;
    const Run &first = queue_.find(unfinished.front())->run;
    banner_.showWarning(unfinished.size() > 1 ? tr("%1 runs are unfinished.").arg(unfinished.size())
                                              : tr("Run %1 stopped after %2 of its %3 steps.")
                                                    .arg(unfinished.front())
                                                    .arg(first.steps.size())
                                                    .arg(first.job.spec.stepCount()),
                        {tr("Resume"), [this, unfinished] {
                             for (const RunId id : unfinished)
                                 Q_EMIT resumeWanted(id);
                         }});
}

void ReplayMenu::askForModel(RunId id) {
    const ListedRun *listed = queue_.find(id);
    if (listed == nullptr)
        return;
    const std::string from = listed->run.job.spec.model;
    const std::string sha256 = expectedModel(queue_.runs(), id, &ListedRun::run);
    if (isLiveModel(from)) {
        askForLiveModel(listed->run.job.spec, sha256);
        return;
    }
    const auto check = [this, id, from, sha256](const std::string &to) {
        background_.run([to, sha256] { return modelProblem(to, sha256); },
                        [this, id, from, sha256, to](const std::string &problem) {
                            if (problem.empty())
                                relink(from, sha256, to);
                            else
                                banner_.showProblem(toQt(problem),
                                                    {tr("Locate the model…"), [this, id] { askForModel(id); }});
                        });
    };
    QFileDialog *dialog = pathDialog(parentWidget(), tr("Locate %1").arg(fileName(from)), check);
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->open();
}

void ReplayMenu::askForLiveModel(const JobSpec &stored, const std::string &sha256) {
    auto *dialog = new LiveModelDialog(stored.model, stored.python, parentWidget());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog, from = stored.model, host = stored.host, sha256] {
        const InputPaths given = asGiven({dialog->model(), "", 0, host, dialog->python()});
        const std::string to = host.empty() ? std::filesystem::absolute(given.model).string() : given.model;
        if (to != from)
            open_.relinkModel(from, sha256, to);
        open_.giveLiveModel({.model = to, .host = host, .python = given.python});
        banner_.showNotice(tr("The runs now use '%1'.").arg(toQt(to)));
        offerToResume();
    });
    dialog->open();
}

void ReplayMenu::relink(const std::string &from, const std::string &sha256, const std::string &to) {
    open_.relinkModel(from, sha256, to);
    banner_.showNotice(tr("The runs now use '%1'.").arg(toQt(to)));
    offerToResume();
}

} // namespace blindspot
