#pragma once

#include "core/corruptions.h"
#include "widgets/common/background.h"

namespace blindspot {

/// A frame under the corruption that is set up, made off the GUI thread.
class CorruptionPreview : public QObject {
    Q_OBJECT

public:
    /// Shaped as Frame::pixels. Empty until ready() has come for these arguments.
    Array<uint8_t> pixels(const Frame &frame, CorruptionLevel level, CorruptionSeed seed);

    bool isBusy() const { return background_.isBusy(); }

Q_SIGNALS:
    void ready();

private:
    std::tuple<const uint8_t *, CorruptionLevel, int64_t, int> key_;
    Array<uint8_t> clean_; ///< Held, so that no other frame gets its address.
    Array<uint8_t> corrupted_;
    Background background_;
};

} // namespace blindspot
