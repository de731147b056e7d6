#include "window/setup_watcher.h"

#include "widgets/panels/attack_panel.h"

namespace blindspot {

SetupWatcher::SetupWatcher(Workspace &workspace, AttackPanel &settings) : workspace_(workspace), settings_(settings) {
    settling_.setSingleShot(true); // Another frame changes the aim, then the selection.
    settling_.callOnTimeout(this, &SetupWatcher::compare);
    const auto compareSoon = [this] { settling_.start(); };
    connect(&workspace.selection(), &SelectionDocument::changed, this, compareSoon);
    connect(&settings, &AttackPanel::changed, this, compareSoon);
    connect(&workspace, &Workspace::inputsChanged, this, compareSoon);
    connect(&workspace, &Workspace::inputsOpened, this, [this] {
        isEditedForGood_ = isEditedForGood_ || !workspace_.project().path().empty();
        settling_.start();
    });

    ProjectDocument &project = workspace.project();
    project.setup = [this] { return setup(); };
    connect(&project, &ProjectDocument::saved, this, &SetupWatcher::takeAsStored);
    connect(&workspace, &Workspace::setupOpened, this, [this](const Job &job, bool isSaved) {
        settings_.showSettings(job.spec);
        workspace_.selection().load(job);
        stored_ = snapshot();
        isEditedForGood_ = isEdited_ = !isSaved;
    });
    connect(&workspace, &Workspace::projectClosed, this, &SetupWatcher::takeAsStored);
}

SetupWatcher::~SetupWatcher() {
    workspace_.project().setup = [] { return std::nullopt; };
}

std::optional<Job> SetupWatcher::setup() {
    if (!workspace_.hasInputs())
        return {};
    const JobSpec &open = workspace_.inputs().job.spec;
    snapshot();
    Job job{validSettings_, workspace_.inputs().job.frame};
    std::tie(job.spec.model, job.spec.scene, job.spec.frame, job.spec.card, job.spec.host) =
        std::tie(open.model, open.scene, open.frame, open.card, open.host);
    job.spec.task = Task::Attack;
    job.spec.selection = workspace_.selection().selection();
    job.spec.aim = workspace_.selection().state().aim;
    return job;
}

SetupWatcher::Snapshot SetupWatcher::snapshot() {
    try {
        JobSpec typed{.card = workspace_.inputs().job.spec.card};
        settings_.readSettings(typed);
        typed.card = {};
        validSettings_ = typed;
    } catch (const BadInput &) { // NOLINT(bugprone-empty-catch): while a field is being typed in, the last sense holds.
    }
    JobSpec edited = validSettings_;
    if (settings_.hasDefaultDevice()) // Finding out which that is changes nothing of the user's.
        edited.device.clear();
    const Job &open = workspace_.inputs().job;
    return {open.spec.model + formatShape(open.frame.pixels.shape()) + joined(open.frame.cameras),
            workspace_.selection().state(), encode(edited).json};
}

void SetupWatcher::takeAsStored() {
    stored_ = snapshot();
    isEditedForGood_ = false;
    compare();
}

void SetupWatcher::compare() {
    const Snapshot now = snapshot();
    if (now.inputs != stored_.inputs) {
        stored_ = now;
        isEditedForGood_ = isEditedForGood_ || isEdited_;
    }
    isEdited_ = isEditedForGood_ || now.selection != stored_.selection || now.settings != stored_.settings;
    workspace_.project().setSetupEdited(isEdited_);
}

} // namespace blindspot
