#include "window/file_menu.h"

#include "project/exports.h"
#include "project/project.h"
#include "scene/image_file.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/panels/open_dialog.h"
#include "window/recent_files.h"
#include "window/screenshots.h"

#include <QFileDialog>

namespace blindspot {
namespace {

QString projectFilter() { return FileMenu::tr("Blindspot projects (*.blindspot);;All files (*)"); }

/// By its first bytes, since projects may have any name.
bool isProject(const QString &path) {
    QFile file(path);
    return path.endsWith(".blindspot") ||
           (QFileInfo(path).isFile() && file.open(QIODevice::ReadOnly) && file.read(15) == "SQLite format 3");
}

} // namespace

FileMenu::FileMenu(Workspace &workspace, QSettings &settings, QWidget *window)
    : QMenu(tr("&File"), window), workspace_(workspace), recent_(new RecentFiles(workspace, settings, this)) {
    addCommand(*this, "openInputs", tr("Open &model and scene…"), {QKeySequence::Open}, [this] { askForInputs(); });
    addCommand(*this, "openProject", tr("Open &project…"), {Qt::CTRL | Qt::SHIFT | Qt::Key_O},
               [this] { askForProject(); });
    addMenu(recent_);
    addCommand(*this, "openDemo", tr("Open the &demo"), {}, [this] { workspace_.openInputs({}); });
    addSeparator();
    QAction *save =
        addCommand(*this, "saveRun", tr("&Add run to project…"), {QKeySequence::Save}, [this] { askWhereToSave(); });
    QAction *images = addCommand(*this, "exportImages", tr("&Export attacked images…"), {Qt::CTRL | Qt::Key_E},
                                 [this] { askWhereToExport(); });
    screenshots_ = new Screenshots(workspace, *this);
    addSeparator();
    addCommand(*this, "quit", tr("&Quit"), {Qt::CTRL | Qt::Key_Q}, [window] { window->close(); });

    const auto updateActions = [this, save, images] {
        const Run &run = workspace_.run();
        const bool isAttack = run.job.spec.task == Task::Attack;
        save->setEnabled(isAttack && run.plan && run.ended);
        images->setEnabled(isAttack && run.result);
    };
    connect(&workspace, &Workspace::changed, this, updateActions);
    updateActions();
}

void FileMenu::askForInputs() {
    const JobSpec &spec = workspace_.inputs().job.spec;
    auto *dialog = new OpenDialog({spec.model, spec.scene}, parentWidget());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog] { workspace_.openInputs(dialog->paths()); });
    dialog->open();
}

void FileMenu::openDropped(const QStringList &paths) {
    if (const auto project = std::ranges::find_if(paths, isProject); project != paths.end()) {
        workspace_.openProject(project->toStdString());
        return;
    }
    InputPaths inputs{workspace_.inputs().job.spec.model, workspace_.inputs().job.spec.scene};
    for (const QString &path : paths) {
        const QFileInfo file(path);
        if (file.isDir())
            inputs.scene = path.toStdString();
        else if (hasImageExtension(path.toStdString())) // The views of a frame.
            inputs.scene = file.path().toStdString();
        else if (file.suffix() != "json" || paths.size() == 1) // A card is found by its model.
            inputs.model = path.toStdString();
    }
    workspace_.openInputs(inputs);
}

QFileDialog *FileMenu::pathDialog(const QString &title, const std::function<void(const std::string &)> &handler) {
    auto *dialog = new QFileDialog(parentWidget(), title);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QFileDialog::fileSelected, this, [handler](const QString &path) { handler(path.toStdString()); });
    return dialog;
}

void FileMenu::askForProject() {
    QFileDialog *dialog =
        pathDialog(tr("Open project"), [this](const std::string &path) { workspace_.openProject(path); });
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->setNameFilter(projectFilter());
    dialog->open();
}

// The run is taken now, since another may be shown by the time that the user has chosen a place.
void FileMenu::askWhereToSave() {
    const auto save = [this, run = workspace_.run()](const std::string &path) {
        workspace_.background().run(
            [path, run] { return Project(path, Project::Mode::Write).addRun(run.job, run.events()); },
            [this, path](Project::RunId) {
                recent_->remember({toQt(path)});
                Q_EMIT workspace_.notice(tr("Added the run to '%1'.").arg(toQt(path)));
            });
    };
    QFileDialog *dialog = pathDialog(tr("Add the run to a new or an existing project"), save);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setOption(QFileDialog::DontConfirmOverwrite); // The runs that are there stay.
    dialog->setDefaultSuffix("blindspot");
    dialog->setNameFilter(projectFilter());
    dialog->open();
}

void FileMenu::askWhereToExport() {
    const auto write = [this, run = workspace_.run()](const std::string &folder) {
        workspace_.background().run(
            [folder, run] {
                exportImages(run.job, run.result.value_or(Result{}), folder);
                QString message = tr("Wrote the attacked images and delta.npy to '%1'.").arg(toQt(folder));
                for (const Warning &caution : exportWarnings(run))
                    message += ' ' + toQt(caution.message);
                return message;
            },
            [this](const QString &message) { Q_EMIT workspace_.notice(message); });
    };
    QFileDialog *dialog = pathDialog(tr("Export the attacked images to a folder"), write);
    dialog->setFileMode(QFileDialog::Directory);
    dialog->setOption(QFileDialog::ShowDirsOnly);
    dialog->open();
}

} // namespace blindspot
