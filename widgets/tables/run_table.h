#pragma once

#include "widgets/tables/run_model.h"

#include <QTreeView>

namespace blindspot {

class RowFilter;

/// Every run with its settings and figures. Several can be selected, and a name is edited in place.
class RunTable : public QTreeView {
    Q_OBJECT

public:
    explicit RunTable(RunModel &runs);

    void setFilter(const QString &words);
    /// From the top down.
    std::vector<RunId> selectedRuns() const;
    QModelIndex indexOf(RunId id, int column) const;
    void renameCurrent();

Q_SIGNALS:
    void selectionMade();

protected:
    bool event(QEvent *event) override;
    void keyPressEvent(QKeyEvent *event) override;
    void showEvent(QShowEvent *event) override;
    void paintEvent(QPaintEvent *event) override;

private:
    RunModel &runs_;
    RowFilter *filter_;
};

} // namespace blindspot
