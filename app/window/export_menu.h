#pragma once

#include "window/run_viewer.h"

#include <QMenu>

namespace blindspot {

class ResultPanes;

/// Reports, images, figures, plots and the command line. Files are written off the GUI thread.
class ExportMenu : public QMenu {
    Q_OBJECT

public:
    ExportMenu(JobQueue &queue, ProjectDocument &project, OpenInputs &open, RunViewer &viewer, Background &background,
               Messages &messages, ResultPanes &results, QWidget *window);

private:
    /// `filters` are such as "PDF (*.pdf)". A name with no ending gets that of the chosen one.
    void askWhere(const QString &title, const QString &name, const QStringList &filters,
                  const std::function<void(const std::string &)> &then);
    /// `write` returns what to say once it is done.
    void inBackground(const std::function<QString()> &write);
    void exportReport();
    void exportAttackedImages();
    void exportGradientArrays();
    void exportResults();
    void exportFigures();
    void exportTable(const QString &title,
                     const std::function<std::string(const std::map<RunId, Run> &, const std::string &)> &text);
    void exportCorruptionTable();
    void exportTexture();
    void exportCurve(const ListedRun &sweep, const std::string &path);
    void exportPlot(QWidget &plot, const QString &name);
    void copyCommand();

    JobQueue &queue_;
    ProjectDocument &project_;
    OpenInputs &open_;
    RunViewer &viewer_;
    Background &background_;
    Messages &messages_;
    ResultPanes &results_;
    QWidget *window_;
};

} // namespace blindspot
