#include "protocol/codec.h"
#include "support.h"

#include <cmath>

using namespace blindspot;

namespace {

std::vector<Message> readByteByByte(const std::string &stream) {
    MessageReader reader;
    std::vector<Message> messages;
    for (const char byte : stream) {
        reader.space().front() = static_cast<std::byte>(byte);
        if (reader.advance(1))
            messages.push_back(reader.take());
    }
    return messages;
}

std::string streamOf(const Event &event) {
    const Message message = encode(event);
    const SharedBytes payload = message.joinedPayload();
    return streamHeader(message).append(reinterpret_cast<const char *>(payload.bytes.data()), payload.bytes.size());
}

} // namespace

class CodecTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void eventsSurviveAStreamInAnyPieces() {
        Step step{.index = 4, .seconds = 0.1 + 0.2, .cameras = {"front"}};
        step.prediction = {.loss = NAN, .figures = {{figure::Miou, 0.25}}, .classes = {{3}, std::vector{7, -1, 9}}};
        step.gradient = {{{1, 1, 3}, std::vector<uint8_t>{1, 2, 255}}, 4, 4e-8};
        const std::vector<Message> messages =
            readByteByByte(streamOf(step) + streamOf(Ended{Outcome::OverBudget, "größer", 5}));
        QCOMPARE(messages.size(), 2U);

        const auto read = std::get<Step>(decode<Event>(messages[0]));
        QVERIFY(read.index == 4 && read.seconds == step.seconds && read.gradient.top == 4e-8);
        QVERIFY(std::isnan(read.prediction.loss) && read.prediction[figure::Miou] == 0.25);
        QVERIFY(std::ranges::equal(read.prediction.classes.elements(), step.prediction.classes.elements()));
        QVERIFY(std::ranges::equal(read.gradient.levels.elements(), step.gradient.levels.elements()));
        QVERIFY(read.perturbation.levels.empty());
        const auto ended = std::get<Ended>(decode<Event>(messages[1]));
        QVERIFY(ended.outcome == Outcome::OverBudget && ended.message == "größer");
    }

    static void absentMembersKeepTheirDefaults() {
        const auto spec = decode<JobSpec>({R"({"attack": {"steps": 3}, "from_the_future": 1})", {}});
        QCOMPARE(spec.attack.steps, 3);
        QCOMPARE(spec.attack.eps, 8.0 / 255);
    }

    static void refusesWhatIsMalformed() {
        QVERIFY_THROWS_EXCEPTION(MalformedMessage, readByteByByte("Welcome to the server, and have a nice day"));
        QVERIFY_THROWS_EXCEPTION(MalformedMessage, decode<Event>({R"({"event": "party"})", {}}));
        for (const std::string index : {"4294967301", "1e308", "0.5"})
            QVERIFY_THROWS_EXCEPTION(MalformedMessage,
                                     decode<Event>({R"({"event": "step", "index": )" + index + "}", {}}));
        Message message = encode(Event(Given{{{"a", {{4}, std::vector<float>(4)}}}}));
        const auto read = [&](const std::string &type, const std::string &place) {
            message.json =
                R"({"event": "given", "arrays": [{"values": {"type": )" + ('"' + type) + "\", " + place + "}}]}";
            return std::get<Given>(decode<Event>(message)).arrays.at(0).values;
        };
        QCOMPARE(read("float32", R"("shape": [4], "offset": 0)").shape(), Shape{4});
        QVERIFY_THROWS_EXCEPTION(MalformedMessage, read("int32", R"("shape": [4], "offset": 0)"));
        for (const char *place :
             {R"("shape": [5], "offset": 0)", R"("shape": [1], "offset": 16)", R"("shape": [1], "offset": 2)",
              R"("shape": [-1, -1], "offset": 0)", R"("shape": [4294967296, 4294967296], "offset": 0)"})
            QVERIFY_THROWS_EXCEPTION(MalformedMessage, read("float32", place));
    }

    static void aViewIsNeverGivenToAnotherCamera() {
        const Frame frame{{"left", "back"}, {{2, 1, 1, 3}, std::vector<uint8_t>{1, 2, 3, 4, 5, 6}}};
        Message message = encode(frame);
        QVERIFY(decode<Frame>(message) == frame);
        const std::string order = R"(["left","back"])";
        message.json.replace(message.json.find(order), order.size(), R"(["back","left"])");
        QVERIFY_THROWS_EXCEPTION(MalformedMessage, decode<Frame>(message));
    }

    static void everyKindOfTaskComesBackAsItWent() {
        for (const Task &task : std::vector<Task>{task::Predict{}, task::Plan{}, task::Check{}, task::Gradient{3},
                                                  task::Attack{{{4, 2}}}, task::Sweep{{.count = 5}, {0.1, 0.2}},
                                                  task::Universal{{.count = 5}, 2}, task::MeanGradient{{.count = 7}}}) {
            const auto read = decode<JobSpec>(encode(JobSpec{task}));
            QCOMPARE(read.task.index(), task.index());
            QCOMPARE(read.stepCount(), JobSpec{task}.stepCount());
        }
    }

    static void talliesMergeByTheirKeysAndHeads() {
        const auto frame = [](double size, double changed) {
            return Tally{
                .totals = {{total::Frames, 1}, {total::Linf, size}, {total::L2, size}},
                .otherHeads = {{.totals = {{total::Cells, 10}, {total::ChangedCells, changed}}, .head = "map"}}};
        };
        const Event sent = Result{.curve = {{.attacked = frame(4, 1)}}};
        Tally sum = std::get<Result>(decode<Event>(encode(sent))).curve.at(0).attacked;
        const Prediction both = predictionOf(sum += frame(3, 4));
        QCOMPARE(both["linf"], 4);
        QCOMPARE(both["l2"], std::sqrt((16 + 9) / 2.0));
        QVERIFY(!both.has(figure::ChangedShare) && both.otherHeads.at(0).head == "map");
        QCOMPARE(both.otherHeads.at(0)[figure::ChangedShare], 0.25);
    }
};

const bool HasCodecTest = addSuite<CodecTest>("protocol/codec");

#include "test_codec.moc"
