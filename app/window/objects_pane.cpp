#include "window/objects_pane.h"

#include "jobs/wording/object_text.h"
#include "jobs/wording/search_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/captioned.h"
#include "widgets/common/labels.h"
#include "widgets/tables/answer_rows.h"

#include <QActionGroup>
#include <QCheckBox>
#include <QComboBox>
#include <QGridLayout>
#include <QLineEdit>
#include <QSettings>
#include <QToolButton>

namespace blindspot {
namespace {

constexpr const char *HintFollowed = "hintFollowed";

} // namespace

ObjectsPane::ObjectsPane(OpenInputs &open, RunViewer &viewer, PlaceLinks &links, ObjectMenu &commands,
                         QSettings &settings)
    : viewer_(viewer), links_(links), commands_(commands), settings_(settings),
      hint_(plainLabel(tr("Start here: click a car, here or in a camera. Then press Attack, choose \"Make it vanish\" "
                          "with the least eps, and press Why."))),
      broken_(new QCheckBox(tr("Broken only"))), table_(new TextTable),
      captioned_(new Captioned(table_, "objectsCaption")) {
    hint_->setObjectName("firstHint");
    hint_->setWordWrap(true);
    hint_->setMargin(6);
    hint_->setAutoFillBackground(true);
    hint_->setBackgroundRole(QPalette::Highlight);
    hint_->setForegroundRole(QPalette::HighlightedText);
    hint_->hide();
    QLineEdit *filter = filterField("objectFilter", tr("Filter the objects"), tr("Filter, as in: car front"));
    describe(*broken_, "brokenOnly", tr("Broken only"),
             tr("Leave out the objects that the attack has left as they were."));
    describe(*table_, "objectTable", tr("Objects"));
    table_->setToolTip({});
    table_->setContextMenuPolicy(Qt::ActionsContextMenu);
    table_->addActions({commands.zoom, commands.depends, commands.attacks->menuAction()});

    auto *filters = new QHBoxLayout;
    filters->addWidget(filter, 1);
    filters->addWidget(broken_);
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(2, 4, 6, 4);
    layout->setSpacing(4);
    layout->addWidget(hint_);
    layout->addLayout(filters);
    layout->addWidget(captioned_, 1);
    layout->addLayout(commandRows());

    connect(filter, &QLineEdit::textChanged, table_, &TextTable::setFilter);
    connect(broken_, &QCheckBox::toggled, this, &ObjectsPane::showRows);
    connect(table_, &TextTable::rowChosen, this, [this](const QString &name) { choose(name.toStdString()); });
    connect(table_, &QTreeView::doubleClicked, commands.zoom, &QAction::trigger);
    connect(&links, &PlaceLinks::objectClicked, this, [this](const std::string &name) {
        choose(name);
        if (!name.empty())
            Q_EMIT objectClicked();
    });
    connect(&commands, &ObjectMenu::stepWanted, this, &ObjectsPane::step);
    connect(&viewer, &RunViewer::changed, this, &ObjectsPane::showMoment);
    connect(&open, &OpenInputs::inputsOpened, this, [this](const InputPaths &paths) {
        hint_->setVisible(paths.model.empty() && !settings_.value(HintFollowed).toBool());
    });
    showRows();
}

QLayout *ObjectsPane::commandRows() {
    auto *pixels = new QComboBox;
    describe(
        *pixels, "objectPixels", tr("Which pixels an attack on the object may change"),
        tr("Which pixels an attack on the object may change. Its strongest are the share beside Top by gradient."));
    for (int place = 0; const QAction *choice : commands_.pixels->actions()) {
        pixels->addItem(choice->text());
        connect(choice, &QAction::triggered, pixels, [pixels, index = place++] { pixels->setCurrentIndex(index); });
    }
    connect(pixels, &QComboBox::currentIndexChanged, this,
            [this](int index) { commands_.pixels->actions().at(index)->setChecked(true); });
    auto *attack = new QToolButton;
    describe(*attack, "attackObject", tr("Attack the object"),
             tr("Make it vanish, change its class or move it, and search for how little that takes."));
    attack->setText(tr("Attack"));
    attack->setMenu(commands_.attacks);
    attack->setPopupMode(QToolButton::InstantPopup);
    attack->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);

    auto *rows = new QGridLayout;
    rows->addWidget(buttonFor(*commands_.depends, tr("Depends on")), 0, 0);
    rows->addWidget(attack, 0, 1);
    rows->addWidget(buttonFor(*commands_.why, tr("Why")), 0, 2);
    rows->addWidget(pixels, 1, 0, 1, 3);
    return rows;
}

void ObjectsPane::showHint() {
    settings_.remove(HintFollowed);
    hint_->show();
}

void ObjectsPane::choose(const std::string &name) {
    links_.choose(name);
    table_->choose(toQt(name));
    commands_.updateActions();
}

void ObjectsPane::step(int rows) {
    const QStringList names = table_->keys();
    const qsizetype now = links_.chosen() != nullptr ? names.indexOf(toQt(links_.chosen()->key.name)) : -1;
    if (!names.isEmpty())
        choose(names[((now < 0 ? std::min(rows, 0) : now + rows) + names.size()) % names.size()].toStdString());
}

void ObjectsPane::showMoment() {
    const Run &run = viewer_.run();
    const RunId id = viewer_.drawnId();
    const bool areOthers = links_.showMoment(viewer_.moment());
    const bool isOtherRun = std::exchange(shown_, id) != id;
    if (isOtherRun && id != 0 && !hint_->isHidden()) {
        settings_.setValue(HintFollowed, true);
        hint_->hide();
    }
    if (std::exchange(hadEnded_, run.ended.has_value()) == run.ended.has_value() && !areOthers && !isOtherRun)
        return;
    showRows();
    if (isOtherRun && run.job.spec.object)
        choose(run.job.spec.object->key.name);
    else if (links_.chosen() == nullptr)
        table_->choose({});
    commands_.updateActions();
}

void ObjectsPane::showRows() {
    const FrameObjects &objects = links_.objects();
    const NamedMoment shown = viewer_.namedMoment();
    const Run &run = *shown.moment.run;
    const bool isKnown = shown.moment.clean() != nullptr;
    showObjects(*table_, objects, run, broken_->isChecked());
    broken_->setEnabled(objects.hasFates);
    table_->setEmptyText(!isKnown                                       ? tr("What the model sees will be listed here.")
                         : objects.source == FrameObjects::Source::None ? toQt(sourceText(objects))
                         : objects.all.empty()                          ? tr("The model sees no objects in this frame.")
                                                                        : tr("No object broke."));
    const QString finding = joinedParts({toQt(searchText(run)), toQt(brokenText(objects))}, ". ");
    captioned_->setCaption(
        objects.source == FrameObjects::Source::None
            ? finding
            : joinedParts({finding, shown.name.isEmpty() ? QString() : shown.frameCaption(), toQt(sourceText(objects))},
                          ". "));
}

} // namespace blindspot
