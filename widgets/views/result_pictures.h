#pragma once

#include "jobs/replay/moment.h"
#include "widgets/common/background.h"
#include "widgets/views/heat.h"

#include <list>

namespace blindspot {

/// Full-size pictures of results and rebuilt steps, made in the background when they are first asked for. The last few
/// are kept.
class ResultPictures : public QObject {
    Q_OBJECT

public:
    enum class Kind : uint8_t { Attacked, Amplified, GradientHeat, PerturbationHeat };

    struct Made {
        Array<uint8_t> pixels;
        Heat heat;
    };

    /// Empty if the moment has only heatmaps, or until ready(). `variant` is the gain, or 1 for a heatmap with signs.
    Made get(const Moment &moment, Kind kind, int variant = 0);
    bool isBusy() const { return background_.isBusy(); }

Q_SIGNALS:
    void ready();

private:
    struct Entry {
        Array<float> values;
        Kind kind = Kind::Attacked;
        int variant = 0;
        Made made;
    };

    std::list<Entry> entries_; ///< The most recently used comes first.
    Background background_;
};

} // namespace blindspot
