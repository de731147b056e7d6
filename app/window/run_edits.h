#pragma once

#include "window/run_viewer.h"

#include <QUndoStack>

namespace blindspot {

/// Renames and removes runs, in a way that can be undone until the project is saved.
class RunEdits : public QObject {
    Q_OBJECT

public:
    RunEdits(JobQueue &queue, ProjectDocument &project, RunViewer &viewer);

    void relabel(RunId id, const std::string &name, const std::string &notes);
    /// Leaves out those that are at a worker.
    void remove(std::vector<RunId> ids);
    QUndoStack &history() { return history_; }

Q_SIGNALS:
    void removed(const QString &message);

private:
    JobQueue &queue_;
    ProjectDocument &project_;
    RunViewer &viewer_;
    QUndoStack history_;
};

} // namespace blindspot
