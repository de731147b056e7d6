#include "window/file_menu.h"

#include "scene/camera_names.h"
#include "scene/image_file.h"
#include "widgets/common/actions.h"
#include "widgets/common/banner.h"
#include "widgets/common/labels.h"
#include "widgets/common/path_dialog.h"
#include "widgets/panels/open_dialog.h"
#include "window/card_editor.h"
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

bool isTable(const QFileInfo &file) { return file.suffix() == "json" && file.dir().exists("sample_data.json"); }

bool isViewOfAFrame(const QFileInfo &image, const std::vector<std::string> &cameras) {
    return cameras.size() > 1 && std::ranges::any_of(cameras, [&](const std::string &camera) {
               return matchCamera(image.completeBaseName().toStdString(), camera) != NameMatch::None;
           });
}

QString describe(const RecoveryFile &file) {
    const QString when = QLocale().toString(QFileInfo(file.path).lastModified(), QLocale::ShortFormat);
    if (!file.project.empty())
        return FileMenu::tr("changes to %1, from %2").arg(fileName(file.project), when);
    const QString runs = file.runs == 1 ? FileMenu::tr("1 run") : FileMenu::tr("%1 runs").arg(file.runs);
    return FileMenu::tr("%1, from %2").arg(file.runs == 0 ? FileMenu::tr("a selection and settings") : runs, when);
}

} // namespace

FileMenu::FileMenu(JobQueue &queue, ProjectDocument &project, OpenInputs &open, RunViewer &viewer,
                   ProjectOpener &opener, Background &background, Messages &messages, QSettings &settings,
                   Banner &banner, QMenu *exports, QWidget *window)
    : QMenu(tr("&File"), window), queue_(queue), project_(project), open_(open), viewer_(viewer), opener_(opener),
      background_(background), messages_(messages), banner_(banner),
      recover_(new QMenu(tr("Reco&ver unsaved work"), this)) {
    addCommand(*this, "newProject", tr("&New project"), {Qt::CTRL | Qt::Key_N}, [this] {
        askToLeave([this] {
            banner_.dismiss();
            opener_.closeProject();
        });
    });
    addCommand(*this, "openInputs", tr("Open &model and scene…"), {QKeySequence::Open}, [this] { askForInputs(); });
    QAction *card = addCommand(*this, "editCard", tr("Ed&it the model’s card…"), {Qt::CTRL | Qt::Key_K}, [this] {
        const JobSpec &spec = open_.inputs().job.spec;
        editCard(open_, background_, {spec.model, spec.scene, spec.frame, spec.host, spec.python}, parentWidget());
    });
    addCommand(*this, "openProject", tr("Open &project…"), {Qt::CTRL | Qt::SHIFT | Qt::Key_O},
               [this] { askForProject(); });
    auto *recent = new RecentFiles(project_, open_, settings, this);
    addMenu(recent);
    addMenu(recover_)->setEnabled(false);
    addCommand(*this, "openDemo", tr("Open the &demo"), {}, [this] { open_.openInputs({}); });
    addSeparator();
    QAction *inPlace = addCommand(*this, "save", tr("&Save"), {QKeySequence::Save}, [this] { save(); });
    QAction *elsewhere =
        addCommand(*this, "saveAs", tr("Save &as…"), {Qt::CTRL | Qt::SHIFT | Qt::Key_S}, [this] { askWhereToSave(); });
    addSeparator();
    addMenu(exports);
    screenshots_ = new Screenshots(background_, messages_, *this);
    addSeparator();
    addCommand(*this, "quit", tr("&Quit"), {Qt::CTRL | Qt::Key_Q}, [window] { window->close(); });

    const auto updateActions = [this, card, inPlace, elsewhere] {
        card->setEnabled(open_.hasInputs());
        for (QAction *saving : {inPlace, elsewhere})
            saving->setEnabled(open_.hasInputs() && !project_.isReading());
    };
    connect(&viewer_, &RunViewer::changed, this, updateActions);
    connect(&messages_, &Messages::openingFailed, this, &FileMenu::showRefusal);
    connect(recent, &RecentFiles::projectChosen, this, &FileMenu::openProject);
    connect(&project_, &ProjectDocument::storingFailed, this, [this](const QString &message) {
        banner_.showProblem(message, {tr("Save as…"), [this] { askWhereToSave(); }});
    });
    connect(this, &QMenu::aboutToShow, this, [this] { listRecoveryFiles(/*offersNewest=*/false); });
    connect(
        &open_, &OpenInputs::inputsOpened, this, [this] { listRecoveryFiles(/*offersNewest=*/true); },
        Qt::SingleShotConnection);
    updateActions();
}

void FileMenu::listRecoveryFiles(bool offersNewest) {
    project_.findRecoveryFiles([this, offersNewest](const std::vector<RecoveryFile> &files) {
        recover_->clear();
        recover_->menuAction()->setEnabled(!files.empty());
        for (const RecoveryFile &file : files)
            recover_->addAction(describe(file).replace('&', "&&"), this, [this, file] { openProject(file.path); });
        if (offersNewest && !files.empty())
            banner_.showWarning(
                tr("Blindspot did not close properly, and has kept what was unsaved: %1.").arg(describe(files.front())),
                {tr("Recover"), [this, newest = files.front()] { openProject(newest.path); }});
    });
}

