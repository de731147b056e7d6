#include "window/card_trial.h"

namespace blindspot {

CardTrial::CardTrial(CardDialog *dialog, InputPaths paths)
    : QObject(dialog), preview_(dialog->outputs()), paths_(std::move(paths)) {
    settling_.setSingleShot(true);
    settling_.setInterval(300);
    settling_.callOnTimeout(this, &CardTrial::next);
    connect(dialog, &CardDialog::trialWanted, this, [this](const Card &card) {
        wanted_ = card;
        settling_.start();
    });
    connect(&reader_, &Background::failed, this, [this](const QString &message) {
        run_ = {};
        receive(Ended{Outcome::BadInput, message.toStdString()});
    });
}

void CardTrial::next() {
    if (isBusy_ || !wanted_ || wanted_ == tried_)
        return;
    isBusy_ = true;
    tried_ = wanted_;
    preview_.showTrial({});
    reader_.run([paths = paths_, card = wanted_] { return loadInputs(paths, {.card = card}).job; },
                [this](Job job) {
                    Card inputs = job.spec.card;
                    inputs.output = {};
                    inputs.otherHeads.clear();
                    job.spec.task =
                        std::exchange(listed_, inputs) == inputs ? Task(task::Predict{}) : task::ListOutputs{};
                    job.spec.selection = {};
                    start(std::move(job));
                });
}

void CardTrial::start(Job job) {
    run_ = {std::move(job)};
    // Queued, since its worker is free only once its last event has been handled.
    connect(&workers_.start(run_.job), &RunningJob::eventReceived, this, [this](const Event &event) {
        QMetaObject::invokeMethod(this, [this, event] { receive(event); }, Qt::QueuedConnection);
    });
}

void CardTrial::receive(const Event &event) {
    run_.apply(event);
    if (const auto *found = std::get_if<FoundOutputs>(&event))
        preview_.showOutputs(found->outputs, std::ssize(run_.job.frame.cameras));
    if (!run_.ended)
        return;
    if (run_.hasFinished() && run_.job.spec.is<task::ListOutputs>()) {
        run_.job.spec.task = task::Predict{};
        start(run_.job);
        return;
    }
    isBusy_ = false;
    preview_.showTrial(run_);
    next();
}

} // namespace blindspot
