#include "jobs/remote/questions.h"

#include "core/json.h"
#include "core/text.h"
#include "jobs/fingerprint.h"
#include "jobs/inputs.h"
#include "jobs/remote/link.h"
#include "jobs/workers/devices.h"
#include "protocol/codec.h"
#include "scene/sources.h"

#include <QDir>

// A question is a word and a JobSpec. The answer is JSON, after any number of reports of progress, and a message.
namespace blindspot {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sequence, name, description, firstFrame, frameCount, hasImages, split)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Catalogue, kind, sequences, frameNames, notes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lack, part, reason, isFault)

namespace {

using nlohmann::json;

struct Answer {
    json facts;
    Message message{"{}"};
};

Message messageOf(const json &facts) { return {facts.dump(-1, ' ', false, json::error_handler_t::replace)}; }

class Inquiry {
public:
    explicit Inquiry(const std::string &host) : host_(host) { connectTo(hostNamed(host), Service::Answers, ssh_); }
    Inquiry(const Inquiry &) = delete;
    Inquiry &operator=(const Inquiry &) = delete;
    ~Inquiry() {
        ssh_.kill();
        ssh_.waitForFinished();
    }

    Answer ask(const char *word, const JobSpec &spec, const IndexProgress &progress = {}) try {
        while (!takeGreeting(host_, ssh_))
            waitForMore();
        for (const Message &part : {messageOf(word), encode(spec)})
            ssh_.write(QByteArray::fromStdString(streamHeader(part)));
        json facts = json::parse(receive().json);
        for (; facts.is_number(); facts = json::parse(receive().json)) {
            if (progress)
                progress(facts.get<double>());
        }
        if (facts.is_string())
            throw BadInput("On the server " + inQuotes(host_) + ": " + facts.get<std::string>());
        return {facts, receive()};
    } catch (const json::exception &error) {
        throw MalformedMessage(error.what());
    }

private:
    void waitForMore() {
        constexpr int PatienceMilliseconds = 120000; // Indexing reports its progress far more often.
        if (!ssh_.waitForReadyRead(PatienceMilliseconds))
            throw BadInput(linkEndText(host_, ssh_, ssh_.readAllStandardError()));
    }

    Message receive() {
        for (MessageReader reader;;) {
            if (ssh_.bytesAvailable() == 0)
                waitForMore();
            const std::span<std::byte> space = reader.space();
            const qint64 count = ssh_.read(reinterpret_cast<char *>(space.data()), std::ssize(space));
            if (reader.advance(static_cast<size_t>(std::max<qint64>(count, 0))))
                return reader.take();
        }
    }

    std::string host_;
    QProcess ssh_;
};

class RemoteSource final : public FrameSource {
public:
    RemoteSource(JobSpec spec, const IndexProgress &progress) : spec_(std::move(spec)) {
        Inquiry(spec_.host).ask("catalogue", spec_, progress).facts.get_to(catalogue);
        if (catalogue.frameNames.empty() || catalogue.sequences.empty() || catalogue.sequences.front().firstFrame != 0)
            throw MalformedMessage("the server's list of frames is not whole");
    }

    FrameOutline outline(size_t index, const IndexProgress &progress) override {
        JobSpec spec = spec_;
        spec.frame = static_cast<int>(index);
        const auto [facts, message] = Inquiry(spec.host).ask("frame", spec, progress);
        const auto images = facts.at("images").get<std::vector<std::string>>();
        FrameOutline outline{
            decode<Frame>(message), {images.begin(), images.end()}, facts.at("why_no_images"), {}, facts.at("lacks")};
        if (images.size() != outline.frame.cameras.size() ||
            outline.frame.pixels.empty() == outline.whyNoImages.empty())
            throw MalformedMessage("the server's frame is not whole");
        return outline;
    }

private:
    JobSpec spec_;
};

Answer frameAnswer(const JobSpec &spec, const IndexProgress &progress) {
    FrameOutline outline = Scene(spec.scene, spec.card, progress).outline(spec.frame, progress);
    try {
        outline.frame = withPixels(outline);
    } catch (const BadInput &problem) {
        outline.whyNoImages = problem.what();
    }
    return {{{"images", std::vector<std::string>(outline.images.begin(), outline.images.end())},
             {"why_no_images", outline.whyNoImages},
             {"lacks", outline.lacks}},
            encode(outline.frame)};
}

std::string fromHome(const std::string &path) {
    return path.starts_with("~/") ? QDir::homePath().toStdString() + path.substr(1) : path;
}

Answer answerTo(const std::string &word, const JobSpec &spec, const IndexProgress &progress) {
    if (word == "devices")
        return {{}, encode(listDevices({}))};
    if (word == "catalogue")
        return {Scene(spec.scene, spec.card, progress).catalogue()};
    if (word == "content")
        return {json::object({{"sha256", contentSha256Of(spec, progress)}})};
    if (word == "frame")
        return frameAnswer(spec, progress);
    return {{}, encode(findFiles({fromHome(spec.model), fromHome(spec.scene)}, word == "model and scene"))};
}

} // namespace

JobSpec askForFiles(const JobSpec &typed, bool needsModel) {
    auto found = decode<JobSpec>(Inquiry(typed.host).ask(needsModel ? "model and scene" : "scene", typed).message);
    found.host = typed.host;
    found.isHostChosen = true;
    return found;
}

std::shared_ptr<const Scene> askForScene(const JobSpec &spec, const IndexProgress &progress) {
    return std::make_shared<const Scene>(spec.scene, spec.card, spec.host,
                                         std::make_shared<RemoteSource>(spec, progress));
}

std::string askForContentSha256(const JobSpec &spec) {
    return Inquiry(spec.host).ask("content", spec).facts.at("sha256");
}

DeviceList askForDevices(const std::string &host) {
    return decode<DeviceList>(Inquiry(host).ask("devices", {}).message);
}

void answerQuestion(Channel &channel) {
    const std::optional<Message> word = channel.receiveMessage(ServerPatience);
    const std::optional<Message> spec = word ? channel.receiveMessage(ServerPatience) : std::nullopt;
    if (!word || !spec)
        return;
    const auto report = [&channel, percent = -1](double share) mutable {
        if (channel.isClosed())
            throw Cancelled();
        if (const auto now = static_cast<int>(share * 100); std::exchange(percent, now) != now)
            channel.send(messageOf(share));
    };
    try {
        const Answer answer = answerTo(json::parse(word->json), decode<JobSpec>(*spec), report);
        channel.send(messageOf(answer.facts));
        channel.send(answer.message);
    } catch (const std::exception &error) {
        channel.send(messageOf(error.what()));
    }
}

} // namespace blindspot
