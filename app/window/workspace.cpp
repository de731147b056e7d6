#include "window/workspace.h"

#include "core/errors.h"
#include "core/text.h"
#include "jobs/worker_job.h"
#include "project/exports.h"
#include "project/project.h"

namespace blindspot {

Workspace::Workspace() {
    background_.setMaxThreadCount(1); // So that results arrive in the order in which they were asked for.
    redraw_.setSingleShot(true);
    redraw_.setInterval(40);
    connect(&redraw_, &QTimer::timeout, this, &Workspace::runChanged);
}

Workspace::~Workspace() { background_.waitForDone(); }

/// `then` gets what `work` returns, on the GUI thread. What `work` throws becomes a problem().
template <class Work, class Then> void Workspace::inBackground(const Work &work, const Then &then) {
    background_.start([this, work, then] {
        try {
            QMetaObject::invokeMethod(this, [then, result = work()] { then(result); });
        } catch (const std::exception &error) {
            QMetaObject::invokeMethod(this,
                                      [this, message = QString::fromUtf8(error.what())] { Q_EMIT problem(message); });
        }
    });
}

void Workspace::openInputs(const InputPaths &paths) {
    inBackground([paths] { return loadInputs(paths); },
                 [this](const Inputs &inputs) {
                     Job job = inputs.job;
                     job.spec.selection = {}; // Nothing is differentiated, so this needs the least memory.
                     job.spec.device = provenDevice_;
                     const bool isFirst = !hasInputs();
                     if (isFirst)
                         replaceInputs(inputs, Run{job});
                     start(std::move(job));
                     if (!isFirst)
                         opening_ = inputs;
                 });
}

void Workspace::openProject(const std::string &path) {
    inBackground(
        [path] {
            const Project project(path, Project::Mode::Read);
            const std::vector<Project::RunId> runs = project.runs();
            if (runs.empty())
                throw BadInput("The project " + inQuotes(path) + " has no runs.");
            return project.loadRun(runs.back());
        },
        [this](const Run &run) {
            stopWorker();
            replaceInputs({run.job, 0}, run);
            announceWarnings();
            if (run.ended && !run.ended->message.empty())
                Q_EMIT warning(QString::fromStdString(run.ended->message));
        });
}

void Workspace::replaceInputs(Inputs inputs, Run run) {
    inputs_ = std::move(inputs);
    show(std::move(run));
    Q_EMIT inputsChanged();
    Q_EMIT runChanged();
}

void Workspace::startAttack(JobSpec spec) {
    spec.task = Task::Attack;
    inputs_.job.spec = std::move(spec);
    start(inputs_.job);
}

void Workspace::start(Job job) {
    stopWorker();
    worker_ = new WorkerJob(job, this);
    connect(worker_, &WorkerJob::eventReceived, this, &Workspace::receive);
    starting_ = Run{std::move(job)};
    Q_EMIT runChanged();
}

void Workspace::stopWorker() {
    if (worker_ != nullptr) {
        worker_->abandon();
        if (!starting_ && !run_.ended)
            run_.apply(Ended{Outcome::Cancelled});
    }
    worker_ = nullptr;
    starting_.reset();
    opening_.reset();
    isCancelling_ = false;
}

void Workspace::cancel() {
    if (!isAttacking())
        return;
    isCancelling_ = true;
    worker_->cancel();
    Q_EMIT runChanged();
}

bool Workspace::isAttacking() const { return worker_ != nullptr && newestRun().job.spec.task == Task::Attack; }

qint64 Workspace::workerProcessId() const { return worker_ != nullptr ? worker_->processId() : 0; }

void Workspace::receive(const Event &event) {
    (starting_ ? *starting_ : run_).apply(event);
    if (starting_ && starting_->plan) {
        Run started = std::move(*starting_);
        starting_.reset();
        provenDevice_ = started.job.spec.device;
        if (auto opened = std::exchange(opening_, {}))
            replaceInputs(std::move(*opened), std::move(started));
        else
            show(std::move(started));
    }
    if (!starting_ && (std::holds_alternative<Planned>(event) || std::holds_alternative<Warning>(event)))
        announceWarnings();
    if (std::holds_alternative<Result>(event))
        makeAttackedPixels();
    if (const auto *ended = std::get_if<Ended>(&event)) {
        if (run_.job.spec.task == Task::Predict && !run_.ended)
            run_.apply(event); // It was waiting for this job to fill it in.
        stopWorker();
        if (!ended->message.empty())
            Q_EMIT problem(QString::fromStdString(ended->message));
    }
    if (!redraw_.isActive())
        redraw_.start();
}

void Workspace::announceWarnings() {
    for (const Warning &given : run_.warnings)
        Q_EMIT warning(QString::fromStdString(given.message));
}

void Workspace::show(Run run) {
    run_ = std::move(run);
    attackedPixels_ = {};
    makeAttackedPixels();
}

void Workspace::makeAttackedPixels() {
    if (!run_.result)
        return;
    const Array<float> delta = run_.result->values;
    inBackground([job = run_.job, delta] { return blindspot::attackedPixels(job.frame, delta, job.spec.attack.eps); },
                 [this, delta](const Array<uint8_t> &pixels) {
                     if (run_.result && run_.result->values.data() == delta.data()) {
                         attackedPixels_ = pixels;
                         Q_EMIT runChanged();
                     }
                 });
}

void Workspace::addRunToProject(const std::string &path) {
    inBackground([path, run = run_] { return Project(path, Project::Mode::Write).addRun(run.job, run.events()); },
                 [this, path](Project::RunId) {
                     Q_EMIT notice(tr("Added the run to '%1'.").arg(QString::fromStdString(path)));
                 });
}

void Workspace::exportImages(const std::string &folder) {
    if (!run_.result)
        return;
    inBackground(
        [folder, job = run_.job, result = *run_.result, warnings = exportWarnings(run_)] {
            blindspot::exportImages(job, result, folder);
            QString message =
                tr("Wrote the attacked images and delta.npy to '%1'.").arg(QString::fromStdString(folder));
            for (const Warning &caution : warnings)
                message += ' ' + QString::fromStdString(caution.message);
            return message;
        },
        [this](const QString &message) { Q_EMIT notice(message); });
}

} // namespace blindspot
