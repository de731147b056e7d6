#include "project/working_project.h"

#include "core/files.h"
#include "core/text.h"

#include <QScopeGuard>
#include <QUuid>

#include <ranges>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

std::string uniqueName() { return QUuid::createUuid().toString(QUuid::Id128).toStdString(); }

bool isSameFile(const fs::path &one, const fs::path &other) {
    std::error_code error;
    return fs::equivalent(one, other, error);
}

/// One damaged run must not keep the others from opening.
void readRuns(const Project &project, const std::set<RunId> &removed, OpenedProject &opened) {
    const std::vector<RunId> ids = project.runs();
    opened.lastId = ids.empty() ? 0 : ids.back();
    std::map<RunId, Run> &runs = opened.state.runs;
    std::string damage;
    for (const RunId id : ids | std::views::reverse) {
        try {
            if (!removed.contains(id))
                runs.emplace(id, project.loadRun(id, runs.empty() ? Arrays::Read : Arrays::Skip));
        } catch (const BadInput &error) {
            damage = error.what();
            opened.cautions.push_back("Run " + std::to_string(id) + " is left out. " + damage);
        }
    }
    if (runs.empty() && !damage.empty())
        throw BadInput(damage);
}

/// Not if a run on other inputs has been added since, which is then what the user has come to see.
void readSetup(const Project &project, ProjectState &state) {
    state.setup = project.setup();
    if (state.setup && !state.runs.empty() && state.runs.rbegin()->first > project.lastRunBeforeSetup() &&
        !state.setup->spec.hasInputsOf(state.runs.rbegin()->second.job.spec))
        state.setup.reset();
}

void applyChanges(const UnsavedChanges &changes, const Project &recovery, OpenedProject &opened) {
    ProjectState &state = opened.state;
    state.removed = changes.removed;
    for (const auto &[id, edit] : changes.edits) {
        if (!state.runs.contains(id))
            continue;
        Run &run = state.runs[id];
        run.label.name = edit.name;
        run.label.notes = edit.notes;
        if (state.setup && state.setup->spec.model == run.job.spec.model)
            state.setup->spec.model = edit.model;
        run.job.spec.model = edit.model;
        state.edited.insert(id);
    }
    if (std::optional<Job> setup = recovery.setup()) {
        state.setup = std::move(setup);
        state.isSetupEdited = true;
    }
    opened.cautions.emplace_back("Unsaved work has been recovered. Save it to keep it.");
    for (const RunId id : changes.removed)
        opened.cautions.push_back("Run " + std::to_string(id) + " had been removed, and saving will delete it.");
}

} // namespace

bool isWorthStoring(const Run &run) { return run.plan || !run.ended || run.ended->outcome == Outcome::Interrupted; }

bool WorkingProject::isOpen(const fs::path &path) const {
    return named_ && whyReadOnly_.empty() && isSameFile(path, named_->path());
}

OpenedProject WorkingProject::open(const fs::path &path) {
    requireReadableFile(path, "project");
    // Only files in the user's own folder are believed about which project they belong to.
    const std::vector<RecoveryFile> left = recoveryFiles();
    const auto file = std::ranges::find_if(
        left, [&](const RecoveryFile &of) { return isSameFile(of.path, path) || isSameFile(of.project, path); });
    const auto recovered = file != left.end() ? std::make_shared<Project>(file->path, Project::Mode::Write) : nullptr;

    OpenedProject opened{.path = recovered ? file->project : fs::absolute(path).string()};
    if (std::error_code error; recovered && !opened.path.empty() && !fs::exists(opened.path, error))
        opened.cautions.push_back("The project " + inQuotes(std::exchange(opened.path, {})) +
                                  " is no longer there, so only its selection and settings can be recovered.");
    std::shared_ptr<Project> named = isOpen(opened.path) ? named_ : nullptr;
    std::string whyReadOnly = folder_.empty() ? "The project is open for reading only." : "";
    if (!named && !opened.path.empty()) {
        named = std::make_shared<Project>(opened.path, Project::Mode::Read);
        try {
            if (!folder_.empty())
                named = std::make_shared<Project>(opened.path, Project::Mode::Write);
        } catch (const BadInput &refusal) {
            whyReadOnly = refusal.what();
            opened.cautions.push_back(whyReadOnly +
                                      " It is open for reading; to keep changes, save it under another name.");
        }
    }
    const Project &source = named ? *named : *recovered;
    UnsavedChanges changes =
        UnsavedChanges::from(recovered ? recovered->recoveryText() : "").value_or(UnsavedChanges{});
    changes.keepThoseFor(source.creationTimes());
    readRuns(source, changes.removed, opened);
    if (named)
        readSetup(*named, opened.state);
    if (recovered)
        applyChanges(changes, *recovered, opened);
    if (opened.state.runs.empty() && !opened.state.setup && folder_.empty())
        throw BadInput("The project " + inQuotes(path.string()) + " has no runs.");

    close();
    named_ = named;
    recovery_ = recovered;
    whyReadOnly_ = whyReadOnly;
    opened.isReadOnly = !whyReadOnly.empty();
    return opened;
}

