#include "widgets/selection/drawn_selection.h"

namespace blindspot {

DrawnSelection::DrawnSelection(const SelectionDocument &next) : next_(next) {
    connect(&next, &SelectionDocument::changed, this, [this] {
        choice_ = Choice::Next;
        compare();
    });
}

/// Views that are wholly in or out share a mask.
void DrawnSelection::makeMasks(const Frame &frame) {
    std::map<std::tuple<std::string, int64_t, int64_t, bool>, size_t> firstOfKind;
    for (const std::string &camera : frame.cameras) {
        const bool isWhole = selection_.hasWholeView(camera);
        const Extent size = frame.sizeOf(camera);
        const auto [first, isNew] = firstOfKind.try_emplace(
            {!isWhole && selection_.touches(camera) ? camera : "", size.height, size.width, isWhole}, masks_.size());
        masks_.push_back(isNew ? selectionMask(selection_, frame, camera) : masks_[first->second]);
        const std::span<const uint8_t> mask = masks_.back().elements();
        shares_.push_back(isNew ? static_cast<double>(std::ranges::count(mask, 1)) / static_cast<double>(mask.size())
                                : shares_[first->second]);
    }
}

void DrawnSelection::setRun(int id, const Job *job) {
    // A search narrows its run's selection when it ends.
    const bool hasSameMasks =
        job != nullptr && job->frame.pixels.data() == pixels_.data() && job->spec.selection == selection_;
    if (std::exchange(run_, id) == id && (job == nullptr || hasSameMasks))
        return;
    aim_.reset();
    if (!hasSameMasks) {
        selection_ = job != nullptr ? job->spec.selection : Selection();
        pixels_ = job != nullptr ? job->frame.pixels : Array<uint8_t>();
        masks_.clear();
        shares_.clear();
        if (job != nullptr)
            makeMasks(job->frame);
    }
    if (job != nullptr) {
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
