#pragma once

#include "window/run_viewer.h"

namespace blindspot {

/// Opens a project as it was left: with its newest run shown, and its setup as that of the next.
class ProjectOpener : public QObject {
    Q_OBJECT

public:
    ProjectOpener(ProjectDocument &project, OpenInputs &open, RunViewer &viewer, Messages &messages);

    /// These two give up what is unsaved, and the runs in the list.
    void openProject(const std::string &path);
    void closeProject();

Q_SIGNALS:
    /// A project's selection and settings are to be those of the next run.
    void setupOpened(const blindspot::Job &job, bool isSaved);
    void projectOpened();
    void projectClosed();

private:
    void adoptProject(const OpenedProject &opened);

    ProjectDocument &project_;
    OpenInputs &open_;
    RunViewer &viewer_;
    Messages &messages_;
};

} // namespace blindspot
