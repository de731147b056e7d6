#pragma once

#include "support.h"
#include "widgets/views/camera_grid.h"
#include "window/main_window.h"

#include <QSettings>
#include <QTemporaryDir>

class QCustomPlot;

namespace blindspot {

/// Drives the real window, and through it the real worker. Mouse and key events enter at the top-level window, so
/// they reach only what a user's would.
class WindowDriver : public QObject {
    Q_OBJECT

public:
    /// How long any wait may take. Qt's own five seconds are too few on a busy machine.
    static constexpr int Patience = 120000;

    static bool comesUp(QWidget *shown) { return shown != nullptr && QTest::qWaitForWindowExposed(shown, Patience); }

    /// With nothing open.
    void openWindow(QSize size = {1366, 740});
    void closeWindow();

    template <class Widget> Widget *find(const QString &name = {}) const { return window->findChild<Widget *>(name); }
    CameraView *view(const char *camera) const { return find<CameraView>(camera); }
    QCustomPlot &plot(const char *name) const;
    QStringList legendOf(const char *pane) const;
    QString textOf(const char *label) const;
    QString banner() const;
    SelectionDocument &selection() const { return workspace->selection; }
    const Array<uint8_t> &maskOf(const char *camera) const { return selection().mask(view(camera)->index()); }
    int64_t selectedIn(const char *camera) const { return std::ranges::count(maskOf(camera).elements(), 1); }
    bool isSelected(const char *camera, QPoint pixel) const;

    const Run &run() const { return workspace->viewer.run(); }
    const Run &runOf(RunId id) const { return workspace->queue.runs().at(id).run; }
    /// These throw if the run has none.
    static const Array<float> &resultOf(const Run &run);
    static const Prediction &finalPrediction(const Run &run);
    static const Prediction &cleanPrediction(const Run &run);
    static bool endedAs(const Run &run, Outcome outcome) { return run.ended && run.ended->outcome == outcome; }

    void press(QKeyCombination keys) const;
    void type(const char *field, const QString &text) const;
    void click(QWidget *widget, std::optional<QPoint> at = {}, Qt::MouseButton button = Qt::LeftButton) const;
    /// The button with that object name.
    void click(const char *name) const;
    void clickTab(const QString &title) const;
    QModelIndex runEntry(int row) const;
    void clickRun(int row, bool onItsTick = false) const;
    void doubleClick(QWidget *widget, QPoint at) const;
    void hover(QWidget *widget, QPoint at) const;
    void scroll(QWidget *widget, QPoint at, int notches) const;
    void drag(QWidget *widget, const QList<QPoint> &path, Qt::MouseButton button = Qt::LeftButton,
              Qt::KeyboardModifiers modifiers = {}) const;
    /// Where the middle of an image pixel is in its view.
    QPoint placeOf(const char *camera, QPoint pixel) const;
    void dragPixels(const char *camera, const QList<QPoint> &pixels, Qt::KeyboardModifiers modifiers = {}) const;
    /// Once it has all that it is waiting for.
    QImage picture(QWidget *widget) const;
    QColor colourAt(const char *camera, QPoint pixel) const;

    void drop(const QStringList &paths, QWidget *onto) const;
    void chooseFile(const QString &path) const;
    void finishDialog(QDialog *dialog) const;
    void openInputs(const QString &model, const QString &scene) const;
    /// A model of tests/models, on six images of one colour.
    void openTestModel(const char *model, QColor colour, QSize size = {64, 36}, const QStringList &cameras = {}) const;
    QString writeScene(QColor colour, QSize size, QStringList cameras = {}) const;

    /// The menu command with that object name.
    void trigger(const char *command) const;
    /// Presses a button of the question that is open.
    void answer(const QString &button) const;
    /// A path in the test's folder.
    QString pathOf(const QString &name) const { return folder->filePath(name); }
    void saveAs(const QString &name) const;
    /// In a new window.
    void reopen(const QString &name);
    void waitForDisk() const;
    void waitForBanner(const QString &part) const;

    void waitForRuns() const;
    void attack(int steps) const;
    void takeGradient() const;
    void startEndlessRun() const;

    std::unique_ptr<QTemporaryDir> folder = std::make_unique<QTemporaryDir>();
    std::unique_ptr<QSettings> settings;
    std::unique_ptr<Workspace> workspace;
    std::unique_ptr<MainWindow> window;

private Q_SLOTS:
    /// Each test starts on the demo.
    void init();
    void cleanup() { closeWindow(); }

private:
    QPoint inWindow(const QWidget *widget, QPoint at) const { return widget->mapTo(window.get(), at); }
};

} // namespace blindspot
