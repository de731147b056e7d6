#include "window/help_menu.h"

#include "widgets/common/actions.h"
#include "widgets/tables/text_table.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QLineEdit>
#include <QMenuBar>
#include <QMessageBox>
#include <QVBoxLayout>

namespace blindspot {
namespace {

void addKey(QList<TextTable::Row> &rows, const QString &where, const QString &what, const QString &keys) {
    rows += {QString::number(rows.size()), {{where}, {keys}, {what}}};
}

void addMenuKeys(QList<TextTable::Row> &rows, const QString &where, const QMenu &menu) {
    for (const QAction *action : menu.actions()) {
        if (action->menu() != nullptr)
            addMenuKeys(rows, where, *action->menu());
        else if (!action->shortcut().isEmpty() && action->isVisible())
            addKey(rows, where, action->text().remove('&'), action->shortcut().toString(QKeySequence::NativeText));
    }
}

QList<TextTable::Row> keysOf(const QMenuBar &bar) {
    QList<TextTable::Row> rows;
    for (const QAction *menu : bar.actions())
        addMenuKeys(rows, menu->text().remove('&'), *menu->menu());
    constexpr auto Others = std::to_array<std::array<const char *, 3>>({
        {QT_TR_NOOP("A camera"), QT_TR_NOOP("Pan, or move the picked shape"), QT_TR_NOOP("Arrows, Shift-drag")},
        {QT_TR_NOOP("A camera"), QT_TR_NOOP("Select the whole view"), QT_TR_NOOP("Space")},
        {QT_TR_NOOP("A camera"), QT_TR_NOOP("Choose an object"), QT_TR_NOOP("Click")},
        {QT_TR_NOOP("A prediction"), QT_TR_NOOP("Zoom"), QT_TR_NOOP("+ and -, scroll")},
        {QT_TR_NOOP("A prediction"), QT_TR_NOOP("Pan"), QT_TR_NOOP("Arrows, Shift-drag")},
        {QT_TR_NOOP("A prediction"), QT_TR_NOOP("Turn voxels in 3D"), QT_TR_NOOP("Arrows, drag")},
        {QT_TR_NOOP("A prediction"), QT_TR_NOOP("Fit"), QT_TR_NOOP("Home, double-click")},
        {QT_TR_NOOP("Frames"), QT_TR_NOOP("Open the frame, and rebuild its attack"), QT_TR_NOOP("Enter, click")},
        {QT_TR_NOOP("All runs"), QT_TR_NOOP("Show the run"), QT_TR_NOOP("Enter, double-click")},
        {QT_TR_NOOP("All runs"), QT_TR_NOOP("Compare the two that are selected"), QT_TR_NOOP("Ctrl+Enter")},
        {QT_TR_NOOP("All runs"), QT_TR_NOOP("Rename, delete, undo"), QT_TR_NOOP("F2, Del, Ctrl+Z")},
        {QT_TR_NOOP("A table"), QT_TR_NOOP("Sort by the next column, or the other way"),
         QT_TR_NOOP("Ctrl+Right, Ctrl+Down")},
    });
    for (const auto &[where, what, keys] : Others)
        addKey(rows, QObject::tr(where), QObject::tr(what), QObject::tr(keys));
    return rows;
}

void showKeys(const QMenuBar &bar, QWidget *window) {
    auto *dialog = new QDialog(window);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(HelpMenu::tr("Keys"));
    dialog->resize(640, 560);
    auto *table = new TextTable;
    describe(*table, "keyTable", HelpMenu::tr("Keys"));
    QLineEdit *filter = filterField("keyFilter", HelpMenu::tr("Filter the keys"), HelpMenu::tr("Filter"));
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    auto *layout = new QVBoxLayout(dialog);
    for (QWidget *part : std::initializer_list<QWidget *>{filter, table, buttons})
        layout->addWidget(part);
    QObject::connect(filter, &QLineEdit::textChanged, table, &TextTable::setFilter);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    table->setRows({HelpMenu::tr("Where"), HelpMenu::tr("Keys"), HelpMenu::tr("Does")}, keysOf(bar));
    dialog->open();
}

} // namespace

HelpMenu::HelpMenu(const QMenuBar &bar, QWidget *window) : QMenu(tr("&Help"), window) {
    addCommand(*this, "showKeys", tr("&Keys"), {QKeySequence::HelpContents}, [&bar, window] { showKeys(bar, window); });
    addCommand(*this, "showHint", tr("&Where to start"), {}, [this] { Q_EMIT hintWanted(); });
    addCommand(*this, "about", tr("&About Blindspot"), {}, [window] {
        auto *box = new QMessageBox(QMessageBox::NoIcon, tr("About Blindspot"),
                                    tr("Blindspot %1 finds out how robust a multi-camera perception model is.\n\n"
                                       "'blindspot --help' lists what it does from a terminal.")
                                        .arg(BLINDSPOT_VERSION),
                                    QMessageBox::Close, window);
        box->setAttribute(Qt::WA_DeleteOnClose);
        box->open();
    });
}

} // namespace blindspot
