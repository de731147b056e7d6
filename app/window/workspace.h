#pragma once

#include "window/project_opener.h"

namespace blindspot {

/// Owns the window's state. Only MainWindow sees it whole, and hands each menu and pane the parts that it uses.
struct Workspace {
    /// Unsaved work is kept in the folder. With none, projects are only looked at.
    explicit Workspace(const std::filesystem::path &recoveryFolder);

    Messages messages;
    JobQueue queue;
    BackgroundRequests requests{queue};
    ProjectDocument project;
    SelectionDocument selection;
    OpenInputs open{queue, requests, project, selection, messages};
    RunViewer viewer{queue, project, open, selection};
    ProjectOpener opener{project, open, viewer, messages};
    Background background; ///< What fails in it becomes a Messages::problem().
};

} // namespace blindspot
