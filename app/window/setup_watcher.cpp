#include "window/setup_watcher.h"

#include "widgets/panels/attack_panel.h"

namespace blindspot {

SetupWatcher::SetupWatcher(ProjectDocument &project, SelectionDocument &selection, OpenInputs &open,
                           ProjectOpener &opener, AttackPanel &settings)
    : project_(project), selection_(selection), open_(open), opener_(opener), settings_(settings) {
    settling_.setSingleShot(true); // Another frame changes the aim, then the selection.
    settling_.callOnTimeout(this, &SetupWatcher::compare);
    const auto compareSoon = [this] { settling_.start(); };
    connect(&selection_, &SelectionDocument::changed, this, compareSoon);
    connect(&settings, &AttackPanel::changed, this, compareSoon);
    connect(&open_, &OpenInputs::inputsChanged, this, compareSoon);
    connect(&open_, &OpenInputs::inputsOpened, this, [this] {
        isEditedForGood_ = isEditedForGood_ || !project_.path().empty();
        settling_.start();
    });

    project_.setup = [this] { return setup(); };
    connect(&project_, &ProjectDocument::saved, this, &SetupWatcher::takeAsStored);
    connect(&opener_, &ProjectOpener::setupOpened, this, [this](const Job &job, bool isSaved) {
        settings_.showSettings(job.spec);
        selection_.load(job);
        stored_ = snapshot();
        isEditedForGood_ = isEdited_ = !isSaved;
    });
    connect(&opener_, &ProjectOpener::projectClosed, this, &SetupWatcher::takeAsStored);
}

SetupWatcher::~SetupWatcher() {
    project_.setup = [] { return std::nullopt; };
}

std::optional<Job> SetupWatcher::setup() {
    if (!open_.hasInputs())
        return {};
    const JobSpec &open = open_.inputs().job.spec;
    snapshot();
    Job job{validSettings_, open_.inputs().job.frame};
    std::tie(job.spec.model, job.spec.scene, job.spec.frame, job.spec.card, job.spec.host) =
        std::tie(open.model, open.scene, open.frame, open.card, open.host);
    job.spec.task = task::Attack{};
    job.spec.selection = selection_.selection();
    job.spec.aim = selection_.state().aim;
    return job;
}

SetupWatcher::Snapshot SetupWatcher::snapshot() {
    try {
        JobSpec typed{.card = open_.inputs().job.spec.card};
        settings_.readSettings(typed);
        typed.card = {};
        validSettings_ = typed;
    } catch (const BadInput &) { // NOLINT(bugprone-empty-catch): while a field is being typed in, the last sense holds.
    }
    JobSpec edited = validSettings_;
    if (settings_.hasDefaultDevice()) // Finding out which that is changes nothing of the user's.
        edited.device.clear();
    const Job &open = open_.inputs().job;
    return {open.spec.model + formatShape(open.frame.pixels.shape()) + joined(open.frame.cameras), selection_.state(),
            encode(edited).json};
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
    project_.setSetupEdited(isEdited_);
}

} // namespace blindspot
