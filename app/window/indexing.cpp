#include "window/indexing.h"

#include "core/errors.h"

namespace blindspot {

IndexProgress Indexing::watch() {
    // However the work ends, it lets go of the last copy.
    const std::shared_ptr<int> reported(new int(-1), [this, round = round_.load()](const int *last) {
        if (*last >= 0)
            report(round, {});
        delete last;
    });
    return [this, round = round_.load(), reported](double share) {
        if (round != round_)
            throw Cancelled();
        if (const int percent = static_cast<int>(share * 100); std::exchange(*reported, percent) != percent)
            report(round, percent);
    };
}

void Indexing::cancel() {
    ++round_;
    if (std::exchange(percent_, {}))
        Q_EMIT changed();
}

void Indexing::report(int round, std::optional<int> percent) {
    const auto show = [this, round, percent] {
        if (round == round_) {
            percent_ = percent;
            Q_EMIT changed();
        }
    };
    QMetaObject::invokeMethod(this, show, Qt::QueuedConnection);
}

} // namespace blindspot
