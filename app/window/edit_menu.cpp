#include "window/edit_menu.h"

#include "scene/image_file.h"
#include "widgets/common/actions.h"
#include "widgets/common/icons.h"
#include "widgets/common/labels.h"
#include "widgets/common/path_dialog.h"
#include "widgets/panels/selection_panel.h"
#include "widgets/views/camera_grid.h"

#include <QActionGroup>
#include <QSpinBox>
#include <QToolBar>

namespace blindspot {

EditMenu::EditMenu(SelectionDocument &selection, OpenInputs &open, Background &background, Messages &messages,
                   ViewsPane &views, Launcher &launcher, QToolBar &toolBar, QWidget *window)
    : QMenu(tr("&Edit"), window), selection_(selection), open_(open), background_(background), messages_(messages),
      views_(views) {
    addHistory(toolBar);
    addSeparator();
    toolBar.addSeparator();
    addTools(toolBar);
    addSeparator();
    addCommands(launcher);
}

size_t EditMenu::activeView() const { return views_.grid().activeView()->index(); }

void EditMenu::addHistory(QToolBar &toolBar) {
    const QUndoGroup &history = selection_.history();
    QAction *undo = history.createUndoAction(this, tr("&Undo"));
    QAction *redo = history.createRedoAction(this, tr("&Redo"));
    undo->setShortcuts(QKeySequence::Undo);
    redo->setShortcuts({Qt::CTRL | Qt::SHIFT | Qt::Key_Z, Qt::CTRL | Qt::Key_Y});
    undo->setIcon(iconOf(glyph::Undo));
    redo->setIcon(iconOf(glyph::Redo));
    addActions({undo, redo});
    toolBar.addActions({undo, redo});
}

void EditMenu::addTools(QToolBar &toolBar) {
    SelectionTools &tools = views_.tools();
    auto *group = new QActionGroup(this);
    auto *diameter = new QSpinBox;
    const auto addTool = [&](Tool tool, Glyph glyph, const char *name, const QString &text, Qt::Key key,
                             const QString &help) {
        QAction *action = addSwitch(*this, name, text, {key}, [&tools, tool, diameter](bool) {
            tools.setTool(tool);
            diameter->setEnabled(tool == Tool::Brush || tool == Tool::Eraser);
        });
        action->setIcon(iconOf(glyph));
        action->setChecked(tool == tools.tool());
        explain(*action, help);
        group->addAction(action);
        toolBar.addAction(action);
        return action;
    };
    addTool(Tool::Move, glyph::Move, "moveTool", tr("&Move and resize"), Qt::Key_V,
            tr("Drag a shape or its handles. Drag anywhere else to pan."));
    QAction *rectangle = addTool(Tool::Rectangle, glyph::Rectangle, "rectangleTool", tr("Rec&tangle"), Qt::Key_R,
                                 tr("Hold Ctrl to subtract."));
    addTool(Tool::Polygon, glyph::Polygon, "polygonTool", tr("&Polygon"), Qt::Key_P,
            tr("Click each corner, then double-click or press Enter. Hold Ctrl at the first to subtract."));
    addTool(Tool::Brush, glyph::Brush, "brushTool", tr("&Brush"), Qt::Key_B, tr("[ and ] change its size."));
    addTool(Tool::Eraser, glyph::Eraser, "eraserTool", tr("&Eraser"), Qt::Key_E, tr("[ and ] change its size."));
    QAction *object = addTool(Tool::Object, glyph::Box, "objectTool", tr("&Object"), Qt::Key_O,
                              tr("Click one of the data set's boxes to select it in every view that sees it. "
                                 "Hold Ctrl to subtract."));
    object->setEnabled(false);
    connect(&open_, &OpenInputs::inputsChanged, this, [this, object, rectangle] {
        const bool hasObjects = !open_.inputs().job.frame.objects.empty();
        if (object->isChecked() && !hasObjects)
            rectangle->trigger();
        object->setEnabled(hasObjects);
    });

    describe(*diameter, "brushSize", tr("Brush size"), tr("The brush's and the eraser's diameter, in image pixels."));
    diameter->setRange(1, 999);
    diameter->setValue(tools.brushDiameter());
    diameter->setSuffix(tr(" px"));
    diameter->setEnabled(false);
    connect(diameter, &QSpinBox::valueChanged, &tools, &SelectionTools::setBrushDiameter);
    toolBar.addWidget(diameter);
    addCommand(*this, "largerBrush", tr("&Larger brush"), {Qt::Key_BracketRight},
               [diameter] { diameter->setValue(diameter->value() + diameter->value() / 3 + 1); });
    addCommand(*this, "smallerBrush", tr("&Smaller brush"), {Qt::Key_BracketLeft},
               [diameter] { diameter->setValue(diameter->value() - diameter->value() / 4 - 1); });
}

void EditMenu::addCommands(Launcher &launcher) {
    const qsizetype firstCommand = actions().size();
    SelectionPanel::Actions shared;
    shared.all =
        addCommand(*this, "selectAll", tr("Select &all"), {QKeySequence::SelectAll}, [&] { selection_.selectAll(); });
    shared.none = addCommand(*this, "selectNone", tr("Select &none"), {Qt::CTRL | Qt::SHIFT | Qt::Key_A},
                             [&] { selection_.selectNone(); });
    shared.invert = addCommand(*this, "invert", tr("&Invert"), {Qt::CTRL | Qt::Key_I}, [&] { selection_.invert(); });
    shared.strongest =
        addCommand(*this, "selectStrongest", tr("Select the top pixels by &gradient"), {Qt::CTRL | Qt::Key_T},
                   [this, &launcher] { launcher.selectStrongest(panel->strongestShare()); });
    explain(*shared.strongest,
            tr("Takes the gradient first if there is none. The share is of all the frame's pixels."));
    QMenu *toggles = addMenu(tr("Toggle a &view"));
    for (int place = 0; place < 10; ++place)
        addCommand(*toggles, "toggleView", tr("View %1").arg(place + 1), {QKeySequence(Qt::Key_0 + (place + 1) % 10)},
                   [this, place] { views_.grid().toggleView(static_cast<size_t>(place)); });
    addSeparator();
    const QList<QAction *> ofOneView{addCommand(*this, "deleteShape", tr("&Delete the shape"), {QKeySequence::Delete},
                                                [this] { views_.tools().removePicked(); }),
                                     addCommand(*this, "copyToOthers", tr("&Copy this view's selection to the others"),
                                                {Qt::CTRL | Qt::SHIFT | Qt::Key_D},
                                                [this] { selection_.copyToOtherViews(activeView()); }),
                                     addCommand(*this, "importMask", tr("Import a mas&k into this view…"),
                                                {Qt::CTRL | Qt::SHIFT | Qt::Key_I}, [this] { askForMask(); })};
    views_.grid().setContextMenuPolicy(Qt::ActionsContextMenu);
    views_.grid().addActions(ofOneView);
    addSeparator();
    shared.clearAim =
        addCommand(*this, "clearAim", tr("Take the loss over the &whole output"), {}, [&] { selection_.setAim({}); });
    panel = new SelectionPanel(selection_, shared);

    const auto updateActions = [this, firstCommand, toggles, shared, deleteShape = ofOneView.first()] {
        const SelectionDocument &document = selection_;
        for (QAction *command : actions().mid(firstCommand)) {
            if (command != deleteShape && command != shared.clearAim)
                command->setEnabled(open_.hasInputs());
        }
        for (size_t place = 0; QAction *toggle : toggles->actions())
            toggle->setVisible(place++ < document.viewCount());
        deleteShape->setEnabled(views_.tools().hasPicked());
        shared.clearAim->setEnabled(document.state().aim.has_value());
    };
    connect(&open_, &OpenInputs::inputsChanged, this, updateActions);
    connect(&views_.tools(), &SelectionTools::changed, this, updateActions);
    updateActions();
}

void EditMenu::askForMask() {
    const size_t view = activeView();
    QFileDialog *dialog =
        pathDialog(parentWidget(), tr("Import a mask into %1").arg(toQt(open_.inputs().job.frame.cameras[view])),
                   [this, view](const std::string &path) { importMask(path, view); });
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->setNameFilter(imageFilter());
    dialog->open();
}

void EditMenu::importMask(const std::string &path, size_t view) {
    const Frame &frame = open_.inputs().job.frame;
    background_.run([path, frame, view] { return Piece::ofMask(readMaskImage(path, frame, frame.cameras.at(view))); },
                    [this, view, path, shape = frame.pixels.shape()](const Piece &mask) {
                        if (shape != open_.inputs().job.frame.pixels.shape())
                            return;
                        if (mask.bitmap.empty()) {
                            Q_EMIT messages_.problem(
                                tr("The mask '%1' is black or transparent all over.").arg(toQt(path)));
                            return;
                        }
                        SelectionDocument::State state = selection_.with(view, mask);
                        state.views[view] = {mask};
                        selection_.change(tr("import mask"), state);
                    });
}

} // namespace blindspot
