#pragma once

#include "window/workspace.h"

#include <QMenu>

class QFileDialog;

namespace blindspot {

/// Opening, saving and exporting. Its dialogs do not stop the event loop, so a run goes on behind them.
class FileMenu : public QMenu {
    Q_OBJECT

public:
    FileMenu(Workspace &workspace, QWidget *window);

    void askForInputs();

private:
    using PathHandler = void (Workspace::*)(const std::string &);

    QAction *add(const QString &text, const char *name, const QKeySequence &keys, const std::function<void()> &action);
    QFileDialog *pathDialog(const QString &title, PathHandler handler);
    void askForProject();
    void askWhereToSave();
    void askWhereToExport();

    Workspace &workspace_;
};

} // namespace blindspot
