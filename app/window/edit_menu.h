#pragma once

#include "window/launcher.h"
#include "window/views_pane.h"

#include <QMenu>

class QToolBar;

namespace blindspot {

class SelectionPanel;

/// The tools and commands that change the selection.
class EditMenu : public QMenu {
    Q_OBJECT

public:
    EditMenu(SelectionDocument &selection, OpenInputs &open, Background &background, Messages &messages,
             ViewsPane &views, Launcher &launcher, QToolBar &toolBar, QWidget *window);

    /// For the caller to place.
    SelectionPanel *panel = nullptr;

    /// It replaces the view's selection.
    void importMask(const std::string &path, size_t view);

private:
    void addHistory(QToolBar &toolBar);
    void addTools(QToolBar &toolBar);
    void addCommands(Launcher &launcher);
    void askForMask();
    size_t activeView() const;

    SelectionDocument &selection_;
    OpenInputs &open_;
    Background &background_;
    Messages &messages_;
    ViewsPane &views_;
};

} // namespace blindspot
