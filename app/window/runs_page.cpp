#include "window/runs_page.h"

#include "widgets/common/actions.h"
#include "widgets/tables/run_table.h"

#include <QAction>
#include <QLineEdit>
#include <QToolButton>
#include <QVBoxLayout>

namespace blindspot {

RunsPage::RunsPage(RunModel &runs, RunEdits &edits) {
    auto *table = new RunTable(runs);
    QLineEdit *filter = filterField("runFilter", tr("Filter the runs"), tr("Filter, as in: 8/255 front"));
    auto *commands = new QHBoxLayout;
    commands->addWidget(filter, 1);
    const auto add = [&](const char *name, const QString &text, const QKeySequence &keys,
                         const std::function<void()> &act) {
        auto *action = new QAction(text, this);
        action->setObjectName(name);
        action->setData(keys);
        action->setToolTip(text + " (" + keys.toString(QKeySequence::NativeText) + ")");
        connect(action, &QAction::triggered, this, act);
        table->addAction(action);
        QToolButton *button = buttonFor(*action, text);
        button->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
        commands->addWidget(button);
        return action;
    };
    QAction *show =
        add("showRun", tr("Show"), Qt::Key_Return, [this, table] { Q_EMIT showWanted(table->selectedRuns().at(0)); });
    QAction *beside = add("compareRuns", tr("Compare the two"), Qt::CTRL | Qt::Key_Return, [this, table] {
        Q_EMIT sideBySideWanted(table->selectedRuns().at(0), table->selectedRuns().at(1));
    });
    QAction *rename = add("renameRun", tr("Rename"), Qt::Key_F2, [table] { table->renameCurrent(); });
    QAction *remove =
        add("deleteRuns", tr("Delete"), Qt::Key_Delete, [&edits, table] { edits.remove(table->selectedRuns()); });
    QAction *undo = add("undoRuns", tr("Undo"), Qt::CTRL | Qt::Key_Z, [&edits] { edits.history().undo(); });
    QAction *redo = add("redoRuns", tr("Redo"), Qt::CTRL | Qt::SHIFT | Qt::Key_Z, [&edits] { edits.history().redo(); });

    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 4);
    layout->addLayout(commands);
    layout->addWidget(table, 1);
    table->setContextMenuPolicy(Qt::ActionsContextMenu);
    setFocusProxy(table);

    const auto updateActions = [=, &edits] {
        const size_t count = table->selectedRuns().size();
        show->setEnabled(count == 1);
        beside->setEnabled(count == 2);
        rename->setEnabled(count == 1);
        remove->setEnabled(count > 0);
        undo->setEnabled(edits.history().canUndo());
        redo->setEnabled(edits.history().canRedo());
    };
    connect(table, &RunTable::selectionMade, this, updateActions);
    connect(&runs, &RunModel::modelReset, this, updateActions, Qt::QueuedConnection);
    connect(&edits.history(), &QUndoStack::indexChanged, this, updateActions);
    connect(filter, &QLineEdit::textChanged, table, &RunTable::setFilter);
    connect(table, &QTreeView::doubleClicked, show, &QAction::trigger);
    updateActions();
}

} // namespace blindspot
