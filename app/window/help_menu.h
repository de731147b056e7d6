#pragma once

#include <QMenu>

class QMenuBar;

namespace blindspot {

/// The list of keys, the first hint, and the version.
class HelpMenu : public QMenu {
    Q_OBJECT

public:
    /// The keys are those of the bar's menus, as they are when they are asked for.
    HelpMenu(const QMenuBar &bar, QWidget *window);

Q_SIGNALS:
    void hintWanted();
};

} // namespace blindspot
