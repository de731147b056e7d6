#pragma once

#include "window/workspace.h"

#include <QMenu>

namespace blindspot {

class Banner;

/// What is done with stored runs: playing, rebuilding and verifying them, and finding the model for that.
class ReplayMenu : public QMenu {
    Q_OBJECT

public:
    ReplayMenu(Workspace &workspace, Banner &banner, QWidget *window);

    void askForModel(RunId id);

private:
    void askForStep();
    void announce(RunId id, const Replay &replay);
    void checkOpenedProject();
    void offerToResume();
    void relink(const std::string &from, const std::string &sha256, const std::string &to);

    Workspace &workspace_;
    Banner &banner_;
};

} // namespace blindspot
