#include "core/text.h"
#include "jobs/options/options.h"
#include "support.h"

namespace blindspot {

class OptionsTest : public QObject {
    Q_OBJECT

    Frame frame_{{"CAM_FRONT", "CAM_BACK"}, {{2, 10, 20, 3}, std::vector<uint8_t>(1200)}, {}};

private Q_SLOTS:
    static void readsPixelAmounts() {
        QCOMPARE(parsePixelAmount("--eps", "8/255"), 8.0 / 255);
        QCOMPARE(parsePixelAmount("--eps", "0.5 / 255"), 0.5 / 255);
        QCOMPARE(parsePixelAmount("--eps", "2e-3"), 0.002);
        VERIFY_CONTAINS(refusalOf([] { parsePixelAmount("--eps", "8"); }), "did you mean 8/255?");
        for (const char *text : {"", "-0.1", "nan", "1/0", "1/2/3", "0,03", "0,003", "300/255", "eight"})
            VERIFY_CONTAINS(refusalOf([&] { parsePixelAmount("--eps", text); }), "--eps");
    }

    static void readsAmountsOfMemory() {
        QCOMPARE(parseBytes("--budget", "3GiB"), 3 * GiB);
        QCOMPARE(parseBytes("--budget", "1.5g"), 1536 * MiB);
        QCOMPARE(parseBytes("--budget", "800 MB"), 800000000);
        QCOMPARE(parseBytes("--budget", "3221225472"), 3 * GiB);
        for (const char *text : {"3", "GiB", "-1GiB", "0GiB", "3 gallons"})
            VERIFY_CONTAINS(refusalOf([&] { parseBytes("--budget", text); }), "such as 3GiB");
    }

    void selectsTheUnion() {
        QCOMPARE(parseSelection({}, {}, frame_).views, frame_.cameras);
        const Selection selection = parseSelection({"back"}, {"CAM_FRONT:0,0,10,5", "front:5,0,10,5"}, frame_);
        QCOMPARE(selection.views, std::vector<std::string>{"CAM_BACK"});
        QCOMPARE(std::ranges::count(selectionMask(selection, frame_, "CAM_FRONT").elements(), 1), 75);
        const Array<uint8_t> mask = selectionMask(selection, frame_, "CAM_FRONT");
        QVERIFY(mask.slice(4).data()[14] == 1 && mask.slice(4).data()[15] == 0 && mask.slice(5).data()[0] == 0);
    }

    void refusesRegionsThatAreNotInside() {
        QCOMPARE(parseSelection({}, {"CAM_BACK:19,9,1,1"}, frame_).regions.size(), 1U);
        for (const char *text :
             {"CAM_BACK:19,9,2,1", "CAM_BACK:19,9,1,2", "CAM_BACK:-1,0,5,5", "CAM_BACK:999999999,0,999999999,1"})
            VERIFY_CONTAINS(refusalOf([&] { parseSelection({}, {text}, frame_); }), "outside its 20x10 image");
        for (const char *text :
             {"CAM_BACK:1,1,0,1", "CAM_BACK:1,1,1", "1,1,1,1", "CAM_TOP:1,1,1,1", "CAM_BACK:1.5,1,1,1"})
            VERIFY_CONTAINS(refusalOf([&] { parseSelection({}, {text}, frame_); }), "--region");
    }
};

const bool HasOptionsTest = addSuite<OptionsTest>("jobs/options");

} // namespace blindspot

#include "test_options.moc"
