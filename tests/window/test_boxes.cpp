#include "core/card_text.h"
#include "project/output_file.h"
#include "scene/card_file.h"
#include "widgets/card/card_dialog.h"
#include "widgets/panels/data_set_dialog.h"
#include "widgets/prediction/class_table.h"
#include "widgets/prediction/figure_panel.h"
#include "widgets/prediction/prediction_view.h"
#include "window/known_driver.h"

#include <QComboBox>
#include <QJsonArray>
#include <QJsonDocument>
#include <QLineEdit>
#include <QToolTip>
#include <qcustomplot.h>

using namespace blindspot;

/// On the models of known_boxes.py, whose front camera has a focal length of 48 pixels and is 1.5 m up.
class BoxesTest : public KnownDriver {
    Q_OBJECT

public:
    QString module() const override { return "tests.window.known_boxes"; }

private:
    using Role = BoxMark::Role;

    void chooseFgsm() const {
        for (const Qt::Key key : {Qt::Key_Home, Qt::Key_Down})
            QTest::keyClick(find<QComboBox>("attackChoice"), key);
    }

    void darken() const {
        chooseFgsm();
        click("run");
        waitForRuns();
        QVERIFY2(endedAs(run(), Outcome::Finished), qPrintable(banner()));
    }

    /// The bounds of what has that role's colour, taken back through `toScreen`.
    QRectF extentOf(Role role, QWidget *widget, const QTransform &toScreen) const {
        const QImage drawn = picture(widget);
        const QColor wanted = styleOf(role).colour;
        QPolygonF points;
        for (int pixel = 0; pixel < drawn.width() * drawn.height(); ++pixel) {
            const QPoint at(pixel % drawn.width(), pixel / drawn.width());
            const QColor own = drawn.pixelColor(at);
            if (std::abs(own.hue() - wanted.hue()) < 6 && own.saturation() > wanted.saturation() - 40 &&
                std::abs(own.value() - wanted.value()) < 40)
                points += at + QPointF(0.5, 0.5);
        }
        return toScreen.inverted().map(points).boundingRect();
    }

    QRectF extentInFront(Role role) const {
        return extentOf(role, view("CAM_FRONT"), view("CAM_FRONT")->imageTransform());
    }

    /// From metres to the right and back, as the picture has them.
    QTransform metresTo(const char *pane) const {
        const QRectF map = find<PredictionView>(pane)->mapRect();
        return {map.width() / 102.4, 0, 0, map.height() / 102.4, map.center().x(), map.center().y()};
    }

    QPoint fromAbove(const char *pane, double ahead, double left) const {
        return metresTo(pane).map(QPointF(-left, -ahead)).toPoint();
    }

    static QString toolTipOf(QWidget *widget, QPoint at) {
        QHelpEvent help(QEvent::ToolTip, at, widget->mapToGlobal(at));
        QCoreApplication::sendEvent(widget, &help);
        return QToolTip::text();
    }

    static QStringList rowOf(const QTreeWidget *table, const QString &name) {
        QStringList cells;
        for (const QTreeWidgetItem *row : table->findItems(name, Qt::MatchExactly)) {
            for (int column = 1; column < table->columnCount(); ++column)
                cells += row->text(column);
        }
        return cells;
    }

    static bool isNear(double value, double wanted, double within) {
        if (std::abs(value - wanted) > within)
            qWarning() << value << "is not" << wanted;
        return std::abs(value - wanted) <= within;
    }

private Q_SLOTS:
    static void everyFateIsDrawnWhereItIs_data() {
        QTest::addColumn<QString>("frame");
        QTest::addColumn<double>("origin");
        QTest::newRow("ego") << "ego" << 0.0;
        QTest::newRow("lidar") << "lidar" << 1.0;
    }

