#pragma once

#include "window/project_opener.h"

#include <QMenu>

class QSettings;

namespace blindspot {

class Banner;
class Screenshots;

/// Opening, saving and recovering. Its dialogs do not stop the event loop, so a run goes on behind them.
class FileMenu : public QMenu {
    Q_OBJECT

public:
    FileMenu(JobQueue &queue, ProjectDocument &project, OpenInputs &open, RunViewer &viewer, ProjectOpener &opener,
             Background &background, Messages &messages, QSettings &settings, Banner &banner, QMenu *exports,
             QWidget *window);

    void askForInputs();
    /// A project; or a model, a scene or both, with the one that is open for whichever is missing.
    void openDropped(const QStringList &paths);
    /// If work would be lost or stopped, says no and asks the user. The window is closed again once they have agreed.
    bool mayQuit();
    Screenshots &screenshots() const { return *screenshots_; }

private:
    /// Calls `leave` once what is unsaved has been saved or given up.
    void askToLeave(const std::function<void()> &leave);
    void openProject(const std::string &path);
    void askForProject();
    /// With a button for the likeliest mend.
    void showRefusal(const QString &message);
    void save(const std::function<void()> &then = {});
    void askWhereToSave(const std::function<void()> &then = {});
    void listRecoveryFiles(bool offersNewest);

    JobQueue &queue_;
    ProjectDocument &project_;
    OpenInputs &open_;
    RunViewer &viewer_;
    ProjectOpener &opener_;
    Background &background_;
    Messages &messages_;
    Banner &banner_;
    QMenu *recover_;
    Screenshots *screenshots_ = nullptr;
    bool isQuitAgreed_ = false;
};

} // namespace blindspot
