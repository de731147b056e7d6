#include "attack/tasks/frame_split.h"

#include "engine/seed.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

namespace blindspot {

FrameSplit::FrameSplit(const task::Universal &task, int64_t seed) : seed_(seed) {
    const DataSet &set = task.frames;
    for (int place = 0; place < set.count; ++place) {
        const bool isHeldOut = set.isInClassOrder ? int64_t{place + 1} * task.heldOut / set.count > std::ssize(heldOut)
                                                  : place >= set.count - task.heldOut;
        (isHeldOut ? heldOut : training_).push_back(set.frameAt(place));
    }
    if (!task.holdsFramesOut())
        training_ = heldOut;
}

int FrameSplit::trainingFrame(int64_t place) const {
    const int64_t count = std::ssize(training_);
    const uint64_t seed = deriveSeed(static_cast<uint64_t>(seed_), static_cast<uint64_t>(place / count));
    const at::Tensor order = at::randperm(count, at::detail::createCPUGenerator(seed));
    return training_[static_cast<size_t>(order[place % count].item<int64_t>())];
}

} // namespace blindspot
