#pragma once

#include "window/workspace.h"

namespace blindspot {

class AttackPanel;

/// Puts a project's selection and settings into the panels, and tells the project when they differ from what it holds.
class SetupWatcher : public QObject {
    Q_OBJECT

public:
    SetupWatcher(Workspace &workspace, AttackPanel &settings);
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

    Workspace &workspace_;
    AttackPanel &settings_;
    JobSpec validSettings_;
    Snapshot stored_;
    bool isEditedForGood_ = false; ///< In a way that undoing does not take back.
    bool isEdited_ = false;
    QTimer settling_;
};

} // namespace blindspot
