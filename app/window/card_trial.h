#pragma once

#include "jobs/options/inputs.h"
#include "jobs/workers/worker_pool.h"
#include "widgets/card/card_dialog.h"
#include "widgets/common/background.h"

#include <QTimer>

namespace blindspot {

/// Runs the model with the card that a dialog has, for its preview. It has a worker of its own on the CPU, so that the
/// window's keeps its model and its runs, and it lasts as long as the dialog.
class CardTrial : public QObject {
public:
    CardTrial(CardDialog *dialog, InputPaths paths);

private:
    void next();
    void start(Job job);
    void receive(const Event &event);

    OutputPreview &preview_;
    InputPaths paths_;
    std::optional<Card> wanted_;
    std::optional<Card> tried_;
    std::optional<Card> listed_; ///< Without its heads, which do not change what the model returns.
    bool isBusy_ = false;
    Run run_;
    QTimer settling_; ///< Runs while the user may still be typing.
    WorkerPool workers_;
    Background reader_;
};

} // namespace blindspot
