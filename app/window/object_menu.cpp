#include "window/object_menu.h"

#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/panels/selection_panel.h"

#include <QActionGroup>

namespace blindspot {

ObjectMenu::ObjectMenu(OpenInputs &open, RunViewer &viewer, ObjectLauncher &launcher, PlaceLinks &links,
                       CameraGrid &grid, const SelectionPanel &strongest, QWidget *window)
    : QMenu(tr("&Object"), window), open_(open), launcher_(launcher), links_(links), strongest_(strongest) {
    addCommand(*this, "nextObject", tr("&Next object"), {Qt::Key_N}, [this] { Q_EMIT stepWanted(1); });
    addCommand(*this, "previousObject", tr("&Previous object"), {Qt::SHIFT | Qt::Key_N},
               [this] { Q_EMIT stepWanted(-1); });
    zoom = addCommand(*this, "zoomToObject", tr("&Zoom the cameras to it"), {Qt::Key_Z},
                      [this, &grid] { grid.zoomOnto(links_.chosen()->place); });
    addSeparator();
    depends = addCommand(*this, "depends", tr("What does it &depend on?"), {Qt::Key_D},
                         [this] { launcher_.startGradient(links_.objects(), *links_.chosen()); });
    explain(*depends, tr("Takes the gradient of this object alone, with each camera's share."));

    attacks = addMenu(tr("&Attack it"));
    attacks->setObjectName("objectAttacks");
    addGoals(tr("With the settings' eps"), "", {});
    addGoals(tr("With the least eps"), "LeastEps", Search::Axis::Eps);
    addGoals(tr("With the fewest pixels"), "FewestPixels", Search::Axis::Pixels);
    attacks->addSection(tr("The whole frame"));
    ladder_ = addCommand(*attacks, "ladder", tr("At which eps does each object fall?"), {},
                         [this] { launcher_.startLadder(links_.objects()); });
    ofModel_ = {addCommand(*attacks, "leastEps", tr("The least eps that fools the model"), {},
                           [this] { launcher_.startSearch(Search::Axis::Eps); }),
                addCommand(*attacks, "fewestPixels", tr("The fewest pixels that fool the model"), {},
                           [this] { launcher_.startSearch(Search::Axis::Pixels); })};

    QMenu *whose = addMenu(tr("Attack these pi&xels"));
    pixels = new QActionGroup(this);
    for (const QString &text :
         {tr("The selected pixels"), tr("Its own pixels"), tr("All but its own"), tr("Its strongest pixels")})
        pixels->addAction(addSwitch(*whose, "objectPixels", text, {}, [](bool) {}));
    pixels->actions().constFirst()->setChecked(true);
    why = addCommand(*this, "why", tr("&Why did it break?"), {Qt::Key_W}, {});
    explain(*why, tr("Measures how far the attack moves each of the model's modules, beside noise of its size."));
    connect(&viewer, &RunViewer::changed, this, &ObjectMenu::updateActions);
    updateActions();
}

void ObjectMenu::addGoals(const QString &title, const char *name, std::optional<Search::Axis> search) {
    attacks->addSection(title);
    const auto add = [&](Goal goal, QAction *action, const char *verb) {
        action->setObjectName(QString(verb) + name);
        goals_.emplace_back(action, goal);
    };
    add(Goal::Vanish, attacks->addAction(tr("Make it vanish"), this, [=, this] { attack(Goal::Vanish, {}, search); }),
        "vanishIt");
    QMenu *classes = attacks->addMenu(tr("Change its class"));
    connect(classes, &QMenu::aboutToShow, this, [=, this] { listClasses(*classes, search); });
    add(Goal::Class, classes->menuAction(), "changeIt");
    add(Goal::Move, attacks->addAction(tr("Move it"), this, [=, this] { attack(Goal::Move, {}, search); }), "moveIt");
}

void ObjectMenu::listClasses(QMenu &menu, std::optional<Search::Axis> search) {
    menu.clear();
    const FrameObjects &objects = links_.objects();
    if (objects.head.isDetector())
        menu.addAction(tr("To any other"), this, [=, this] { attack(Goal::Class, {}, search); });
    for (int label = 0; label < objects.classCount && links_.chosen() != nullptr; ++label) {
        if (label != links_.chosen()->key.label)
            menu.addAction(className(objects.head, label).replace('&', "&&"), this,
                           [=, this] { attack(Goal::Class, label, search); });
    }
}

void ObjectMenu::attack(Goal goal, std::optional<int> target, std::optional<Search::Axis> search) {
    const auto whose = static_cast<ObjectLauncher::Pixels>(pixels->actions().indexOf(pixels->checkedAction()));
    if (const FrameObject *object = links_.chosen())
        launcher_.startAttack(links_.objects(), *object, {goal, target, whose, strongest_.strongestShare(), search});
}

void ObjectMenu::updateActions() {
    const bool isReady = open_.hasInputs() && !open_.isOpening();
    const FrameObject *object = links_.chosen();
    const bool canAsk = isReady && object != nullptr && object->canBeChosen();
    zoom->setEnabled(object != nullptr && !object->place.sightings.empty());
    depends->setEnabled(canAsk);
    for (const auto &[action, goal] : goals_)
        action->setEnabled(canAsk && offersGoal(links_.objects(), goal));
    ladder_->setEnabled(isReady && !links_.objects().all.empty());
    for (QAction *search : std::as_const(ofModel_))
        search->setEnabled(isReady);
}

} // namespace blindspot
