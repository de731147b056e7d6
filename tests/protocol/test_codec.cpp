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
        Step step{.index = 4, .seconds = 0.1 + 0.2};
        step.prediction = {.loss = NAN, .miou = 0.25, .classes = {{3}, std::vector{7, -1, 9}}};
        step.gradient = {{{1, 1, 3}, std::vector<uint8_t>{1, 2, 255}}, 4, 4e-8};
        const std::vector<Message> messages =
            readByteByByte(streamOf(step) + streamOf(Ended{Outcome::OverBudget, "größer", 5}));
        QCOMPARE(messages.size(), 2U);

        const auto read = std::get<Step>(decode<Event>(messages[0]));
        QVERIFY(read.index == 4 && read.seconds == step.seconds && read.gradient.top == 4e-8);
        QVERIFY(std::isnan(read.prediction.loss) && read.prediction.miou == 0.25);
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
        Message message = encode(Event(Result{{{2, 2}, std::vector<float>(4)}, {}}));
        for (const char *array :
             {R"({"shape": [5], "offset": 0})", R"({"shape": [1], "offset": 16})",
              R"({"shape": [-1, -1], "offset": 0})", R"({"shape": [4294967296, 4294967296], "offset": 0})"}) {
            message.json = std::string(R"({"event": "result", "values": )") + array + "}";
            QVERIFY_THROWS_EXCEPTION(MalformedMessage, decode<Event>(message));
        }
    }
};

const bool HasCodecTest = addSuite<CodecTest>("protocol/codec");

#include "test_codec.moc"
