#include "attack/live/live_module.h"

#include "core/files.h"
#include "core/model_name.h"
#include "core/text.h"

#include <array>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace blindspot {
namespace {

std::filesystem::file_time_type timeOfSource(const std::string &model) {
    std::error_code reportedOnLoading;
    return std::filesystem::last_write_time(modelFileOf(model), reportedOnLoading);
}

} // namespace

LiveModule::LiveModule(std::string model, std::string python, Device &device, StopCheck checkStop) try
    : model_(std::move(model)), python_(std::move(python)), device_(device), deviceName_(device.torchDevice()),
      checkStop_(std::move(checkStop)), modified_(timeOfSource(model_)), link_(connect()) {
    const nlohmann::json opened =
        ask("open", {{{"protocol", PythonLink::Protocol}, {"device", deviceName_.str()}}}).fields;
    identity_ = {opened.at("sha256"),   opened.at("source_sha256"), opened.at("weight_bytes"),
                 opened.at("versions"), opened.at("threads"),       opened.at("is_double")};
} catch (const ModelFailed &failure) {
    throw BadInput(failure.what());
}

Descriptor LiveModule::connect() {
    if (python_.empty())
        throw BadInput(ungivenModelText(model_));
    const std::filesystem::path file = modelFileOf(model_);
    requireReadableFile(file, "model file");
    if (std::error_code ignored; std::filesystem::is_socket(file.string() + ".socket", ignored)) {
        // Through a descriptor, since a socket's address is too short for some paths.
        const Descriptor place(open((file.string() + ".socket").c_str(), O_PATH | O_CLOEXEC));
        sockaddr_un address{AF_UNIX};
        ("/proc/self/fd/" + std::to_string(place.get()))
            .copy(static_cast<char *>(address.sun_path), sizeof address.sun_path - 1);
        Descriptor own(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
        ucred peer{};
        socklen_t size = sizeof peer;
        if (::connect(own.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0 ||
            getsockopt(own.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != getuid())
            throw BadInput("The script that served the model " + inQuotes(model_) + " has ended.");
        processId_ = peer.pid;
        return own;
    }
    std::array ends{-1, -1};
    Descriptor own(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? ends[0] : -1);
    process_.emplace(python_, model_, Descriptor(ends[1]));
    return own;
}

bool LiveModule::serves(const std::string &model, const std::string &python, const Device &device) const {
    return !hasGone_ && model == model_ && python == python_ && &device == &device_ &&
           device.torchDevice() == deviceName_ && timeOfSource(model) == modified_;
}

LiveModule::Message LiveModule::awaitReply(Phase phase, const std::function<void(const Message &)> &onModule) {
    while (true) {
        awaitsReply_ = true;
        Message reply = link_.receive([&] { checkStop_(phase); });
        awaitsReply_ = reply.fields.contains("module");
        if (!awaitsReply_)
            return reply;
        link_.send({});
        if (onModule)
            onModule(reply);
    }
}

LiveModule::Message LiveModule::ask(const char *what, Message request, Phase phase,
                                    const std::function<void(const Message &)> &onModule) try {
    checkStop_(phase);
    if (awaitsReply_)
        awaitReply(Phase::Other, {});
    request.fields["do"] = what;
    link_.send(request);
    const auto isLarge = [](const at::Tensor &tensor) { return std::cmp_greater(tensor.nbytes(), 32 * MiB); };
    const bool hasLarge = std::ranges::any_of(request.tensors, isLarge);
    request.tensors.clear();
    if (hasLarge) // The plan gives Python what the card's steps have freed.
        device_.trim();
    const int64_t waitingBytes = device_.use().totalBytes;
    Message reply = awaitReply(phase, onModule);
    const nlohmann::json &fields = reply.fields;
    if (process_) {
        process_->forgetOutput();
        processId_ = fields.value("process", processId_); // A wrapper may have started it as a process of its own.
    }
    const int64_t peakBytes = fields.at("peak_bytes").get<int64_t>() + waitingBytes;
    peakBytes_ = std::max(peakBytes_, peakBytes);
    memory_.update({fields.at("bytes"), peakBytes, fields.at("foreign_bytes"), deviceName_.is_cpu() ? processId_ : 0});
    const std::string subject = "The model " + inQuotes(model_) + ' ';
    if (fields.contains("refusal"))
        throw BadInput(subject + fields.at("refusal").get<std::string>() + '.');
    if (fields.value("out_of_memory", false))
        throw OverBudget(subject + "ran out of memory even with the leanest plan; select fewer views.\n" +
                         fields.at("error").get<std::string>());
    if (fields.contains("error"))
        throw Raised(subject + "raised an exception:\n" + fields.at("error").get<std::string>(),
                     fields.at("calls_made"));
    return reply;
} catch (const PythonLink::Closed &) {
    hasGone_ = true;
    const std::string end = process_ ? process_->describeEnd() : "has ended.";
    process_.reset();
    throw ModelFailed("The Python that ran the model " + inQuotes(model_) + ' ' + end);
}

} // namespace blindspot
