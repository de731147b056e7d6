#pragma once

#include "attack/job_context.h"
#include "attack/view.h"

namespace blindspot {

/// Sends an attack's pixels as it goes, if its job asks for that, and so seldom that it costs little.
class Previews {
public:
    explicit Previews(const JobContext &context) : context_(context) {}

    /// `pixels` are those of the selected views.
    void offer(const Tensors &pixels, const std::vector<SelectedView> &views, const Prediction &prediction);

private:
    const JobContext &context_;
    double dueAt_ = 0;
};

} // namespace blindspot
