#include "widgets/panels/offered_losses.h"

namespace blindspot {

bool isLossOffered(LossKind kind, JobSpec spec) {
    spec.loss.kind = kind;
    const OutputCard &head = spec.leadHead();
    if (spec.loss.isOfBoxes())
        return head.isDetector();
    if (head.isMasks())
        return kind != LossKind::Dlr && kind != LossKind::Feature && kind != LossKind::Spherical;
    return head.hasClasses() && !head.isBoxes3d();
}

} // namespace blindspot
