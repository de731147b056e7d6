#include "window/run_edits.h"

namespace blindspot {
namespace {

class RunEdit : public QUndoCommand {
public:
    RunEdit(const QString &text, std::function<void()> make, std::function<void()> unmake)
        : QUndoCommand(text), make_(std::move(make)), unmake_(std::move(unmake)) {}

    void redo() override { make_(); }
    void undo() override { unmake_(); }

private:
    std::function<void()> make_;
    std::function<void()> unmake_;
};

} // namespace

RunEdits::RunEdits(JobQueue &queue, ProjectDocument &project, RunViewer &viewer)
    : queue_(queue), project_(project), viewer_(viewer) {
    // Saving deletes the removed runs' arrays from the file.
    for (const auto signal : {&ProjectDocument::aboutToSave, &ProjectDocument::aboutToForgetRuns})
        connect(&project, signal, &history_, &QUndoStack::clear);
}

void RunEdits::relabel(RunId id, const std::string &name, const std::string &notes) {
    const ListedRun *listed = queue_.find(id);
    if (listed == nullptr || (listed->run.label.name == name && listed->run.label.notes == notes))
        return;
    const auto setter = [this, id](const std::string &newName, const std::string &newNotes) {
        return [=, this] {
            project_.edit(id,
                          [&](Run &run) { std::tie(run.label.name, run.label.notes) = std::tie(newName, newNotes); });
        };
    };
    history_.push(new RunEdit(tr("renaming run %1").arg(id), setter(name, notes),
                              setter(listed->run.label.name, listed->run.label.notes)));
}

void RunEdits::remove(std::vector<RunId> ids) {
    std::erase_if(ids, [this](RunId id) { return queue_.find(id) == nullptr || queue_.isAtWorker(id); });
    if (ids.empty())
        return;
    const QString what = ids.size() == 1 ? tr("run %1").arg(ids.front()) : tr("%1 runs").arg(ids.size());
    const auto taken = std::make_shared<std::map<RunId, Run>>();
    const auto take = [this, ids, taken] {
        viewer_.playback().stop();
        for (const RunId id : ids) {
            if (const ListedRun *listed = queue_.find(id); listed != nullptr && !queue_.isAtWorker(id))
                taken->emplace(id, project_.canReadBack(id) ? listed->run.outline() : listed->run);
        }
        queue_.remove(ids);
    };
    const auto putBack = [this, taken] {
        const RunId shown = viewer_.shownId();
        const bool wasShown = taken->contains(shown);
        if (wasShown) // It has no arrays until it is shown anew.
            viewer_.show(0);
        queue_.putBack(std::exchange(*taken, {}));
        if (wasShown)
            viewer_.show(shown);
    };
    history_.push(new RunEdit(tr("removing %1").arg(what), take, putBack));
    Q_EMIT removed(tr("Removed %1. That can be undone until the project is saved.").arg(what));
}

} // namespace blindspot
