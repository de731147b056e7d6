#pragma once

#include "window/open_inputs.h"

#include <QMenu>

class QSettings;

namespace blindspot {

/// The projects, and the pairs of a model and a scene, that were opened last.
class RecentFiles : public QMenu {
    Q_OBJECT

public:
    RecentFiles(ProjectDocument &project, OpenInputs &open, QSettings &settings, QWidget *parent);

Q_SIGNALS:
    void projectChosen(const std::string &path);

private:
    /// A project, or a model and a scene. An empty path stands for the demo's.
    void remember(QStringList paths);
    void rebuild();

    ProjectDocument &project_;
    OpenInputs &open_;
    QSettings &settings_;
};

} // namespace blindspot
