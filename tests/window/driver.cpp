#include "window/driver.h"

#include "widgets/common/banner.h"
#include "widgets/common/legend.h"
#include "widgets/common/theme.h"
#include "widgets/panels/open_dialog.h"
#include "widgets/plots/plot.h"

#include <QAbstractButton>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QListView>
#include <QMessageBox>
#include <QMimeData>
#include <QTabBar>

namespace blindspot {
namespace {

/// Stops the test, where a QVERIFY in a helper would let it go on.
void require(bool holds, const QString &what) {
    if (!holds)
        throw std::runtime_error(("Expected " + what).toStdString());
}

void waitFor(const std::function<bool()> &condition, const QString &what) {
    require(QTest::qWaitFor(condition, WindowDriver::Patience), what);
}

} // namespace

void WindowDriver::openWindow(QSize size) {
    QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    QCursor::setPos(10000, 10000); // The real pointer must not hover over anything.
    applyTheme(Theme::Dark);
    settings = std::make_unique<QSettings>(folder->filePath("settings.ini"), QSettings::IniFormat);
    workspace = std::make_unique<Workspace>(folder->filePath("unsaved").toStdString());
    window = std::make_unique<MainWindow>(*workspace, *settings, size);
    window->show();
    window->activateWindow();
    require(comesUp(window.get()) && QTest::qWaitForWindowActive(window.get(), Patience), "a window");
}

void WindowDriver::closeWindow() {
    window.reset();
    workspace.reset();
    settings.reset();
}

void WindowDriver::init() {
    folder = std::make_unique<QTemporaryDir>();
    openWindow();
    workspace->open.openInputs({});
    waitFor([this] { return textOf("status") == "Ready"; }, "the demo to open");
}

QCustomPlot &WindowDriver::plot(const char *name) const { return find<Plot>(name)->canvas(); }

QStringList WindowDriver::legendOf(const char *pane) const {
    return find<QWidget>(pane)->findChild<Legend *>()->names();
}

QString WindowDriver::textOf(const char *label) const {
    require(find<QLabel>(label) != nullptr, label);
    return find<QLabel>(label)->text();
}

QString WindowDriver::banner() const { return find<Banner>()->isVisible() ? find<Banner>()->text() : QString(); }

bool WindowDriver::isSelected(const char *camera, QPoint pixel) const {
    return maskOf(camera).slice(static_cast<size_t>(pixel.y())).data()[pixel.x()] == 1;
}

const Array<float> &WindowDriver::resultOf(const Run &run) {
    if (!run.result)
        throw std::runtime_error("The run has no result");
    return run.result->values;
}

const Prediction &WindowDriver::finalPrediction(const Run &run) {
    if (!run.result || !run.result->prediction)
        throw std::runtime_error("The run has no final prediction");
    return *run.result->prediction;
}

const Prediction &WindowDriver::cleanPrediction(const Run &run) {
    if (!run.clean)
        throw std::runtime_error("The run has no clean prediction");
    return *run.clean;
}

void WindowDriver::press(QKeyCombination keys) const {
    QTest::keyClick(window->windowHandle(), keys.key(), keys.keyboardModifiers());
}

void WindowDriver::type(const char *field, const QString &text) const {
    auto *widget = find<QWidget>(field);
    click(widget, QPoint(6, widget->height() / 2));
    press(Qt::CTRL | Qt::Key_A);
    QTest::keyClicks(widget, text);
    QTest::keyClick(widget, text.isEmpty() ? Qt::Key_Backspace : Qt::Key_Return);
    find<CameraGrid>()->activeView()->setFocus();
}

void WindowDriver::click(QWidget *widget, std::optional<QPoint> at, Qt::MouseButton button) const {
    QCoreApplication::processEvents(); // For layouts that are due.
    require(widget != nullptr, "something to click");
    waitFor([&] { return !widget->visibleRegion().isEmpty(); }, "what is clicked to be in sight");
    QCoreApplication::processEvents();
    QTest::mouseClick(window->windowHandle(), button, {}, inWindow(widget, at.value_or(widget->rect().center())));
}

void WindowDriver::click(const char *name) const {
    auto *button = find<QAbstractButton>(name);
    require(button != nullptr, name);
    waitFor([&] { return button->isEnabled(); }, QString("%1 to be enabled").arg(name));
    click(button, QPoint(8, button->height() / 2));
}

void WindowDriver::clickTab(const QString &title) const {
    for (QTabBar *tabs : window->findChildren<QTabBar *>()) {
        for (int index = 0; index < tabs->count() && tabs->isVisible(); ++index) {
            if (tabs->tabText(index) == title) {
                click(tabs, tabs->tabRect(index).center());
                QCoreApplication::processEvents();
                return;
            }
        }
    }
    require(false, "a tab " + title);
}

QModelIndex WindowDriver::runEntry(int row) const { return find<QListView>("runs")->model()->index(row, 0); }

void WindowDriver::clickRun(int row, bool onItsTick) const {
    auto *list = find<QListView>("runs");
    QCoreApplication::processEvents();
    list->scrollTo(runEntry(row));
    const QRect place = list->visualRect(runEntry(row));
    click(list->viewport(), onItsTick ? QPoint(10, place.center().y()) : place.center());
}

void WindowDriver::doubleClick(QWidget *widget, QPoint at) const {
    QTest::mouseDClick(window->windowHandle(), Qt::LeftButton, {}, inWindow(widget, at));
}

void WindowDriver::hover(QWidget *widget, QPoint at) const {
    QTest::mouseMove(window->windowHandle(), inWindow(widget, at));
}

void WindowDriver::scroll(QWidget *widget, QPoint at, int notches) const {
    QWheelEvent wheel(inWindow(widget, at), widget->mapToGlobal(at), {}, {0, 120 * notches}, {}, {}, Qt::NoScrollPhase,
                      false);
    QCoreApplication::sendEvent(window->windowHandle(), &wheel);
}

void WindowDriver::drag(QWidget *widget, const QList<QPoint> &path, Qt::MouseButton button,
                        Qt::KeyboardModifiers modifiers) const {
    hover(widget, path.first());
    QTest::mousePress(window->windowHandle(), button, modifiers, inWindow(widget, path.first()));
    for (const QPoint at : path.mid(1))
        hover(widget, at);
    QTest::mouseRelease(window->windowHandle(), button, modifiers, inWindow(widget, path.last()));
}

QPoint WindowDriver::placeOf(const char *camera, QPoint pixel) const {
    const QPointF place = view(camera)->imageTransform().map(QPointF(pixel) + QPointF(0.5, 0.5));
    return {qFloor(place.x()), qFloor(place.y())};
}

void WindowDriver::dragPixels(const char *camera, const QList<QPoint> &pixels, Qt::KeyboardModifiers modifiers) const {
    QList<QPoint> path;
    for (const QPoint pixel : pixels)
        path += placeOf(camera, pixel);
    drag(view(camera), path, Qt::LeftButton, modifiers);
}

QImage WindowDriver::picture(QWidget *widget) const {
    QCoreApplication::processEvents();
    waitFor([this] { return window->isSettled(); }, "the pictures to be made");
    return widget->grab().toImage();
}

QColor WindowDriver::colourAt(const char *camera, QPoint pixel) const {
    const QImage drawn = picture(view(camera));
    return drawn.pixelColor(placeOf(camera, pixel) * drawn.devicePixelRatio());
}

void WindowDriver::drop(const QStringList &paths, QWidget *onto) const {
    QList<QUrl> urls;
    for (const QString &path : paths)
        urls += QUrl::fromLocalFile(path);
    QMimeData files;
    files.setUrls(urls);
    const QPoint at = inWindow(onto, onto->rect().center());
    QDragEnterEvent enter(at, Qt::CopyAction, &files, Qt::LeftButton, {});
    QDropEvent release(at, Qt::CopyAction, &files, Qt::LeftButton, {});
    QCoreApplication::sendEvent(window->windowHandle(), &enter);
    QCoreApplication::sendEvent(window->windowHandle(), &release);
}

void WindowDriver::finishDialog(QDialog *dialog) const {
    const QPointer<QDialog> alive(dialog);
    QTest::keyClick(dialog->focusWidget() != nullptr ? dialog->focusWidget() : dialog, Qt::Key_Return);
    waitFor([&] { return alive.isNull(); }, "the dialog to close");
    if (find<QMessageBox>() != nullptr)
        return;
    window->activateWindow();
    waitFor([this] { return window->isActiveWindow() || window->isHidden(); }, "the window to be active again");
}

void WindowDriver::chooseFile(const QString &path) const {
    auto *dialog = find<QFileDialog>();
    require(comesUp(dialog), "a file dialog");
    auto *name = dialog->findChild<QLineEdit *>("fileNameEdit");
    // Only text that arrives with the focus takes the place of a suggested file that exists.
    dialog->activateWindow();
    name->setFocus();
    waitFor([&] { return name->hasFocus(); }, "the file's name to have the focus");
    name->setText(path);
    finishDialog(dialog);
}

void WindowDriver::openInputs(const QString &model, const QString &scene) const {
    press(Qt::CTRL | Qt::Key_O);
    auto *dialog = find<OpenDialog>();
    require(comesUp(dialog), "the dialog for a model and a scene");
    for (const auto &[name, path] : {std::pair("model", model), std::pair("scene", scene)}) {
        QTest::keyClick(dialog->findChild<QLineEdit *>(name), Qt::Key_A, Qt::ControlModifier);
        QTest::keyClicks(dialog->findChild<QLineEdit *>(name), path);
    }
    finishDialog(dialog);
}

QString WindowDriver::writeScene(QColor colour, QSize size, QStringList cameras) const {
    const QString scene = folder->filePath(QString("scene-%1-%2").arg(size.width()).arg(cameras.size()));
    QDir().mkdir(scene);
    if (cameras.isEmpty())
        cameras = QStringList{"CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_FRONT_LEFT",
                              "CAM_BACK",  "CAM_BACK_LEFT",   "CAM_BACK_RIGHT"};
    QImage image(size, QImage::Format_RGB32);
    image.fill(colour);
    for (const QString &camera : cameras)
        require(image.save(scene + '/' + camera + ".png"), "an image to be written");
    return scene;
}

void WindowDriver::openTestModel(const char *model, QColor colour, QSize size, const QStringList &cameras) const {
    const QString path = QString(TEST_MODELS "/%1.pt2").arg(model);
    openInputs(path, writeScene(colour, size, cameras));
    waitFor(
        [&] {
            return !banner().isEmpty() || (run().job.spec.model == path.toStdString() && textOf("status") == "Ready");
        },
        model);
    require(banner().isEmpty(), "no banner, but: " + banner());
}

void WindowDriver::trigger(const char *command) const {
    require(find<QAction>(command) != nullptr && find<QAction>(command)->isEnabled(),
            QString(command) + " to be offered");
    find<QAction>(command)->trigger();
}

void WindowDriver::answer(const QString &button) const {
    const QPointer<QMessageBox> question = find<QMessageBox>();
    require(!question.isNull() && comesUp(question), "a question");
    for (QAbstractButton *offered : question->buttons()) {
        if (offered->text().remove('&') == button)
            QTest::mouseClick(offered, Qt::LeftButton);
    }
    waitFor([&] { return question.isNull(); }, "the answer " + button);
    QCoreApplication::processEvents();
    if (window->isVisible() && find<QFileDialog>() == nullptr) {
        window->activateWindow();
        waitFor([this] { return window->isActiveWindow() || window->isHidden(); }, "the window to be active again");
    }
}

void WindowDriver::saveAs(const QString &name) const {
    press(Qt::CTRL | Qt::SHIFT | Qt::Key_S);
    chooseFile(pathOf(name));
    waitForBanner("Saved as");
    find<Banner>()->dismiss();
}

void WindowDriver::reopen(const QString &name) {
    closeWindow();
    openWindow();
    press(Qt::CTRL | Qt::SHIFT | Qt::Key_O);
    chooseFile(pathOf(name));
    waitFor([this] { return !workspace->open.isOpening() && !workspace->background.isBusy(); }, "the project to open");
    QCoreApplication::processEvents();
}

void WindowDriver::waitForDisk() const {
    // What is about to be handed over waits for one turn of the event loop.
    int idleTurns = 0;
    const auto isWritten = [&] {
        QCoreApplication::processEvents();
        idleTurns = workspace->project.isIdle() ? idleTurns + 1 : 0;
        return idleTurns >= 2;
    };
    waitFor(isWritten, "the project to be written");
}

void WindowDriver::waitForBanner(const QString &part) const {
    const bool isShown = QTest::qWaitFor([&] { return banner().contains(part); }, Patience);
    require(isShown, "a banner with '" + part + "', but: " + banner());
}

void WindowDriver::waitForRuns() const {
    waitFor([this] { return !workspace->queue.hasRunsToDo(); }, "the runs to end");
}

void WindowDriver::attack(int steps) const {
    type("steps", QString::number(steps));
    click("run");
    waitForRuns();
    require(endedAs(run(), Outcome::Finished) && run().isAttack() && banner().isEmpty(),
            "a finished attack, but: " + banner());
}

void WindowDriver::takeGradient() const {
    click("gradient");
    waitForRuns();
    require(endedAs(run(), Outcome::Finished) && run().job.spec.isGradient(), "a gradient, but: " + banner());
}

void WindowDriver::startEndlessRun() const {
    type("steps", "100000");
    click("run");
    waitFor([this] { return textOf("status").contains("left"); }, "the first step");
}

} // namespace blindspot
