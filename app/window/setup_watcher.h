#pragma once

#include "window/project_opener.h"

namespace blindspot {

class AttackPanel;

/// Puts a project's selection and settings into the panels, and tells the project when they differ from what it holds.
class SetupWatcher : public QObject {
    Q_OBJECT

public:
    SetupWatcher(ProjectDocument &project, SelectionDocument &selection, OpenInputs &open, ProjectOpener &opener,
                 AttackPanel &settings);
    ~SetupWatcher() override;

private:
    struct Snapshot {
        std::string inputs; ///< The model and the size of the frame, which decide what a selection means.
        SelectionDocument::State selection;
        std::string settings;
    };

    std::optional<Job> setup();
    Snapshot snapshot();
    void takeAsStored();
    void compare();

    ProjectDocument &project_;
    SelectionDocument &selection_;
    OpenInputs &open_;
    ProjectOpener &opener_;
    AttackPanel &settings_;
    JobSpec validSettings_;
    Snapshot stored_;
    bool isEditedForGood_ = false; ///< In a way that undoing does not take back.
    bool isEdited_ = false;
    QTimer settling_;
};

} // namespace blindspot
