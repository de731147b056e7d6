#pragma once

#include "window/workspace.h"

#include <QMenu>

class QSettings;

namespace blindspot {

class RecentFiles;
class Screenshots;

/// Opening, saving and exporting. Its dialogs do not stop the event loop, so a run goes on behind them.
class FileMenu : public QMenu {
    Q_OBJECT

public:
    FileMenu(Workspace &workspace, QSettings &settings, QWidget *window);

    void askForInputs();
    /// A project; or a model, a scene's folder or both, with the one that is open for whichever is missing.
    void openDropped(const QStringList &paths);
    /// If runs would be lost, says no and asks the user. The window is closed again once they are saved or given up.
    bool mayQuit();
    Screenshots &screenshots() const { return *screenshots_; }

private:
    void askForProject();
    void askWhereToSave(const std::vector<const ListedRun *> &runs, bool thenQuits = false);
    void quitAnyway();
    void askWhereToExport();

    Workspace &workspace_;
    RecentFiles *recent_;
    Screenshots *screenshots_ = nullptr;
    bool isQuitAgreed_ = false;
};

} // namespace blindspot