    void everyFateIsDrawnWhereItIs() {
        QFETCH(const QString, frame);
        QFETCH(const double, origin);
        openKnown(frame);
        QTRY_COMPARE_WITH_TIMEOUT(legendOf("predictionDock"), (QStringList{"3 found", "3 true"}), Patience);
        darken();
        press(Qt::ALT | Qt::Key_2);
        const QRectF car = extentInFront(Role::Kept);
        const QStringList fates{"1 kept", "1 moved", "1 lost", "1 invented", "3 true"};
        QCOMPARE(legendOf("predictionDock"), fates);
        QCOMPARE(find<Legend>("boxLegend")->names(), fates);
        QCOMPARE(textOf("changedPredictionScore"), "1 of 3 lost, 1 moved, 1 invented");

        // The car's near face is 10 m ahead, 2 m wide and 2 m high. Its label is above it.
        QVERIFY(isNear(car.left(), 32 - 4.8, 0.6) && isNear(car.bottom(), 18 + 7.2, 0.6));
        QVERIFY(isNear(extentInFront(Role::Lost).bottom(), 18 + 7.2, 0.6) && extentInFront(Role::Lost).left() < 1);
        QVERIFY(isNear(extentInFront(Role::Invented).left(), 32 + 48 * 5.5 / 20.5, 0.6));
        // The bus now ends 8.5 m ahead and 3 m to the right, and begins behind the camera.
        QVERIFY(isNear(extentInFront(Role::Moved).left(), 32 + 48 * 3 / 8.5, 0.6));
        QVERIFY(extentInFront(Role::Moved).right() > 63);
        QVERIFY(toolTipOf(view("CAM_FRONT"), placeOf("CAM_FRONT", {32, 20})).contains("True: #0 car"));
        QVERIFY(toolTipOf(view("CAM_FRONT"), placeOf("CAM_FRONT", {58, 20})).contains("Moved 1.5 m: bus 95% → 95%"));

        clickTab("Large prediction"); // In the panel a pixel is a metre.
        const auto onMap = [&](Role role) {
            return extentOf(role, find<PredictionView>("attackedPrediction"), metresTo("attackedPrediction"));
        };
        const auto isAt = [&](Role role, double ahead, double left) {
            return isNear(onMap(role).center().x(), -left, 1) && isNear(onMap(role).center().y(), origin - ahead, 1);
        };
        QVERIFY(isAt(Role::Lost, 12, 6.2) && isAt(Role::Invented, 20, -6));
        QVERIFY(isNear(onMap(Role::Moved).left(), 3, 1.5) && isNear(onMap(Role::Moved).bottom(), origin + 5.5, 1.5));
        QVERIFY(isNear(onMap(Role::Kept).top(), origin - 22, 2)); // The car's arrow, at 10 m/s.
        QVERIFY(extentOf(Role::Kept, find<PredictionView>("changedPrediction"), {}).isNull());
        QVERIFY(toolTipOf(find<PredictionView>("changedPrediction"), fromAbove("changedPrediction", 20 - origin, -6))
                    .contains("Invented: pedestrian 98%"));
    }

    void theBoxesFollowTheZoomTheStepAndTheMenu() {
        openKnown("ego");
        darken();
        press(Qt::ALT | Qt::Key_2);
        scroll(view("CAM_FRONT"), placeOf("CAM_FRONT", {27, 25}), 12);
        QVERIFY(isNear(extentInFront(Role::Kept).left(), 32 - 4.8, 0.15));
        press(Qt::CTRL | Qt::Key_0);
        press(Qt::SHIFT | Qt::Key_X);
        QVERIFY(extentInFront(Role::Kept).isNull() && extentInFront(Role::Lost).isNull());
        press(Qt::SHIFT | Qt::Key_X);
        QVERIFY(!extentInFront(Role::Lost).isNull());
        press(Qt::Key_Comma); // Before its update, FGSM's one step saw the clean frame.
        QTRY_VERIFY_WITH_TIMEOUT(find<Legend>("boxLegend")->names().contains("3 kept"), Patience);
        QVERIFY(extentInFront(Role::Lost).isNull() && extentInFront(Role::Kept).left() < 1);

        press(Qt::Key_Period);
        clickTab("Classes");
        QTRY_COMPARE_WITH_TIMEOUT(rowOf(find<ClassTable>(), "bus").first(5),
                                  (QStringList{"1", "1", "0%", "1.00", "0.50"}), Patience);
        QCOMPARE(rowOf(find<ClassTable>(), "bus").at(10).left(11), "0.00 → 1.50");
        clickTab("Figures");
        QCOMPARE(rowOf(find<FigurePanel>(), "mAP").first(2), (QStringList{"0.300", "0.150"}));
        QVERIFY(textOf("figuresCaption").contains("absent classes count as zero"));
    }

    void aDragFromAboveAimsAtTheTruckAlone() {
        openKnown("lidar");
        click("moreSettings");
        auto *loss = find<QComboBox>("lossChoice");
        QTest::keyClick(loss, Qt::Key_Down);
        QCOMPARE(loss->currentData(), "detection"); // Those of maps are not offered.
        for (const Qt::Key key : {Qt::Key_End, Qt::Key_Up})
            QTest::keyClick(loss, key);
        QCOMPARE(loss->currentData(), "vanish");
        QVERIFY(find<QLineEdit>("objects")->isEnabled() && !find<QLineEdit>("boxParts")->isEnabled());
        for (const auto &[left, lost] : {std::pair(-2.0, 0), std::pair(4.0, 1)}) {
            drag(find<PredictionView>("cleanPrediction"),
                 {fromAbove("cleanPrediction", 25, left + 5), fromAbove("cleanPrediction", 5, left)});
            darken();
            QCOMPARE(finalPrediction(run()).count(figure::BoxesLost), lost);
        }
    }

    void aLossOfBoxesTurnsThePanelToTheDemosDetector() {
        QCOMPARE(find<QComboBox>("predictedHead")->currentText(), "map");
        QVERIFY(!find<QComboBox>("classes")->isEnabled());
        QTest::keyClick(find<QComboBox>("lossChoice"), Qt::Key_End);
        QCOMPARE(find<QComboBox>("predictedHead")->currentText(), "boxes");
        QVERIFY(find<QComboBox>("classes")->isEnabled() && legendOf("predictionDock").first().endsWith("found"));
    }

