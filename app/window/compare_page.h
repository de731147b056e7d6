#pragma once

#include "widgets/views/run_side.h"
#include "window/run_viewer.h"

class QComboBox;

namespace blindspot {

class LayerBar;
class RunModel;
class TextTable;

/// Any two runs side by side, over the tables of their settings, figures and objects.
class ComparePage : public QSplitter {
    Q_OBJECT

public:
    /// `layers` says how both runs' views are drawn.
    ComparePage(JobQueue &queue, RunViewer &viewer, RunModel &runs, const LayerBar &layers);

    bool isAwaitingPictures() const { return sides_[0]->isAwaitingPictures() || sides_[1]->isAwaitingPictures(); }

protected:
    void showEvent(QShowEvent *event) override;

private:
    QWidget *makeSide(size_t side);
    void showRuns();
    void showTables(const std::array<const ListedRun *, 2> &runs);
    void choose(size_t pair);

    JobQueue &queue_;
    RunViewer &viewer_;
    RunModel &runs_;
    const LayerBar &layers_;
    std::array<QComboBox *, 2> pickers_{};
    std::array<RunSide *, 2> sides_{};
    TextTable *settings_;
    TextTable *figures_;
    TextTable *objects_;
    std::vector<std::array<std::string, 2>> pairs_; ///< By row of objects_, each run's name for it, if it has it.
    QString shown_;                                 ///< Tells whether the tables are due.
    bool areOfOneFrame_ = false;
};

} // namespace blindspot
