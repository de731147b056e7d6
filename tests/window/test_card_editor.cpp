#include "core/files.h"
#include "scene/card_file.h"
#include "widgets/card/card_dialog.h"
#include "window/driver.h"

#include <QAbstractButton>
#include <QComboBox>
#include <QLineEdit>

using namespace blindspot;

class CardEditorTest : public WindowDriver {
    Q_OBJECT

    /// It takes six views of 64x36.
    QString copyModel(const QByteArray &card) const {
        QFile::copy(TEST_MODELS "/ranker.pt2", pathOf("own.pt2"));
        QFile file(pathOf("own.json"));
        if (!file.open(QIODevice::WriteOnly) || file.write(card) != card.size())
            throw std::runtime_error("Expected the card to be written");
        return pathOf("own.pt2");
    }

    CardDialog *dialog() const {
        if (!QTest::qWaitFor([&] { return find<CardDialog>() != nullptr; }, Patience) || !comesUp(find<CardDialog>()))
            throw std::runtime_error("Expected the card's dialog");
        return find<CardDialog>();
    }

    void enter(const char *key, const QString &text) const {
        QTest::keyClick(find<QLineEdit>(key), Qt::Key_A, Qt::ControlModifier);
        QTest::keyClicks(find<QLineEdit>(key), text);
    }

    bool comesToOpen(const QString &model) const {
        return QTest::qWaitFor(
            [&] { return run().job.spec.model == model.toStdString() && textOf("status") == "Ready"; }, Patience);
    }

private Q_SLOTS:
    void aRefusedModelIsMendedFromTheBanner() {
        const QString model = copyModel("{}");
        openInputs(model, writeScene(Qt::red, {128, 72}));
        waitForBanner("input.resize");
        click("remedy");
        CardDialog *editor = dialog();
        QVERIFY(textOf("cardSummary").contains("[6, 3, 72, 128]"));
        enter("input.resize", "36, 0");
        QVERIFY(textOf("cardSummary").contains("'input.resize'"));
        QVERIFY(!find<QAbstractButton>("saveCard")->isEnabled());
        enter("input.resize", "36 x 64");
        QVERIFY(textOf("cardSummary").contains("[6, 3, 36, 64]"));
        finishDialog(editor);
        QVERIFY(comesToOpen(model));
        QCOMPARE(loadCard(model.toStdString()).input.resize, (Shape{36, 64}));
        attack(10);
        QCOMPARE(resultOf(run()).shape(), (Shape{6, 3, 72, 128}));
    }

    void thePreviewShowsChannelsAndPaddingAndCancelKeepsTheFile() {
        const QByteArray card = R"({"name": "Mine"} // as typed)";
        const QString model = copyModel(card);
        openInputs(model, writeScene(Qt::red, {64, 36}));
        QVERIFY(comesToOpen(model));
        press(Qt::CTRL | Qt::Key_K);
        CardDialog *editor = dialog();
        auto *preview = find<InputPreview>();
        const auto colourAtShare = [&](double down) {
            const QRectF place = preview->placeOf(0);
            return preview->grab().toImage().pixelColor(qRound(place.center().x()),
                                                        qRound(place.top() + down * place.height()));
        };
        QCOMPARE(colourAtShare(0.9), QColor(Qt::red));
        QTest::keyClick(find<QComboBox>("input.channels"), Qt::Key_Down);
        enter("input.pad_to", "72, 64");
        QCOMPARE(colourAtShare(0.4), QColor(Qt::blue));
        QCOMPARE(colourAtShare(0.6), QColor(Qt::black));
        QTest::keyClick(editor, Qt::Key_Escape);
        QCOMPARE(readFile(pathOf("own.json").toStdString(), "card"), card.toStdString());
    }

    void aMisspeltKeyIsNamedAndTheRestOfTheCardIsKept() {
        const QString model = copyModel(R"({"name": "Mine", "input": {"scale": 2, "maen": [1, 1, 1]}})");
        openInputs(model, writeScene(Qt::red, {64, 36}));
        waitForBanner("input.maen");
        click("remedy");
        CardDialog *editor = dialog();
        QVERIFY(textOf("cardPlace").contains("input.maen"));
        finishDialog(editor);
        QVERIFY(comesToOpen(model));
        QCOMPARE(run().job.spec.card.name, "Mine");
        QCOMPARE(run().job.spec.card.input.scale, 2);
    }
};

const bool HasCardEditorTest = addSuite<CardEditorTest, QApplication>("window/card_editor");

#include "test_card_editor.moc"
