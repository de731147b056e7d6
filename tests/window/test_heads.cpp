#include "scene/card_file.h"
#include "widgets/card/card_dialog.h"
#include "widgets/common/theme.h"
#include "widgets/prediction/figure_panel.h"
#include "widgets/prediction/prediction_view.h"
#include "window/driver.h"

#include <QAbstractButton>
#include <QComboBox>
#include <QLineEdit>
#include <QTabBar>

using namespace blindspot;

class SeveralHeadsTest : public WindowDriver {
    Q_OBJECT

    static constexpr QColor MidGrey{128, 128, 128};

    /// At shares of the map's width and height.
    QColor colourOnMap(const char *pane, double across, double down) const {
        auto *shown = find<PredictionView>(pane);
        const QImage drawn = picture(shown);
        const QRectF map = shown->mapRect();
        return drawn.pixelColor((map.topLeft() + QPointF(across * map.width(), down * map.height())).toPoint());
    }

    /// The mean share across the map of the pixels of that colour. Not a number if there are none.
    double placeOfColour(const char *pane, QColor colour) const {
        auto *shown = find<PredictionView>(pane);
        const QImage drawn = picture(shown);
        double sum = 0;
        double count = 0;
        for (int pixel = 0; pixel < drawn.width() * drawn.height(); ++pixel) {
            if (drawn.pixelColor(pixel % drawn.width(), pixel / drawn.width()) == colour) {
                sum += (pixel % drawn.width() - shown->mapRect().left()) / shown->mapRect().width();
                ++count;
            }
        }
        return sum / count;
    }

    void showNextHead() const { QTest::keyClick(find<QComboBox>("predictedHead"), Qt::Key_Down); }

private Q_SLOTS:
    void thePlanIsPushedAndEveryHeadShowsItsDamage() {
        openTestModel("driver", MidGrey);
        QCOMPARE(colourOnMap("cleanPrediction", 0.57, 0.14), QColor(Qt::green));
        QVERIFY(std::abs(placeOfColour("cleanPrediction", colours::Memory) - 0.5) < 0.05);

        click("moreSettings");
        QVERIFY(!find<QComboBox>("pushChoice")->isEnabled());
        type("heads", "plan");
        QTest::keyClicks(find<QComboBox>("pushChoice"), "left");
        attack(10);
        QCOMPARE(find<QComboBox>("predictedHead")->currentText(), "plan");
        QVERIFY(placeOfColour("attackedPrediction", colours::Attack) < 0.45);
        QVERIFY(std::abs(finalPrediction(run())[figure::L2ToClean] - 6 * 40 * 8.0 / 255) < 1e-3);

        showNextHead();
        QCOMPARE(textOf("changedPredictionScore"), "IoU with clean 0.00");
        QVERIFY(colourOnMap("attackedPrediction", 0.57, 0.14) != QColor(Qt::green));
        QCOMPARE(colourOnMap("changedPrediction", 0.57, 0.14), QColor(Qt::green));
        showNextHead();
        QVERIFY(legendOf("predictionDock").contains("now twice as far"));
        const QColor farther = colourOnMap("changedPrediction", 0.5, 0.5);
        QVERIFY(farther.red() > farther.blue());
        QVERIFY(colourOnMap("attackedPrediction", 0.5, 0.5).lightness() <
                colourOnMap("cleanPrediction", 0.5, 0.5).lightness());

        clickTab("Figures");
        QCOMPARE(find<FigurePanel>()->findItems("depth: AbsRel to clean", Qt::MatchExactly).size(), 1);
        saveAs("heads.blindspot");
        reopen("heads.blindspot");
        QVERIFY(placeOfColour("attackedPrediction", colours::Attack) < 0.45);
    }

    void anUprightViewIsShownAndSelectedAtItsOwnSize() {
        const QString scene = writeScene(MidGrey, {64, 36});
        QImage upright(20, 50, QImage::Format_RGB32);
        upright.fill(MidGrey);
        QVERIFY(upright.save(scene + "/CAM_FRONT.png"));
        openInputs(TEST_MODELS "/driver.pt2", scene);
        QTRY_VERIFY_WITH_TIMEOUT(run().job.frame.height() == 50 && run().clean, Patience);
        const QRectF image = view("CAM_FRONT")->imageTransform().mapRect(QRectF(0, 0, 20, 50));
        QVERIFY(std::abs(image.height() - view("CAM_FRONT")->height()) < 1);
        QVERIFY(std::abs(image.center().x() - view("CAM_FRONT")->width() / 2.0) < 1);
        QCOMPARE(selectedIn("CAM_FRONT"), 20 * 50);
        QCOMPARE(selectedIn("CAM_BACK"), 64 * 36);
        attack(2);
        QCOMPARE(run().job.spec.selection.views.size(), 6U);
    }

    void theEditorListsTheOutputsAndMakesHeadsOfThoseThatAreTicked() {
        QFile::copy(TEST_MODELS "/driver.pt2", pathOf("own.pt2"));
        openInputs(pathOf("own.pt2"), writeScene(MidGrey, {64, 36}));
        QTRY_VERIFY_WITH_TIMEOUT(run().job.frame.width() == 64 && run().clean, Patience);
        press(Qt::CTRL | Qt::Key_K);
        QTRY_VERIFY_WITH_TIMEOUT(find<CardDialog>() != nullptr, Patience);
        QVERIFY(comesUp(find<CardDialog>()));
        QTabBar *tabs = find<QTabWidget>("cardPreviews")->tabBar();
        QTest::mouseClick(tabs, Qt::LeftButton, {}, tabs->tabRect(1).center());
        auto *outputs = find<QTreeWidget>("modelOutputs");
        QTRY_COMPARE_WITH_TIMEOUT(outputs->topLevelItemCount(), 4, Patience);
        QStringList rows;
        for (int row = 0; row < 4; ++row)
            rows += outputs->topLevelItem(row)->text(1) + ' ' + outputs->topLevelItem(row)->text(2);
        QCOMPARE(rows, (QStringList{"[1, 1, 20, 20] 1 sigmoid mask from above", "[6, 1, 36, 64] depth in each view",
                                    "[1, 6, 2] a trajectory; check its frame", "[] has no gradient"}));
        QTRY_VERIFY_WITH_TIMEOUT(textOf("cardReading").contains("sigmoid mask"), Patience);

        outputs->setCurrentItem(outputs->topLevelItem(1));
        QTest::keyClick(outputs, Qt::Key_Space);
        QCOMPARE(find<QComboBox>("output.kind")->currentText(), "depth");
        QTRY_VERIFY_WITH_TIMEOUT(!find<PredictionView>("cardPrediction")->content().prediction.values.empty(),
                                 Patience);
        QTest::keyClicks(find<QLineEdit>("output.weight"), "0.5");
        finishDialog(find<CardDialog>());
        const std::vector<OutputCard> heads = loadCard(pathOf("own.pt2").toStdString()).heads();
        QCOMPARE(heads.size(), 2U);
        QCOMPARE(heads[0].name, "map");
        QVERIFY(heads[1].isDepth() && heads[1].logits == "depth" && heads[1].weight == 0.5);
    }
};

const bool HasSeveralHeadsTest = addSuite<SeveralHeadsTest, QApplication>("window/heads");

#include "test_heads.moc"
