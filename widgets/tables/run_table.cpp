#include "widgets/tables/run_table.h"

#include "widgets/common/labels.h"
#include "widgets/tables/text_table.h"

#include <QAction>
#include <QHeaderView>
#include <QKeyEvent>

namespace blindspot {

RunTable::RunTable(RunModel &runs) : runs_(runs), filter_(new RowFilter(this)) {
    setObjectName("runTable");
    setAccessibleName(tr("All runs"));
    filter_->setSourceModel(&runs);
    QTreeView::setModel(filter_);
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setAllColumnsShowFocus(true);
    setAlternatingRowColors(true);
    setSelectionMode(ExtendedSelection);
    setEditTriggers(SelectedClicked);
    setFrameShape(QFrame::NoFrame);
    setSortingEnabled(true);
    sortByColumn(-1, Qt::AscendingOrder);
    header()->setSortIndicatorClearable(true);
    header()->setResizeContentsPrecision(0); // The rows in sight.
    header()->moveSection(RunModel::State, runs.columnCount() - 1);
    hideColumn(RunModel::Entry);
    connect(selectionModel(), &QItemSelectionModel::selectionChanged, this, &RunTable::selectionMade);
    connect(&runs, &RunModel::titlesChanged, this, [this] {
        if (isVisible())
            resizeColumnToContents(RunModel::Name);
    });
}

void RunTable::setFilter(const QString &words) { filter_->setWords(words); }

std::vector<RunId> RunTable::selectedRuns() const {
    std::map<int, RunId> byRow;
    for (const QItemSelectionRange &range : selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row)
            byRow[row] = filter_->index(row, 0).data(RunModel::IdRole).toInt();
    }
    std::vector<RunId> ids;
    ids.reserve(byRow.size());
    for (const auto &[row, id] : byRow)
        ids.push_back(id);
    return ids;
}

QModelIndex RunTable::indexOf(RunId id, int column) const { return filter_->mapFromSource(runs_.indexOf(id, column)); }

void RunTable::renameCurrent() { edit(currentIndex().siblingAtColumn(RunModel::Name)); }

namespace {

/// The table's commands have their keys as data, since those mean something else in the rest of the window.
QAction *commandFor(const QWidget &table, const QKeyEvent &event) {
    const QList<QAction *> commands = table.actions();
    const auto found = std::ranges::find(commands, QVariant(QKeySequence(event.keyCombination())), &QAction::data);
    return found != commands.end() ? *found : nullptr;
}

} // namespace

bool RunTable::event(QEvent *event) {
    if (const auto *key = event->type() == QEvent::ShortcutOverride ? static_cast<QKeyEvent *>(event) : nullptr;
        key != nullptr && (commandFor(*this, *key) != nullptr || key->matches(QKeySequence::SelectAll))) {
        event->accept();
        return true;
    }
    return QTreeView::event(event);
}

void RunTable::keyPressEvent(QKeyEvent *event) {
    if (QAction *command = commandFor(*this, *event); command != nullptr && state() != EditingState)
        command->trigger();
    else if (!sortByKey(*this, *event))
        QTreeView::keyPressEvent(event);
}

void RunTable::showEvent(QShowEvent *event) {
    QTreeView::showEvent(event);
    header()->resizeSections(QHeaderView::ResizeToContents);
}

void RunTable::paintEvent(QPaintEvent *event) {
    QTreeView::paintEvent(event);
    if (filter_->rowCount() == 0)
        drawEmptyState(*viewport(), runs_.rowCount() == 0 ? tr("No runs yet.") : tr("No run matches the filter."));
}

} // namespace blindspot
