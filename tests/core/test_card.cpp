#include "core/array.h"
#include "core/card_text.h"
#include "core/head_proposal.h"
#include "core/input_geometry.h"
#include "scene/card_file.h"
#include "support.h"

#include <QTemporaryDir>

using namespace blindspot;

namespace {

Card cardFrom(const QByteArray &text) {
    const QTemporaryDir folder;
    writeFile(folder.filePath("m.json").toStdString(), text);
    return loadCard(folder.filePath("m.pt2").toStdString());
}

} // namespace

class CardTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void aModelNeedsNoCard() {
        const Card card = loadCard(TEST_MODELS "/classifier.pt2");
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

    static void whatIsWrittenReadsBack() {
        const Card card = cardFrom(R"({"name": "ü \u0022x\u0022", "cameras": ["a"],
            "input": {"resize": 256, "interpolation": "bicubic", "antialias": true,
                      "crop": [1, 2, 3, 4], "layout": "channels-last", "batch_axis": false},
            "arguments": ["lidar2img", "images", {"from": "points", "columns": 5}, {"constant": [[1, 2], [3, 4.5]]},
                          {"constant": true}, {"constant": 7, "shape": [2, 3], "dtype": "int64"}],
            "output": {"kind": "points", "logits": "aux.0", "boxes": 3, "class_axis": -1, "threshold": 0.3,
                       "grid": {"frame": "ego", "axes": "zyx", "range": [-1, -2, -3, 1, 2, 3]}, "ignored_label": 0}})");
        QCOMPARE(card.arguments.at(3).shape, (Shape{2, 2}));
        QCOMPARE(card.arguments.at(3).values, (std::vector{1.0, 2.0, 3.0, 4.5}));
        QCOMPARE(card.output.boxes, "3");
        QCOMPARE(parseCard(cardText(card)), card);
        QCOMPARE(cardText({}), "{\n}\n");
    }

    static void headsAndNestedArgumentsReadBack() {
        const Card card = cardFrom(R"({"input": {"channels": "grey", "mean": 0.4},
            "arguments": [{"rig": ["cam2first.rotation", {"constant": 1}], "image": "images"}, "level2cam"],
            "heads": [{"name": "map", "truth": "cvt", "classes": ["vehicle"], "min_visibility": 3},
                      {"name": "street", "logits": 0, "label_map": "cityscapes", "weight": 0},
                      {"name": "far", "kind": "depth", "encoding": "log", "align": "median", "label_map": "none"}]})");
        QCOMPARE(card.arguments.at(2).path, (std::vector<std::string>{"0", "rig", "1"}));
        QCOMPARE(card.output.grid.value_or(GridCard()).reversed, "xy");
        QCOMPARE(card.head("street").labelMap.at(26), 13);
        QCOMPARE(card.head("far").logits, "far");
        QCOMPARE(parseCard(cardText(card)), card);
        QCOMPARE(cardFrom(R"({"arguments": [{}]})"), Card());
    }

    static void detectorsAndHistoryReadBack() {
        const Card card = cardFrom(R"({"input": {"frames": 2},
            "arguments": ["images", {"from": "state", "output": 2, "shape": [1, 4]}, "previous2ego.rotation", "can_bus"],
            "heads": [{"name": "cars", "kind": "boxes3d", "code": "centerpoint", "frame": "ego", "convention": "mmdet3d-1",
                       "nms": 0.1, "max_boxes": 50},
                      {"name": "signs", "kind": "boxes", "code": "retinanet", "anchors": "anchors"}]})");
        QVERIFY(card.hasHistory());
        QCOMPARE(card.arguments.at(1).output, "2");
        QCOMPARE(card.output.classes.at(8), "pedestrian");
        QCOMPARE(card.output.boxGrid().frame, "ego");
        QCOMPARE(parseCard(cardText(card)), card);
        QVERIFY(!cardFrom(R"({"arguments": ["images", "ego2global"]})").hasHistory());
    }

    static void detectorsAreProposedByTheirShapesAndNames() {
        const auto proposed = [](const std::vector<OutputInfo> &outputs) {
            std::string heads;
            for (size_t place = 0; place < outputs.size(); ++place) {
                if (const std::optional<OutputCard> head = proposeHead(outputs, place, 6).head)
                    heads += head->code + ' ' + head->logits + ' ' + head->boxes + ';';
            }
            return heads;
        };
        QCOMPARE(proposed({{"0", {6, 1, 900, 10}}, {"1", {6, 1, 900, 10}}}), "detr3d 0 1;");
        QCOMPARE(proposed({{"boxes", {1, 900, 10}}, {"scores", {1, 900, 10}}}), "detr3d scores boxes;");
        QCOMPARE(proposed({{"0.rot", {1, 2, 8, 8}}, {"0.heatmap", {1, 1, 8, 8}}, {"1.heatmap", {1, 2, 8, 8}}}),
                 "centerpoint 0.heatmap 1;");
        QCOMPARE(proposed({{"", {6, 84, 8400}}}), "yolov8 0 1;");
        QCOMPARE(proposed({{"", {6, 25200, 85}}}), "yolov5 0 1;");
        QCOMPARE(proposed({{"0", {6, 5000, 91}}, {"1", {6, 5000, 4}}, {"2", {5000, 4}}}), "retinanet 0 1;");
    }

    static void resizesAndCropsAsTorchvisionDoes() {
        const InputGeometry geometry({.resize = {256}, .crop = {224, 224}}, {900, 1600});
        QCOMPARE(geometry.resized, (Extent{256, 455}));
        QCOMPARE(std::pair(geometry.top, geometry.left), (std::pair<int64_t, int64_t>(16, 116)));
        QVERIFY(geometry.problem().empty());
        VERIFY_CONTAINS(QString::fromStdString(InputGeometry({.crop = {9, 0, 2, 2}}, {10, 10}).problem()), "crop");
        VERIFY_CONTAINS(QString::fromStdString(InputGeometry({.resize = {999}}, {1, 99}).problem()), "limit");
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
        row(R"({"input": {"resize": [99999, 2]}})", "'input.resize'");
        row(R"({"arguments": ["images", "lidar2image"]})", "lidar2img");
        row(R"({"arguments": ["points"]})", "once among");
        row(R"({"arguments": ["images", {"constant": [[1, 2], [3]]}]})", "equally long");
        row(R"({"arguments": ["images", {"constant": [1, 2], "shape": [3]}]})", "'arguments[1].shape'");
        row(R"({"output": {"grid": {"axes": "xxz"}}})", "'output.grid.axes'");
        row(R"({"output": {"grid": {}}})", "output.grid.range");
        row(R"({"arguments": [{"image": "images", "lens": "intrinsics.rotation"}]})", "'arguments[0].lens.from'");
        row(R"({"heads": [{"name": "a"}, {"name": "a"}]})", "'heads[1]'");
        row(R"({"heads": [{"name": "a"}, {"name": "b"}], "output": {}})", "both 'output' and 'heads'");
        row(R"({"output": {"kind": "trajectory"}})", "needs 'output.frame'");
        row(R"({"output": {"truth": "cvt"}})", "without 'output.classes'");
        row(R"({"input": {"channels": "grey", "mean": [1, 2, 3]}})", "must be one number");
        row(R"({"output": {"code": "yolov8"}})", "keys of a detector");
        row(R"({"output": {"kind": "boxes3d", "code": "detr3d", "max_boxes": 501}})", "from 1 to 500");
        row(R"({"arguments": ["images", "can_bus.rotation"]})", "'arguments[1].from'");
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

const bool HasCardTest = addSuite<CardTest>("core/card");

#include "test_card.moc"
