#pragma once

#include "jobs/run.h"
#include "widgets/common/background.h"
#include "widgets/views/heat.h"

#include <list>

namespace blindspot {

/// Full-size pictures of runs' results, made in the background when they are first asked for. The last few are kept.
class ResultPictures : public QObject {
    Q_OBJECT

public:
    enum class Kind : uint8_t { Attacked, Amplified, Heat, SignedHeat };

    struct Made {
        Array<uint8_t> pixels;
        Heat heat;
    };

    /// Empty if the run has no result, or until ready(). `gain` is for Kind::Amplified.
    Made get(const Run &run, Kind kind, int gain = 0);
    bool isBusy() const { return background_.isBusy(); }

Q_SIGNALS:
    void ready();

private:
    struct Entry {
        Array<float> values;
        Kind kind = Kind::Attacked;
        int gain = 0;
        Made made;
    };

    std::list<Entry> entries_; ///< The most recently used comes first.
    Background background_;
};

} // namespace blindspot