void FileMenu::openProject(const std::string &path) {
    askToLeave([this, path] { opener_.openProject(path); });
}

void FileMenu::askForInputs() {
    const JobSpec &spec = open_.inputs().job.spec;
    // Code that only a project has named must not run because the user has changed the scene.
    const std::string model = spec.ungivenModel().empty() ? spec.model : "";
    auto *dialog =
        new OpenDialog({model, spec.scene, 0, spec.isHostChosen ? spec.host : "", spec.python}, parentWidget());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog] { open_.openInputs(dialog->paths()); });
    connect(dialog, &OpenDialog::cardRequested, this,
            [this, dialog] { editCard(open_, background_, dialog->paths(), parentWidget()); });
    dialog->open();
}

void FileMenu::showRefusal(const QString &message) {
    const std::optional<InputPaths> &paths = open_.lastAskedFor();
    if (paths && QString(message).remove(toQt(paths->model)).remove(toQt(paths->scene)).contains(" card"))
        banner_.showProblem(message, {tr("Edit the card…"), [this, refused = *paths] {
                                          editCard(open_, background_, refused, parentWidget());
                                      }});
    else
        banner_.showProblem(message, {tr("Open other files…"), [this] { askForInputs(); }});
}

void FileMenu::openDropped(const QStringList &paths) {
    if (const auto project = std::ranges::find_if(paths, isProject); project != paths.end()) {
        openProject(project->toStdString());
        return;
    }
    const JobSpec &open = open_.inputs().job.spec;
    InputPaths inputs = open.host.empty() ? InputPaths{open.model, open.scene, 0, "", open.python} : InputPaths();
    const std::vector<std::string> &cameras = open_.inputs().job.frame.cameras;
    const auto images = std::ranges::count_if(paths, hasImageExtension, &QString::toStdString);
    for (const QString &path : paths) {
        const QFileInfo file(path);
        if (file.isDir() || isTable(file))
            inputs.scene = (file.isDir() ? path : file.path()).toStdString();
        else if (hasImageExtension(path.toStdString()))
            inputs.scene = (images > 1 || isViewOfAFrame(file, cameras) ? file.path() : path).toStdString();
        else if (file.suffix() != "json" || paths.size() == 1) // A card is found by its model.
            inputs.model = path.toStdString();
    }
    open_.openInputs(inputs);
}

void FileMenu::askForProject() {
    QFileDialog *dialog =
        pathDialog(parentWidget(), tr("Open project"), [this](const std::string &path) { openProject(path); });
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->setNameFilter(projectFilter());
    dialog->open();
}

void FileMenu::save(const std::function<void()> &then) {
    if (project_.canSaveInPlace())
        project_.save({}, then);
    else
        askWhereToSave(then);
}

void FileMenu::askWhereToSave(const std::function<void()> &then) {
    QFileDialog *dialog = pathDialog(parentWidget(), tr("Save the project"), [this, then](const std::string &path) {
        project_.save(path, [this, then, path] {
            banner_.showNotice(tr("Saved as '%1'. Runs are now stored there, step by step.").arg(toQt(path)));
            if (then)
                then();
        });
    });
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix("blindspot");
    dialog->setNameFilter(projectFilter());
    if (const std::string &path = project_.path(); !path.empty())
        dialog->setDirectory(QFileInfo(toQt(path)).path());
    dialog->open();
}

void FileMenu::askToLeave(const std::function<void()> &leave) {
    const bool isBusy = queue_.hasRunsToDo();
    if (!project_.isModified() && !isBusy) {
        leave();
        return;
    }
    auto *question =
        new QMessageBox(QMessageBox::NoIcon, tr("Close the project"),
                        project_.isModified() ? tr("Save the project first?") : tr("A run is still going."),
                        QMessageBox::Cancel, parentWidget());
    question->setAttribute(Qt::WA_DeleteOnClose);
    QStringList consequences;
    if (project_.isModified())
        consequences += project_.canSaveInPlace() && project_.holdsAllRuns()
                            ? tr("Its runs are stored, but other changes would be lost.")
                            : tr("Runs and changes that are not saved would be lost.");
    if (isBusy)
        consequences += tr("What is running will be stopped, and can be resumed from the saved project.");
    question->setInformativeText(consequences.join(' '));
    const auto addAnswer = [&](const QString &text, QMessageBox::ButtonRole role, const std::function<void()> &act) {
        QPushButton *button = question->addButton(text, role);
        connect(button, &QPushButton::clicked, this, act, Qt::QueuedConnection);
        return button;
    };
    addAnswer(project_.isModified() ? tr("&Don't save") : tr("&Stop it"), QMessageBox::DestructiveRole, leave);
    if (project_.isModified())
        question->setDefaultButton(addAnswer(tr("&Save"), QMessageBox::AcceptRole, [this, leave] { save(leave); }));
    question->open();
}

bool FileMenu::mayQuit() {
    if (isQuitAgreed_ || (!project_.isModified() && !queue_.hasRunsToDo())) {
        opener_.closeProject();
        return true;
    }
    askToLeave([this] {
        isQuitAgreed_ = true;
        parentWidget()->close();
    });
    return false;
}

} // namespace blindspot
