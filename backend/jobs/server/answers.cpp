#include "jobs/server/answers.h"

#include "core/errors.h"
#include "jobs/options/fingerprint.h"
#include "jobs/options/inputs.h"
#include "jobs/remote/answer.h"
#include "jobs/remote/link.h"
#include "jobs/workers/devices.h"
#include "protocol/codec.h"

#include <QDir>

namespace blindspot {
namespace {

using nlohmann::json;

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
