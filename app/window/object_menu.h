#pragma once

#include "widgets/views/place_links.h"
#include "window/object_launcher.h"

#include <QMenu>

class QActionGroup;

namespace blindspot {

class SelectionPanel;

/// What can be asked about the chosen object, and the searches.
class ObjectMenu : public QMenu {
    Q_OBJECT

public:
    /// `strongest` gives the share of pixels that count as an object's strongest.
    ObjectMenu(OpenInputs &open, RunViewer &viewer, ObjectLauncher &launcher, PlaceLinks &links, CameraGrid &grid,
               const SelectionPanel &strongest, QWidget *window);

    /// For when another object has been chosen.
    void updateActions();

    QAction *depends = nullptr;
    QAction *why = nullptr;
    QAction *zoom = nullptr;
    QMenu *attacks = nullptr;
    QActionGroup *pixels = nullptr; ///< In the order of ObjectLauncher::Pixels.

Q_SIGNALS:
    /// By so many rows of the table.
    void stepWanted(int rows);

private:
    void addGoals(const QString &title, const char *name, std::optional<Search::Axis> search);
    void attack(Goal goal, std::optional<int> target, std::optional<Search::Axis> search);
    void listClasses(QMenu &menu, std::optional<Search::Axis> search);

    OpenInputs &open_;
    ObjectLauncher &launcher_;
    PlaceLinks &links_;
    const SelectionPanel &strongest_;
    std::vector<std::pair<QAction *, Goal>> goals_;
    QAction *ladder_ = nullptr;
    QList<QAction *> ofModel_;
};

} // namespace blindspot
