#include "jobs/remote/questions.h"

#include "core/text.h"
#include "jobs/remote/answer.h"
#include "jobs/remote/link.h"
#include "protocol/codec.h"
#include "scene/sources.h"

namespace blindspot {

namespace {

using nlohmann::json;

class Connection {
public:
    explicit Connection(const std::string &host) : host_(host) { connectTo(hostNamed(host), Service::Answers, ssh_); }
    Connection(const Connection &) = delete;
    Connection &operator=(const Connection &) = delete;
    ~Connection() {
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
        Connection(spec_.host).ask("catalogue", spec_, progress).facts.get_to(catalogue);
        if (catalogue.frameNames.empty() || catalogue.sequences.empty() || catalogue.sequences.front().firstFrame != 0)
            throw MalformedMessage("the server's list of frames is not whole");
    }

    FrameOutline outline(size_t index, const IndexProgress &progress) override {
        JobSpec spec = spec_;
        spec.frame = static_cast<int>(index);
        const auto [facts, message] = Connection(spec.host).ask("frame", spec, progress);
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

} // namespace

JobSpec askForFiles(const JobSpec &typed, bool needsModel) {
    auto found = decode<JobSpec>(Connection(typed.host).ask(needsModel ? "model and scene" : "scene", typed).message);
    found.host = typed.host;
    found.isHostChosen = true;
    return found;
}

std::shared_ptr<const Scene> askForScene(const JobSpec &spec, const IndexProgress &progress) {
    return std::make_shared<const Scene>(spec.scene, spec.card, spec.host,
                                         std::make_shared<RemoteSource>(spec, progress));
}

std::string askForContentSha256(const JobSpec &spec) {
    return Connection(spec.host).ask("content", spec).facts.at("sha256");
}

DeviceList askForDevices(const std::string &host) {
    return decode<DeviceList>(Connection(host).ask("devices", {}).message);
}

} // namespace blindspot
