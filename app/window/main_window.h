#pragma once

#include "widgets/tables/run_model.h"
#include "widgets/views/place_links.h"
#include "window/object_launcher.h"
#include "window/pages.h"
#include "window/result_panes.h"
#include "window/run_edits.h"
#include "window/setup_watcher.h"
#include "window/workspace.h"

#include <QMainWindow>

class QSettings;

namespace blindspot {

class ComparePage;
class Docks;
class EditMenu;
class FileMenu;
class InputPanel;
class ViewsPane;

/// Puts the parts together around a Workspace.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    /// `settings` keeps the layout, the colours and the recent files. With none saved, the window takes `size`.
    MainWindow(Workspace &workspace, QSettings &settings, QSize size);
    ~MainWindow() override;

    /// Whether nothing that is to be shown is still being read or drawn.
    bool isSettled() const;

protected:
    bool event(QEvent *event) override;
    void closeEvent(QCloseEvent *event) override;
    void dragEnterEvent(QDragEnterEvent *event) override;
    void dropEvent(QDropEvent *event) override;

private:
    void addMenusAndDocks(QToolBar &toolBar);
    QWidget *makePage(Pages::Page page);
    void showPage(Pages::Page page);
    void showStart(const JobSpec &spec);
    void connectParts();
    void showTitle();
    void paintInNextTurn();
    void offerScreenshots();

    Workspace &workspace_;
    QSettings &settings_;
    Banner *banner_;
    InputPanel *inputPanel_;
    AttackPanel *attackPanel_;
    ViewsPane *views_;
    Launcher launcher_;
    SetupWatcher setup_;
    ResultPanes results_;
    PlaceLinks links_;
    ObjectLauncher objectLauncher_;
    RunEdits runEdits_;
    RunModel runs_;
    Pages *pages_;
    ComparePage *comparison_ = nullptr;
    FileMenu *files_;
    EditMenu *edits_ = nullptr;
    Docks *docks_ = nullptr;
    bool isPaintHeld_ = false;
};

} // namespace blindspot
