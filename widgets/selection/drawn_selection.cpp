#include "widgets/selection/drawn_selection.h"

namespace blindspot {

DrawnSelection::DrawnSelection(const SelectionDocument &next) : next_(next) {
    connect(&next, &SelectionDocument::changed, this, [this] {
        choice_ = Choice::Next;
        compare();
    });
}

void DrawnSelection::setRun(int id, const Job *job) {
    if (std::exchange(run_, id) == id && (job == nullptr || !job->spec.search || job->spec.selection == selection_))
        return;
    selection_ = job != nullptr && job->spec.search ? job->spec.selection : Selection();
    masks_.clear();
    shares_.clear();
    aim_.reset();
    if (job != nullptr) {
        for (const std::string &camera : job->frame.cameras) {
            const std::span<const uint8_t> mask =
                masks_.emplace_back(selectionMask(job->spec.selection, job->frame, camera)).elements();
            shares_.push_back(static_cast<double>(std::ranges::count(mask, 1)) / static_cast<double>(mask.size()));
        }
        aim_ = job->spec.aim;
        choice_ = choice_ == Choice::NextUntilItRuns ? Choice::Run : choice_;
    }
    compare();
}

void DrawnSelection::awaitRun() { choice_ = choice_ == Choice::Next ? Choice::NextUntilItRuns : choice_; }

void DrawnSelection::choose(Choice choice) {
    if (std::exchange(choice_, choice) != choice)
        Q_EMIT changed();
}

void DrawnSelection::compare() {
    // While other inputs are being opened, the run may be of another rig for a moment.
    const bool isOfRig =
        !masks_.empty() && masks_.size() == next_.viewCount() && masks_.front().shape() == next_.mask(0).shape();
    differs_ = isOfRig && aim_ != next_.state().aim;
    for (size_t view = 0; isOfRig && view < masks_.size(); ++view)
        differs_ = differs_ || shares_[view] != next_.share(view) || masks_[view] != next_.mask(view);
    Q_EMIT changed();
}

} // namespace blindspot
