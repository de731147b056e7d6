#pragma once

#include <QAction>
#include <QMenu>

#include <functional>

class QLineEdit;
class QToolButton;

namespace blindspot {

/// `name` is the action's object name. The tooltip gives the first of the keys.
QAction *addCommand(QMenu &menu, const char *name, const QString &text, const QList<QKeySequence> &keys,
                    const std::function<void()> &act);
QAction *addSwitch(QMenu &menu, const char *name, const QString &text, const QList<QKeySequence> &keys,
                   const std::function<void(bool)> &act);

/// Adds a sentence to the action's tooltip.
void explain(QAction &action, const QString &help);
/// Gives a control its object name, the name that screen readers say, and its tooltip.
void describe(QWidget &control, const char *name, const QString &spokenName, const QString &help = {});

/// For the words that a table is filtered by.
QLineEdit *filterField(const char *name, const QString &spokenName, const QString &placeholder);

/// Scrolls whatever holds the widget.
void bringIntoSight(QWidget *widget);

/// A button that does what the action does, and is enabled when that is.
QToolButton *buttonFor(QAction &action, const QString &shortText);

} // namespace blindspot
