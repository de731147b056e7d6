#pragma once

#include "window/project_opener.h"

#include <QMenu>

namespace blindspot {

class Banner;

/// What is done with stored runs: playing, rebuilding and verifying them, and finding the model for that.
class ReplayMenu : public QMenu {
    Q_OBJECT

public:
    ReplayMenu(JobQueue &queue, ProjectDocument &project, OpenInputs &open, RunViewer &viewer, ProjectOpener &opener,
               Background &background, Banner &banner, QWidget *window);

    void askForModel(RunId id);

Q_SIGNALS:
    void resumeWanted(blindspot::RunId id);

private:
    void askForStep();
    void announce(RunId id, const Replay &replay);
    void checkOpenedProject();
    void offerToResume();
    void askForLiveModel(const JobSpec &stored, const std::string &sha256);
    void relink(const std::string &from, const std::string &sha256, const std::string &to);

    JobQueue &queue_;
    ProjectDocument &project_;
    OpenInputs &open_;
    RunViewer &viewer_;
    ProjectOpener &opener_;
    Background &background_;
    Banner &banner_;
};

} // namespace blindspot
