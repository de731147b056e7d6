#include "widgets/common/actions.h"

#include "widgets/common/labels.h"

#include <QLineEdit>
#include <QScrollArea>
#include <QToolButton>

namespace blindspot {

QAction *addCommand(QMenu &menu, const char *name, const QString &text, const QList<QKeySequence> &keys,
                    const std::function<void()> &act) {
    QAction *action = menu.addAction(text);
    action->setObjectName(name);
    action->setShortcuts(keys);
    explain(*action, {});
    if (act)
        QObject::connect(action, &QAction::triggered, &menu, act);
    return action;
}

QAction *addSwitch(QMenu &menu, const char *name, const QString &text, const QList<QKeySequence> &keys,
                   const std::function<void(bool)> &act) {
    QAction *action = addCommand(menu, name, text, keys, {});
    action->setCheckable(true);
    QObject::connect(action, &QAction::triggered, &menu, act);
    return action;
}

void explain(QAction &action, const QString &help) {
    QString title = action.text().remove('&').remove(u'…');
    if (!action.shortcut().isEmpty())
        title += " (" + action.shortcut().toString(QKeySequence::NativeText) + ")";
    action.setToolTip(help.isEmpty() ? title : plainToolTip(title + ". " + help));
}

void describe(QWidget &control, const char *name, const QString &spokenName, const QString &help) {
    control.setObjectName(name);
    control.setAccessibleName(spokenName);
    control.setAccessibleDescription(help);
    control.setToolTip(help.isEmpty() ? spokenName : plainToolTip(help));
}

QLineEdit *filterField(const char *name, const QString &spokenName, const QString &placeholder) {
    auto *field = new QLineEdit;
    describe(*field, name, spokenName);
    field->setPlaceholderText(placeholder);
    return field;
}

void bringIntoSight(QWidget *widget) {
    for (QWidget *above = widget; above != nullptr; above = above->parentWidget()) {
        if (auto *scroller = qobject_cast<QScrollArea *>(above))
            scroller->ensureWidgetVisible(widget, 0, 4);
    }
}

QToolButton *buttonFor(QAction &action, const QString &shortText) {
    action.setIconText(shortText);
    auto *button = new QToolButton;
    button->setDefaultAction(&action);
    button->setObjectName(action.objectName());
    button->setToolButtonStyle(action.icon().isNull() ? Qt::ToolButtonTextOnly : Qt::ToolButtonTextBesideIcon);
    button->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    return button;
}

} // namespace blindspot
