#include "core/card.h"
#include "support.h"

#include <QTemporaryDir>

using namespace blindspot;

namespace {

Card cardFrom(const QByteArray &text) {
    const QTemporaryDir folder;
    writeFile(folder.filePath("m.json").toStdString(), text);
    return loadCardBeside(folder.filePath("m.pt2").toStdString());
}

} // namespace

class CardTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void aModelNeedsNoCard() {
        const Card card = loadCardBeside(TEST_MODELS "/classifier.pt2");
        QCOMPARE(card.cameras.at(2), "CAM_FRONT_LEFT");
        QCOMPARE(card.input.scale, 1);
    }

    static void readsACardAsWindowsSavesIt() {
        const Card card = cardFrom(
            "\xEF\xBB\xBF{\r\n// For TPVFormer\r\n\"cameras\": [\"b\", \"a\"], \"input\": {\"channels\": \"bgr\", "
            "\"scale\": 255, \"mean\": [1, 2.5, 3], \"std\": null, \"pad_to\": [928.0, 1600]}}\r\n");
        QCOMPARE(card.cameras, (std::vector<std::string>{"b", "a"}));
        QCOMPARE(card.input.channels, "bgr");
        QCOMPARE(card.input.scale, 255);
        QCOMPARE(card.input.mean, (std::vector{1.0, 2.5, 3.0}));
        QVERIFY(card.input.deviation.empty());
        QCOMPARE(card.input.padTo, (std::vector<int64_t>{928, 1600}));
    }

    static void namesWhatIsWrong_data() {
        QTest::addColumn<QByteArray>("text");
        QTest::addColumn<QString>("cause");
        const auto row = [](const char *text, const char *cause) { QTest::newRow(cause) << QByteArray(text) << cause; };
        row(R"({"input": {"maen": [1, 2, 3]}})", "unknown key 'input.maen'");
        row(R"({"input": {"std": [1, 0, 1]}})", "'input.std'");
        row(R"({"input": {"pad_to": [9.5, 3]}})", "'input.pad_to'");
        row(R"({"input": {"scale": "255"}})", "'input.scale'");
        row(R"({"cameras": ["../front"]})", "'cameras'");
        row(R"({"output": {"colours": ["red"]}})", "'output.colours'");
        row("{\n\"name\": }", "line 2");
        row("[]", "one JSON object");
        QTest::newRow("deep") << QByteArray(100000, '[') << "nested";
    }

    static void namesWhatIsWrong() {
        QFETCH(const QByteArray, text);
        QFETCH(const QString, cause);
        VERIFY_CONTAINS(refusalOf([&] { cardFrom(text); }), cause);
        VERIFY_CONTAINS(refusalOf([&] { cardFrom(text); }), "m.json");
    }
};

QTEST_GUILESS_MAIN(CardTest)
#include "test_card.moc"
