#include "widgets/panels/series_dialog.h"
#include "window/driver.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QProcess>

using namespace blindspot;

class ExportsTest : public WindowDriver {
    Q_OBJECT

    QByteArray exported(const char *command, const QString &name) const {
        trigger(command);
        chooseFile(pathOf(name));
        waitForBanner(name + "'.");
        return contentsOf(pathOf(name).toStdString());
    }

private Q_SLOTS:
    void aSeriesGivesReportsFiguresAndPlots() {
        type("steps", "1");
        click("series");
        QVERIFY(comesUp(find<SeriesDialog>()));
        finishDialog(find<SeriesDialog>());
        waitForRuns();
        const QByteArray html = exported("exportReport", "report.html");
        QVERIFY(html.contains("at most 16/255") && html.contains("The series that this run is part of"));
        QVERIFY(exported("exportReport", "report.pdf").startsWith("%PDF"));
        saveAs("study.blindspot");
        reopen("study.blindspot");
        QCOMPARE(exported("exportFigures", "figures.csv").count("\r\n"), 1 + 5 * 5 * 2);   // A row for each head.
        QCOMPARE(exported("exportFigures", "figures.json").count("class_iou"), 5 * 4 * 2); // Also under its head.
        for (const QString plot : {"loss", "memory", "sweep", "plan"}) {
            const QByteArray command = ("export-" + plot).toUtf8();
            QVERIFY(exported(command, plot + ".pdf").startsWith("%PDF"));
            const QImage image = QImage::fromData(exported(command, plot + ".png"));
            QCOMPARE(image.pixelColor(0, 0), QColor(Qt::white));
        }
        QVERIFY(find<QWidget>("lossPlot")->palette().base().color().lightness() < 60);
    }

    void whatCannotBeExportedIsNamed() {
        trigger("export-loss");
        chooseFile(pathOf("loss.png"));
        waitForBanner("nothing in it yet");
        attack(1);
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_E);
        chooseFile(pathOf("report.docx"));
        waitForBanner("must end in .pdf or .html");
    }

    void imagesAreReportedWithBothScores() {
        attack(1);
        QVERIFY(QDir().mkdir(pathOf("images")));
        exported("exportImages", "images");
        VERIFY_CONTAINS(banner(), "Rounded to 8 bits: loss");
        QCOMPARE(QDir(pathOf("images")).entryList(QDir::Files).size(), 8);
    }

    void theCopiedCommandRepeatsAPaintedRun() {
        type("eps", "3/255");
        type("stepSize", "2/255");
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_C);
        VERIFY_CONTAINS(QGuiApplication::clipboard()->text(),
                        "blindspot attack --device cpu --eps 3/255 --step-size 2/255");
        view("CAM_BACK")->setFocus();
        press(Qt::Key_B);
        dragPixels("CAM_BACK", {{200, 150}, {420, 300}});
        attack(2);
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_C);
        waitForBanner("save the project first");
        saveAs("it's $HOME.blindspot");
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_C);
        QProcess shell;
        shell.setWorkingDirectory(folder->path());
        shell.start("sh", {"-c", "PATH=$0:$PATH; " + QGuiApplication::clipboard()->text(),
                           QCoreApplication::applicationDirPath()});
        QVERIFY(shell.waitForFinished(Patience) && shell.exitCode() == 0);
        const Project again(pathOf("reproduced.blindspot").toStdString(), Project::Mode::Read);
        QVERIFY(resultOf(again.loadRun(1)) == resultOf(run()));
    }
};

const bool HasExportsTest = addSuite<ExportsTest, QApplication>("window/exports");

#include "test_exports.moc"