    static void aTrue2dBoxIsOutlinedInItsOwnViewAlone() {
        const Prediction attacked{.classes = {{2, 1}, std::vector<int32_t>{1, 1}},
                                  .confidence = {{2, 1}, std::vector<float>(2)},
                                  .boxes = {{2, 1, 4}, std::vector<float>(8)},
                                  .classCells = {{2}, std::vector<int32_t>{0, 2}}};
        Prediction clean = attacked;
        clean.trueBoxes = {{1, 6}, std::vector<float>{1, 0, 0.25, 0.5, 0.25, 0.5}};
        PredictionView shown({});
        shown.resize(200, 200);
        for (const size_t map : {0U, 1U}) {
            shown.showContent({.prediction = attacked,
                               .card = {.cameras = {"a", "b"}, .output = {.kind = "boxes"}},
                               .image = {{8, 8, 3}, std::vector<uint8_t>(192)},
                               .map = map,
                               .clean = clean});
            const QImage drawn = shown.grab().toImage();
            for (const QPoint edge : {QPoint(25, 100), QPoint(75, 100), QPoint(50, 50), QPoint(50, 150)})
                QCOMPARE(drawn.pixelColor(edge), QColor(map == 1 ? Qt::white : Qt::black));
        }
    }

    void aSweepShowsHowLongTheDamageLasts() {
        openKnown("remembering");
        chooseFgsm();
        press(Qt::CTRL | Qt::SHIFT | Qt::Key_W);
        QTRY_VERIFY_WITH_TIMEOUT(find<DataSetDialog>() != nullptr, Patience);
        QVERIFY(comesUp(find<DataSetDialog>()) && !find<QWidget>("attackedFrames")->isVisible());
        QTest::keyClick(find<QComboBox>("history"), Qt::Key_Down);
        QTest::keyClick(find<QWidget>("attackedFrames"), Qt::Key_Up);
        finishDialog(find<DataSetDialog>());
        QTRY_VERIFY2_WITH_TIMEOUT(run().job.spec.is<task::Sweep>() && run().hasFinished(), qPrintable(banner()),
                                  Patience);
        // By then the bus is 0.735 m off, which only the strictest distance misses, and the truck still 9.8 m.
        clickTab("Figures");
        QTRY_COMPARE_WITH_TIMEOUT(rowOf(find<FigurePanel>(), "2 frames later (over 1 frame)").mid(0, 2),
                                  (QStringList{"0.300", "0.175"}), Patience);
        QVERIFY(textOf("figuresCaption").contains("at least 2 frames"));
        clickTab("Series");
        QTRY_COMPARE_WITH_TIMEOUT(plot("seriesPlot").yAxis->label(), "mAP", Patience);
        QVERIFY(isNear(plot("seriesPlot").graph(1)->dataMainValue(2), 0.175, 1e-6));
        click("afterTheAttack");
        QCOMPARE(plot("seriesPlot").yAxis->label(), "Final loss");

        trigger("exportResults");
        chooseFile(pathOf("results.json"));
        waitForBanner("Wrote the boxes of 1 sample"); // The one that was attacked.
        QFile written(pathOf("results.json"));
        QVERIFY(written.open(QIODevice::ReadOnly));
        QCOMPARE(QJsonDocument::fromJson(written.readAll())["results"]["03k0"].toArray().size(), 4);
    }

    void theEditorKeepsEveryKeyAndAFrameWithoutBoxesIsAnEmptyArea() {
        QFile::copy(known_.filePath("remembering.pt"), known_.filePath("own.pt"));
        Card card = loadCard(known_.filePath("remembering.pt").toStdString());
        card.output.convention = "mmdet3d-1";
        card.output.nms = 0.25;
        writeAtomically(known_.filePath("own.json").toStdString(), cardText(card));
        openKnown("own");
        press(Qt::CTRL | Qt::Key_K);
        QTRY_VERIFY_WITH_TIMEOUT(find<CardDialog>() != nullptr, Patience);
        QVERIFY(comesUp(find<CardDialog>()));
        QCOMPARE(find<QComboBox>("output.code")->currentText(), "streampetr");
        QTest::keyClicks(find<QLineEdit>("output.threshold"), "0.99");
        finishDialog(find<CardDialog>());
        card.output.threshold = 0.99;
        QVERIFY(loadCard(known_.filePath("own.pt").toStdString()) == card);
        QTRY_COMPARE_WITH_TIMEOUT(legendOf("predictionDock"), (QStringList{"0 found", "3 true"}), Patience);
        auto *clean = find<PredictionView>("cleanPrediction");
        QCOMPARE(picture(clean).pixelColor(fromAbove("cleanPrediction", 30, 30)), classColour({}, NoClass));
    }
};

const bool HasBoxesTest = addSuite<BoxesTest, QApplication>("window/boxes");

#include "test_boxes.moc"
