#pragma once

#include "widgets/tables/text_table.h"
#include "window/driver.h"

#include <QMenu>
#include <QProcess>

namespace blindspot {

/// Drives the window on the models that a Python module writes. That module says what their right answers are.
class KnownDriver : public WindowDriver {
    Q_OBJECT

public:
    virtual QString module() const { return "tests.cli.known_objects"; }

    void openKnown(const QString &name) const {
        const QString model = known_.filePath(name + ".pt");
        openInputs(model, known_.filePath("drive"));
        QTRY_VERIFY2_WITH_TIMEOUT(run().job.spec.model == model.toStdString() && run().clean &&
                                      !table("objectTable")->keys().isEmpty(),
                                  qPrintable(banner()), Patience);
    }

    TextTable *table(const char *name) const { return find<TextTable>(name); }

    /// Under the column of that title.
    QString cell(const char *name, const QString &key, const QString &title) const {
        for (int column = 0; column < table(name)->model()->columnCount(); ++column) {
            if (table(name)->model()->headerData(column, Qt::Horizontal) == title)
                return table(name)->indexOf(key, column).data().toString();
        }
        return "No column " + title;
    }

    void clickRow(const char *name, const QString &key) const {
        QCoreApplication::processEvents();
        table(name)->scrollTo(table(name)->indexOf(key));
        click(table(name)->viewport(), table(name)->visualRect(table(name)->indexOf(key)).center());
    }

    /// Clicks the Objects panel's Attack, then that item, and then the one of that text in its submenu.
    void clickAttack(const char *item, const QString &inSubmenu = {}) const {
        auto *menu = find<QMenu>("objectAttacks");
        const QList<QAction *> items = menu->actions();
        QAction *action = *std::ranges::find(items, item, &QObject::objectName);
        QTimer poll; // The button does not return until its menu has closed.
        poll.callOnTimeout([&] {
            auto *open = qobject_cast<QMenu *>(QApplication::activePopupWidget());
            for (QAction *shown : open != nullptr ? open->actions() : QList<QAction *>()) {
                if (open == menu ? shown == action : shown->text() == inSubmenu)
                    QTest::mouseClick(open->windowHandle(), Qt::LeftButton, {}, open->actionGeometry(shown).center());
            }
        });
        QVERIFY2(action->isEnabled(), item);
        poll.start(50);
        click("attackObject");
    }

    void waitForAnswer() const {
        QTRY_VERIFY_WITH_TIMEOUT(!workspace->queue.hasRunsToDo() && !workspace->background.isBusy(), Patience);
        QCoreApplication::processEvents();
        QVERIFY2(endedAs(run(), Outcome::Finished), qPrintable(banner()));
    }

    /// Once the model's check has given its warnings, which would take the banner's place.
    void waitForCheck() const { QTRY_VERIFY_WITH_TIMEOUT(workspace->queue.isIdle(), Patience); }

    void saveWhenIdle(const QString &name) const {
        waitForCheck();
        saveAs(name);
    }

    /// The bounds of what differs in the widget after `act`.
    QRectF changeBy(QWidget *widget, const std::function<void()> &act) const {
        const QImage before = picture(widget);
        act();
        const QImage after = picture(widget);
        QPolygonF points;
        for (int pixel = 0; pixel < after.width() * after.height(); ++pixel) {
            if (const QPoint at(pixel % after.width(), pixel / after.width()); after.pixel(at) != before.pixel(at))
                points += at + QPointF(0.5, 0.5);
        }
        return points.boundingRect();
    }

private Q_SLOTS:
    void initTestCase() {
        qputenv("XDG_CACHE_HOME", known_.filePath("cache").toUtf8());
        QProcess python;
        python.setWorkingDirectory(SOURCE_ROOT);
        python.start(PYTHON, {"-m", module(), known_.path()});
        QVERIFY2(python.waitForFinished(10 * Patience) && python.exitCode() == 0, python.readAllStandardError());
    }

protected:
    QTemporaryDir known_;
};

} // namespace blindspot
