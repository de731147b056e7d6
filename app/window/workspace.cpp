#include "window/workspace.h"

#include "widgets/common/labels.h"

#include <malloc.h>

namespace blindspot {
namespace {

/// Left alone, glibc raises these limits as pictures are freed, and each thread's heap then keeps a closed project's
/// memory.
void giveLargeBlocksBackWhenFreed() {
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

void tellOf(RunId id, const Run &run, const Event &event, Messages &messages) {
    if (const auto *note = std::get_if<Note>(&event); note != nullptr && note->code == Note::Restarted) {
        Q_EMIT messages.notice(Messages::tr("Run %1: %2").arg(id).arg(toQt(note->message)));
    } else if (const auto *given = std::get_if<Warning>(&event)) {
        // What comes before the plan is said of the model, as when it was opened.
        Q_EMIT run.plan ? messages.runWarning(id, toQt(given->message)) : messages.warning(toQt(given->message));
    }
}

} // namespace

Workspace::Workspace(const std::filesystem::path &recoveryFolder) : project(queue, recoveryFolder) {
    giveLargeBlocksBackWhenFreed();
    QObject::connect(&project, &ProjectDocument::problem, &messages, &Messages::problem);
    QObject::connect(&background, &Background::failed, &messages, &Messages::problem);
    QObject::connect(&queue, &JobQueue::runAdvanced, &messages,
                     [this](RunId id, const Event &event) { tellOf(id, queue.find(id)->run, event, messages); });
}

} // namespace blindspot
