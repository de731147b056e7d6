#include "widgets/views/corruption_preview.h"

namespace blindspot {

Array<uint8_t> CorruptionPreview::pixels(const Frame &frame, CorruptionLevel level, CorruptionSeed seed) {
    const std::tuple key(frame.pixels.data(), level, seed.seed, seed.frame);
    if (key == key_)
        return corrupted_;
    if (isBusy()) // By the time that it is free, what is wanted may be something else.
        return {};
    const auto corruptAll = [frame, level, seed] {
        std::vector<uint8_t> all;
        all.reserve(frame.pixels.elements().size());
        for (size_t view = 0; view < frame.cameras.size(); ++view) {
            const Array<uint8_t> own = corruptedView(frame, view, level, seed);
            all.insert(all.end(), own.elements().begin(), own.elements().end());
        }
        return Array<uint8_t>(frame.pixels.shape(), std::move(all));
    };
    background_.run(corruptAll, [this, key, clean = frame.pixels](const Array<uint8_t> &made) {
        std::tie(key_, clean_, corrupted_) = std::tie(key, clean, made);
        Q_EMIT ready();
    });
    return {};
}

} // namespace blindspot
