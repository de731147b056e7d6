#pragma once

#include "jobs/run/run.h"

namespace blindspot {

/// A figure with its 95% interval. The ends are not numbers where there is none.
struct Estimate {
    double value = NAN;
    double low = NAN;
    double high = NAN;

    bool hasInterval() const { return !std::isnan(low); }
};

/// The percentile bootstrap of one point of a data set's run. Whole scenes are drawn where the frames have scenes,
/// since the frames of one are much alike. Each draw is scored as a data set, so mIoU and mAP are never means of
/// frames.
class Bootstrap {
public:
    /// Of the run's own model, or of that one of its transfers. The run must have its figures by class.
    Bootstrap(const Run &run, size_t point, std::optional<size_t> transfer = {});

    /// The clean figure, and the attacked one. `head` is as Prediction::ofHead() takes it.
    std::pair<Estimate, Estimate> estimates(const char *figure, const std::string &head) const;

    /// "150 scenes" or "20 frames".
    std::string unitsText() const;

private:
    Estimate estimate(Tally CurvePoint::*stage, const char *figure, const std::string &head) const;

    CurvePoint whole_;
    std::vector<CurvePoint> units_;
    std::map<int, size_t> unitByFrame_;
    size_t unitCount_ = 0; ///< Before very many were joined into blocks.
    bool isOfScenes_;
};

} // namespace blindspot