void WorkingProject::close() {
    dropRecovery();
    named_.reset();
    whyReadOnly_.clear();
    unstored_.clear();
    ++generation_;
}

Project &WorkingProject::recovery() {
    if (!recovery_) {
        if (std::error_code error; fs::create_directories(folder_, error), error)
            throw std::runtime_error("Cannot create the folder " + inQuotes(folder_.string()) + ": " + error.message() +
                                     ".");
        const auto file = std::make_shared<Project>(folder_ / (uniqueName() + ".blindspot"), Project::Mode::Write);
        file->putRecoveryText(UnsavedChanges{named_ ? named_->path() : ""}.text());
        recovery_ = file;
    }
    return *recovery_;
}

Project &WorkingProject::writable() {
    if (!whyReadOnly_.empty())
        throw BadInput(whyReadOnly_);
    return named_ ? *named_ : recovery();
}

Run WorkingProject::load(RunId id, const Project::Glance &glance) {
    return (named_ ? *named_ : recovery()).loadRun(id, Arrays::Read, glance);
}

void WorkingProject::storing(RunId id, const std::function<void(Project &)> &action) {
    if (!unstored_.insert(id).second)
        return;
    action(writable());
    unstored_.erase(id);
}

void WorkingProject::putRun(RunId id, const Run &run) {
    storing(id, [&](Project &project) { project.putRun(run, id); });
}

void WorkingProject::addEvents(RunId id, const std::vector<Event> &events) {
    storing(id, [&](Project &project) { project.addEvents(id, events); });
}

void WorkingProject::removeRun(RunId id) {
    storing(id, [&](Project &project) { project.removeRun(id); });
}

void WorkingProject::keepForRecovery(const ProjectState &state) {
    if (folder_.empty())
        return;
    UnsavedChanges changes{named_ ? named_->path() : "", {}, state.removed};
    for (const RunId id : state.edited) {
        const Run &run = state.runs.at(id);
        changes.edits[id] = {run.label.name, run.label.notes, run.job.spec.model};
    }
    changes.created = (named_ ? *named_ : recovery()).creationTimes();
    recovery().putRecoveryText(changes.text());
    recovery().putSetup(state.isSetupEdited ? state.setup : std::nullopt);
}

void WorkingProject::dropRecovery() {
    if (std::error_code error; recovery_)
        fs::remove(recovery_->path(), error);
    recovery_.reset();
}

void WorkingProject::save(const ProjectState &state) {
    Project &project = writable();
    for (const RunId id : state.removed) // First, since it makes room.
        project.removeRun(id);
    for (const auto &[id, run] : state.runs) {
        if (unstored_.contains(id) && isWorthStoring(run))
            project.putRun(run, id);
        else if (state.edited.contains(id))
            project.relabel(id, run);
        unstored_.erase(id);
    }
    if (state.setup)
        project.putSetup(state.setup);
    dropRecovery();
}

void WorkingProject::saveAs(const fs::path &path, const ProjectState &state) {
    if (isOpen(path)) {
        save(state);
        return;
    }
    if (named_ && isSameFile(path, named_->path())) // Another program may have added to it.
        throw BadInput("The project " + inQuotes(path.string()) + " is open for reading only; choose another name.");
    const fs::path target = fs::weakly_canonical(fs::absolute(path));
    const Project replaced(target, Project::Mode::Write); // Refuses what is not a project, or is in use.
    const fs::path draft = target.parent_path() / (".saving-" + uniqueName());
    const auto cleanUp = qScopeGuard([&] {
        std::error_code goneAlready;
        fs::remove(draft, goneAlready);
        fs::remove(draft.string() + "-journal", goneAlready);
    });
    try {
        Project copy(draft, Project::Mode::Write);
        for (const auto &[id, run] : state.runs) {
            if (!isWorthStoring(run))
                continue;
            Run whole = run.hasArrays ? run : load(id);
            whole.label = run.label;
            whole.job.spec.model = run.job.spec.model;
            copy.putRun(whole, id);
        }
        copy.putSetup(state.setup);
    } catch (const std::runtime_error &error) {
        const QString message = QString::fromUtf8(error.what()).replace(draft.c_str(), target.c_str());
        throw std::runtime_error(message.toStdString());
    }
    fs::rename(draft, target);
    named_ = std::make_shared<Project>(target, Project::Mode::Write);
    whyReadOnly_.clear();
    unstored_.clear();
    dropRecovery();
}

} // namespace blindspot
