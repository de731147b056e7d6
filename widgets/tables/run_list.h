#pragma once

#include "widgets/tables/run_model.h"

#include <QListView>

namespace blindspot {

/// Every run, with its progress. The current row is the one that is shown, and ticked rows are laid over it in plots.
class RunList : public QListView {
    Q_OBJECT

public:
    explicit RunList(RunModel &runs);

    /// Follows the queue too.
    void showRuns(RunId shown, const std::set<RunId> &overlaid);

Q_SIGNALS:
    void runChosen(blindspot::RunId id);

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    RunModel &runs_;
    bool isUpdating_ = false;
};

} // namespace blindspot
