#include "project/run_recorder.h"

#include <utility>

namespace blindspot {

RunRecorder::RunRecorder(std::filesystem::path path, Job job) : path_(std::move(path)), job_(std::move(job)) {
    Project::checkWritable(path_);
}

void RunRecorder::record(const Event &event) {
    const auto *step = std::get_if<Step>(&event);
    waiting_.push_back(step != nullptr ? withoutSurplusPictures(*step, job_.spec) : event);
    if (project_ && !std::holds_alternative<MemorySample>(event)) {
        project_->addEvents(run_, std::exchange(waiting_, {}));
    } else if (std::holds_alternative<Planned>(event)) {
        project_.emplace(path_, Project::Mode::Write);
        run_ = project_->addRun(job_, std::exchange(waiting_, {}));
    }
}

} // namespace blindspot
