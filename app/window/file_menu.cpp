#include "window/file_menu.h"

#include "widgets/open_dialog.h"

#include <QFileDialog>

namespace blindspot {
namespace {

QString projectFilter() { return FileMenu::tr("Blindspot projects (*.blindspot);;All files (*)"); }

} // namespace

FileMenu::FileMenu(Workspace &workspace, QWidget *window) : QMenu(tr("&File"), window), workspace_(workspace) {
    add(tr("Open &model and scene…"), "openInputs", QKeySequence::Open, [this] { askForInputs(); });
    add(tr("Open &project…"), "openProject", Qt::CTRL | Qt::SHIFT | Qt::Key_O, [this] { askForProject(); });
    add(tr("Open the &demo"), "openDemo", {}, [this] { workspace_.openInputs({}); });
    addSeparator();
    QAction *save = add(tr("&Add run to project…"), "saveRun", QKeySequence::Save, [this] { askWhereToSave(); });
    QAction *images =
        add(tr("&Export attacked images…"), "exportImages", Qt::CTRL | Qt::Key_E, [this] { askWhereToExport(); });
    addSeparator();
    add(tr("&Quit"), "quit", Qt::CTRL | Qt::Key_Q, [window] { window->close(); });

    const auto updateActions = [this, save, images] {
        const Run &run = workspace_.run();
        save->setEnabled(run.job.spec.task == Task::Attack && run.ended.has_value());
        images->setEnabled(run.result.has_value());
    };
    connect(&workspace, &Workspace::runChanged, this, updateActions);
    updateActions();
}

QAction *FileMenu::add(const QString &text, const char *name, const QKeySequence &keys,
                       const std::function<void()> &action) {
    QAction *added = addAction(text);
    added->setObjectName(name);
    added->setShortcut(keys);
    connect(added, &QAction::triggered, this, action);
    return added;
}

void FileMenu::askForInputs() {
    const JobSpec &spec = workspace_.inputs().job.spec;
    auto *dialog = new OpenDialog({spec.model, spec.scene}, parentWidget());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog] { workspace_.openInputs(dialog->paths()); });
    dialog->open();
}

QFileDialog *FileMenu::pathDialog(const QString &title, PathHandler handler) {
    auto *dialog = new QFileDialog(parentWidget(), title);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QFileDialog::fileSelected, this,
            [this, handler](const QString &path) { (workspace_.*handler)(path.toStdString()); });
    return dialog;
}

void FileMenu::askForProject() {
    QFileDialog *dialog = pathDialog(tr("Open project"), &Workspace::openProject);
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->setNameFilter(projectFilter());
    dialog->open();
}

void FileMenu::askWhereToSave() {
    QFileDialog *dialog = pathDialog(tr("Add the run to a new or an existing project"), &Workspace::addRunToProject);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setOption(QFileDialog::DontConfirmOverwrite); // The runs that are there stay.
    dialog->setDefaultSuffix("blindspot");
    dialog->setNameFilter(projectFilter());
    dialog->open();
}

void FileMenu::askWhereToExport() {
    QFileDialog *dialog = pathDialog(tr("Export the attacked images to a folder"), &Workspace::exportImages);
    dialog->setFileMode(QFileDialog::Directory);
    dialog->setOption(QFileDialog::ShowDirsOnly);
    dialog->open();
}

} // namespace blindspot
