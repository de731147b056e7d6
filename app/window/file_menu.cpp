#include "window/file_menu.h"

#include "project/exports.h"
#include "project/project.h"
#include "scene/image_file.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/common/path_dialog.h"
#include "widgets/panels/open_dialog.h"
#include "window/recent_files.h"
#include "window/screenshots.h"

#include <QMessageBox>
#include <QPushButton>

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
    QAction *save = addCommand(*this, "saveRun", tr("&Add run to project…"), {QKeySequence::Save},
                               [this] { askWhereToSave({workspace_.shown()}); });
    QAction *saveAll =
        addCommand(*this, "saveAll", tr("Add all &unsaved runs to project…"), {Qt::CTRL | Qt::ALT | Qt::Key_S},
                   [this] { askWhereToSave(workspace_.unsavedRuns()); });
    QAction *images = addCommand(*this, "exportImages", tr("&Export attacked images…"), {Qt::CTRL | Qt::Key_E},
                                 [this] { askWhereToExport(); });
    screenshots_ = new Screenshots(workspace, *this);
    addSeparator();
    addCommand(*this, "quit", tr("&Quit"), {Qt::CTRL | Qt::Key_Q}, [window] { window->close(); });

    const auto updateActions = [this, save, saveAll, images] {
        const Run &run = workspace_.run();
        const bool isAttack = run.job.spec.task == Task::Attack;
        save->setEnabled(isAttack && run.plan && run.ended);
        saveAll->setEnabled(!workspace_.unsavedRuns().empty() && !workspace_.queue().hasRunsToDo());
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

void FileMenu::askForProject() {
    QFileDialog *dialog = pathDialog(parentWidget(), tr("Open project"),
                                     [this](const std::string &path) { workspace_.openProject(path); });
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->setNameFilter(projectFilter());
    dialog->open();
}

// The runs are taken now, since the list may have changed by the time that the user has chosen a place.
void FileMenu::askWhereToSave(const std::vector<const ListedRun *> &runs, bool thenQuits) {
    std::vector<ListedRun> copies;
    copies.reserve(runs.size());
    for (const ListedRun *listed : runs)
        copies.push_back(*listed);
    const QString subject = runs.size() == 1 ? tr("the run") : tr("%1 runs").arg(runs.size());
    const auto save = [this, copies, subject, thenQuits](const std::string &path) {
        const auto write = [path, copies] {
            Project project(path, Project::Mode::Write);
            for (const ListedRun &listed : copies)
                project.addRun(listed.run.job, listed.run.events());
            return toQt(path);
        };
        workspace_.background().run(write, [this, copies, subject, thenQuits](const QString &written) {
            for (const ListedRun &listed : copies)
                workspace_.noteSaved(listed.id, listed.run.steps.size());
            recent_->remember({written});
            Q_EMIT workspace_.notice(tr("Added %1 to '%2'.").arg(subject, written));
            Q_EMIT workspace_.changed();
            if (thenQuits)
                parentWidget()->close();
        });
    };
    QFileDialog *dialog = pathDialog(parentWidget(), tr("Add %1 to a new or an existing project").arg(subject), save);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setOption(QFileDialog::DontConfirmOverwrite); // The runs that are there stay.
    dialog->setDefaultSuffix("blindspot");
    dialog->setNameFilter(projectFilter());
    dialog->open();
}

bool FileMenu::mayQuit() {
    const size_t unsaved = workspace_.unsavedRuns().size();
    const bool isBusy = workspace_.queue().hasRunsToDo();
    if (isQuitAgreed_ || (unsaved == 0 && !isBusy))
        return true;
    const QString loss =
        unsaved == 1 ? tr("One run has not been saved.") : tr("%1 runs have not been saved.").arg(unsaved);
    auto *question = new QMessageBox(QMessageBox::NoIcon, tr("Quit"), isBusy ? tr("A run is still going.") : loss,
                                     QMessageBox::Cancel, parentWidget());
    question->setAttribute(Qt::WA_DeleteOnClose);
    question->setInformativeText(isBusy ? tr("To keep its steps, cancel the run and add it to a project first.")
                                        : tr("Unsaved runs are lost when you quit."));
    connect(question->addButton(tr("&Quit anyway"), QMessageBox::DestructiveRole), &QPushButton::clicked, this,
            &FileMenu::quitAnyway, Qt::QueuedConnection);
    if (!isBusy) {
        QPushButton *save = question->addButton(tr("&Save…"), QMessageBox::AcceptRole);
        question->setDefaultButton(save);
        connect(
            save, &QPushButton::clicked, this, [this] { askWhereToSave(workspace_.unsavedRuns(), /*thenQuits=*/true); },
            Qt::QueuedConnection);
    }
    question->open();
    return false;
}

void FileMenu::quitAnyway() {
    isQuitAgreed_ = true;
    parentWidget()->close();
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
    QFileDialog *dialog = pathDialog(parentWidget(), tr("Export the attacked images to a folder"), write);
    dialog->setFileMode(QFileDialog::Directory);
    dialog->setOption(QFileDialog::ShowDirsOnly);
    dialog->open();
}

} // namespace blindspot
