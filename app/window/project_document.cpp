#include "window/project_document.h"

#include "project/run_recorder.h"

namespace blindspot {
namespace {

QString failureOf(const std::function<void()> &work) try {
    work();
    return {};
} catch (const std::exception &error) {
    return QString::fromUtf8(error.what());
}

/// Runs share a frame's pixels.
Run sharingFrame(Run run, const std::map<const uint8_t *, Frame> &held) {
    for (const auto &[pixels, frame] : held) {
        if (frame == run.job.frame)
            run.job.frame = frame;
    }
    return run;
}

Run withEditsOf(const Run &listed, Run stored) {
    stored.label = listed.label;
    stored.job.spec.model = listed.job.spec.model;
    stored.job.spec.isHostChosen = listed.job.spec.isHostChosen;
    stored.job.spec.python = listed.job.spec.python;
    return stored;
}

} // namespace

ProjectDocument::ProjectDocument(JobQueue &queue, const std::filesystem::path &recoveryFolder)
    : queue_(queue), files_(recoveryFolder), isViewer_(recoveryFolder.empty()) {
    autosave_.setSingleShot(true);
    autosave_.setInterval(1000);
    autosave_.callOnTimeout(this, &ProjectDocument::keepForRecovery);
    connect(&queue, &JobQueue::runAdded, this, &ProjectDocument::storeWhole);
    connect(&queue, &JobQueue::runRemoved, this, [this](RunId id, bool hadBegun) {
        if (hadBegun) // It may be put back.
            flush();
        unwritten_.erase(id);
        if (unsaved_.edited.erase(id) > 0)
            editedAndRemoved_.insert(id);
        if (hadBegun)
            unsaved_.removed.insert(id);
        else
            store(id, [id](WorkingProject &files) { files.removeRun(id); });
        unstored_.erase(id);
        noteChange();
    });
    connect(&queue, &JobQueue::runPutBack, this, [this](RunId id) {
        const Run &run = queue_.find(id)->run;
        unsaved_.removed.erase(id);
        if (editedAndRemoved_.erase(id) > 0)
            unsaved_.edited.insert(id);
        if (!isWorthStoring(run))
            dropped_.insert(id);
        else if (run.hasArrays) // It could not be read back.
            storeWhole(id);
        noteChange();
    });
    connect(&queue, &JobQueue::runAdvanced, this, &ProjectDocument::receive);
    connect(&queue, &JobQueue::arraysWanted, this, [this](RunId id) { withArrays(id, [] {}); });
}

ProjectDocument::~ProjectDocument() { flush(); }

bool ProjectDocument::isModified() const {
    const auto isInNoFile = [this](const auto &entry) {
        return !holds(entry.first) && isWorthStoring(entry.second.run);
    };
    return unsaved_.isSetupEdited || !unsaved_.edited.empty() || (!path_.empty() && !unsaved_.removed.empty()) ||
           std::ranges::any_of(queue_.runs(), isInNoFile);
}

void ProjectDocument::onDisk(const Work &work, const Then &then) {
    storage_.run(
        [this, work, generation = generation_] {
            return files_.generation() == generation ? failureOf([&] { work(files_); }) : QString();
        },
        [this, then, generation = generation_](const QString &failure) {
            if (generation == generation_)
                then(failure);
            if (!storage_.isBusy() && wantsFlush_)
                flush();
            if (!storage_.isBusy())
                freeMemory();
        });
}

void ProjectDocument::store(RunId id, const Work &work) {
    onDisk(work, [this, id](const QString &failure) {
        if (failure.isEmpty())
            return;
        unstored_.insert(id);
        Q_EMIT storingFailed(tr("Run %1 is not being stored, so it is in memory only. %2").arg(id).arg(failure));
        Q_EMIT changed();
    });
}

void ProjectDocument::storeWhole(RunId id) {
    lastUse_[id] = ++uses_;
    store(id, [id, run = queue_.find(id)->run](WorkingProject &files) { files.putRun(id, run); });
    noteChange();
}

void ProjectDocument::receive(RunId id, const Event &event) {
    if (std::holds_alternative<Preview>(event))
        return;
    if (!isWorthStoring(queue_.find(id)->run)) {
        unwritten_.erase(id);
        dropped_.insert(id);
        store(id, [id](WorkingProject &files) { files.removeRun(id); });
        noteChange();
        return;
    }
    if (dropped_.erase(id) > 0) { // It has been resumed.
        storeWhole(id);
        return;
    }
    std::vector<Event> &events = unwritten_[id];
    if (std::holds_alternative<Checkpoint>(event)) // A slow disk must not let them pile up.
        std::erase_if(events, [](const Event &earlier) { return std::holds_alternative<Checkpoint>(earlier); });
    events.push_back(event);
    // Later, so that what an attempt hands over at once is one transaction: it takes out a result and puts in a
    // checkpoint.
    if (isWorthATransaction(event) && !std::exchange(wantsFlush_, true))
        QTimer::singleShot(0, this, [this] {
            if (!storage_.isBusy())
                flush();
        });
}

void ProjectDocument::flush() {
    wantsFlush_ = false;
    for (const auto &entry : std::exchange(unwritten_, {}))
        store(entry.first, [entry](WorkingProject &files) { files.addEvents(entry.first, entry.second); });
}

void ProjectDocument::open(const std::string &path) {
    flush();
    ++reading_;
    const auto project = std::make_shared<std::pair<OpenedProject, int>>();
    const auto runs = std::make_shared<std::map<RunId, ListedRun>>();
    const auto read = [this, project, runs, path] {
        return failureOf([&] {
            project->first = files_.open(path);
            project->second = files_.generation();
            std::map<RunId, Run> &stored = project->first.state.runs;
            for (const auto &[id, run] : stored)
                (*runs)[id] = {id, run, RunState::Ended};
            stored.erase(stored.begin(), stored.empty() ? stored.end() : std::prev(stored.end()));
        });
    };
    storage_.run(read, [this, project, runs](const QString &failure) {
        --reading_;
        if (!failure.isEmpty()) {
            flush();
            Q_EMIT openingFailed(failure);
            return;
        }
        generation_ = project->second;
        adopt(project->first, std::move(*runs));
        Q_EMIT opened(project->first);
    });
}

void ProjectDocument::close() {
    flush();
    onDisk(&WorkingProject::close, [](const QString &) {});
    ++generation_;
    adopt({}, {});
}

void ProjectDocument::adopt(const OpenedProject &project, std::map<RunId, ListedRun> runs) {
    Q_EMIT aboutToForgetRuns();
    path_ = project.path;
    isReadOnly_ = project.isReadOnly;
    unsaved_ = {{}, {}, project.state.isSetupEdited, project.state.edited, project.state.removed};
    unstored_.clear();
    dropped_.clear();
    editedAndRemoved_.clear();
    unwritten_.clear();
    reading_ -= static_cast<int>(std::exchange(awaitingArrays_, {}).size());
    lastUse_.clear();
    autosave_.stop();
    queue_.reset(std::move(runs), project.lastId);
    Q_EMIT changed();
}

ProjectState ProjectDocument::state(bool hasAllRuns) const {
    ProjectState state = unsaved_;
    state.setup = setup();
    for (const auto &[id, listed] : queue_.runs()) {
        if (hasAllRuns || state.edited.contains(id))
            state.runs[id] = listed.run;
    }
    return state;
}

void ProjectDocument::save(const std::string &path, const std::function<void()> &then) {
    Q_EMIT aboutToSave();
    flush();
    const ProjectState all = state(/*hasAllRuns=*/true);
    onDisk([all, path](WorkingProject &files) { path.empty() ? files.save(all) : files.saveAs(path, all); },
           [this, path, then, changeCount = changeCount_](const QString &failure) {
               if (!failure.isEmpty()) {
                   Q_EMIT storingFailed(tr("The project was not saved. %1").arg(failure));
                   return;
               }
               if (!path.empty())
                   path_ = std::filesystem::absolute(path).string();
               isReadOnly_ = false;
               unstored_.clear();
               if (changeCount == changeCount_) { // Or the user has gone on editing.
                   unsaved_ = {};
                   Q_EMIT saved();
               }
               noteChange();
               if (then)
                   then();
           });
}

void ProjectDocument::findRecoveryFiles(const std::function<void(const std::vector<RecoveryFile> &)> &then) {
    const auto found = std::make_shared<std::vector<RecoveryFile>>();
    onDisk([found](const WorkingProject &files) { *found = files.recoveryFiles(); },
           [found, then](const QString &) { then(*found); });
}

void ProjectDocument::withArrays(RunId id, const std::function<void()> &then) {
    lastUse_[id] = ++uses_;
    if (queue_.find(id) == nullptr || queue_.find(id)->run.hasArrays) {
        then();
        return;
    }
    awaitingArrays_[id].push_back(then);
    if (awaitingArrays_[id].size() > 1)
        return;
    ++reading_;
    const auto whole = std::make_shared<Run>();
    const auto takeArrays = [whole](Run &run) { run = withEditsOf(run, std::move(*whole)); };
    std::map<const uint8_t *, Frame> held;
    for (const auto &[otherId, other] : queue_.runs()) {
        if (other.run.hasArrays)
            held.try_emplace(other.run.job.frame.pixels.data(), other.run.job.frame);
    }
    const auto glance = [this, id, held, generation = generation_](const Run &part) {
        QMetaObject::invokeMethod(this, [this, generation, listed = ListedRun{id, sharingFrame(part, held)}]() mutable {
            if (generation != generation_ || !awaitingArrays_.contains(listed.id) || queue_.find(listed.id) == nullptr)
                return;
            listed.run = withEditsOf(queue_.find(listed.id)->run, std::move(listed.run));
            listed.state = RunState::Ended;
            Q_EMIT glanced(listed);
        });
    };
    const auto read = [whole, id, held, glance](WorkingProject &files) {
        *whole = sharingFrame(files.load(id, glance), held);
    };
    onDisk(read, [this, id, takeArrays](const QString &failure) {
        --reading_;
        const auto waiting = awaitingArrays_.extract(id);
        if (!failure.isEmpty()) {
            queue_.cancel(id);
            Q_EMIT readingFailed(id);
            Q_EMIT problem(tr("Run %1 cannot be read. %2").arg(id).arg(failure));
            return;
        }
        queue_.edit(id, takeArrays);
        for (const std::function<void()> &next : waiting.mapped())
            next();
    });
}

void ProjectDocument::withAllFigures(const std::function<void(const std::map<RunId, Run> &)> &then) {
    const auto runs = std::make_shared<std::map<RunId, Run>>(state(/*hasAllRuns=*/true).runs);
    const auto complete = [runs](WorkingProject &files) {
        for (auto &[id, run] : *runs) {
            const RunLabel label = run.label;
            run = run.hasArrays ? run : files.load(id).outline();
            run.label = label;
        }
    };
    onDisk(complete, [this, runs, then](const QString &failure) {
        if (failure.isEmpty())
            then(*runs);
        else
            Q_EMIT problem(failure);
    });
}

void ProjectDocument::edit(RunId id, const std::function<void(Run &)> &change) {
    if (queue_.find(id) == nullptr)
        return;
    unsaved_.edited.insert(id);
    queue_.edit(id, change);
    noteChange();
}

void ProjectDocument::setSetupEdited(bool isEdited) {
    if (std::exchange(unsaved_.isSetupEdited, isEdited) || isEdited)
        noteChange();
}

void ProjectDocument::noteChange() {
    ++changeCount_;
    if (!autosave_.isActive())
        autosave_.start();
    Q_EMIT changed();
}

void ProjectDocument::keepForRecovery() {
    if (!isModified()) {
        onDisk(&WorkingProject::dropRecovery, [](const QString &) {});
        return;
    }
    onDisk([changes = state(/*hasAllRuns=*/false)](WorkingProject &files) { files.keepForRecovery(changes); },
           [this](const QString &failure) {
               if (!std::exchange(hasRecoveryFailed_, !failure.isEmpty()) && hasRecoveryFailed_ && unstored_.empty())
                   Q_EMIT storingFailed(tr("Unsaved work would not survive a crash. %1").arg(failure));
           });
}

bool ProjectDocument::canReadBack(RunId id) const {
    const Run &run = queue_.find(id)->run;
    return !run.hasArrays ||
           (run.plan && run.ended && !unstored_.contains(id) && !unwritten_.contains(id) && !storage_.isBusy());
}

void ProjectDocument::freeMemory() {
    const std::set<RunId> inSight = runsInSight ? runsInSight() : std::set<RunId>();
    std::vector<std::pair<int, RunId>> spare;
    int64_t bytes = 0;
    for (const auto &[id, listed] : queue_.runs()) {
        bytes += listed.run.arrayBytes();
        if (listed.isAtRest() && listed.run.plan && !inSight.contains(id) && !unstored_.contains(id) &&
            !unwritten_.contains(id))
            spare.emplace_back(lastUse_[id], id);
    }
    std::ranges::sort(spare);
    for (auto oldest = spare.begin(); oldest != spare.end() && bytes > mostArrayBytes; ++oldest)
        queue_.edit(oldest->second, [&](Run &run) {
            bytes -= run.arrayBytes();
            run = run.outline();
        });
}

} // namespace blindspot
