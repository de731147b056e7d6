#include "project/run_recorder.h"

#include "project/output_file.h"
#include "project/project_lock.h"

#include <utility>

namespace blindspot {

RunRecorder::RunRecorder(std::filesystem::path path, Run run) : path_(std::move(path)), unstored_(std::move(run)) {
    requireWritablePlace(path_);
    if (std::filesystem::exists(path_))
        project_ = std::make_shared<Project>(path_, Project::Mode::Write);
    else
        requireLocks(path_); // Before the model is loaded.
}

void RunRecorder::record(const std::vector<Event> &events) {
    if (id_ != 0) {
        waiting_.insert(waiting_.end(), events.begin(), events.end());
        if (std::ranges::any_of(events, isWorthATransaction))
            project_->addEvents(id_, std::exchange(waiting_, {}));
        return;
    }
    for (const Event &event : events)
        unstored_.apply(event);
    if (!unstored_.plan)
        return;
    if (!project_)
        project_ = std::make_shared<Project>(path_, Project::Mode::Write);
    id_ = project_->putRun(unstored_);
}

} // namespace blindspot
