#include "attack/live/python_link.h"

#include <ATen/ops/empty.h>
#include <array>
#include <cstring>
#include <map>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

namespace blindspot {
namespace {

const std::map<std::string, at::ScalarType> &linkTypes() {
    static const std::map<std::string, at::ScalarType> types{
        {"float32", at::kFloat}, {"float64", at::kDouble}, {"int64", at::kLong}, {"bool", at::kBool}};
    return types;
}

/// `transfer` is pread or pwrite.
template <class Transfer> void transferAll(Transfer transfer, int file, const at::Tensor &tensor, off_t &offset) {
    for (size_t done = 0; done < tensor.nbytes();) {
        const ssize_t count =
            transfer(file, static_cast<char *>(tensor.data_ptr()) + done, tensor.nbytes() - done, offset);
        if (count <= 0)
            throw std::system_error(count < 0 ? errno : EIO, std::generic_category(), "Shared memory cannot be used");
        done += static_cast<size_t>(count);
        offset += count;
    }
}

} // namespace

at::ScalarType PythonLink::typeNamed(const std::string &name) { return linkTypes().at(name); }

PythonLink::PythonLink(Descriptor socket)
    : socket_(std::move(socket)), memory_(memfd_create("blindspot-tensors", MFD_CLOEXEC)) {
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    const int shared = memory_.get();
    std::memcpy(CMSG_DATA(rights), &shared, sizeof shared);
    sendmsg(socket_.get(), &message, MSG_NOSIGNAL); // If it has gone already, the first request says so.
}

void PythonLink::send(const Message &message) {
    nlohmann::json fields = message.fields;
    fields["tensors"] = nlohmann::json::array();
    off_t offset = 0;
    for (const at::Tensor &tensor : message.tensors) {
        const auto type =
            std::ranges::find(linkTypes(), tensor.scalar_type(), [](const auto &own) { return own.second; });
        fields["tensors"].push_back({{"type", type->first}, {"shape", tensor.sizes().vec()}});
        transferAll(pwrite, memory_.get(), tensor.detach().cpu().contiguous(), offset);
    }
    const std::string line = fields.dump() + '\n';
    if (::send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL) != std::ssize(line))
        throw Closed();
}

PythonLink::Message PythonLink::receive(const std::function<void()> &whileWaiting) {
    constexpr int PatienceMilliseconds = 25;
    while (!line_.ends_with('\n')) {
        pollfd input{socket_.get(), POLLIN, 0};
        if (poll(&input, 1, PatienceMilliseconds) <= 0) {
            whileWaiting();
            continue;
        }
        std::array<char, 4096> block{};
        const ssize_t count = read(socket_.get(), block.data(), block.size());
        if (count <= 0)
            throw Closed();
        line_.append(block.data(), static_cast<size_t>(count));
    }
    Message message{nlohmann::json::parse(std::exchange(line_, {}))};
    off_t offset = 0;
    for (const nlohmann::json &own : message.fields.at("tensors")) {
        message.tensors.push_back(at::empty(own.at("shape").get<Shape>(), typeNamed(own.at("type"))));
        transferAll(pread, memory_.get(), message.tensors.back(), offset);
    }
    [[maybe_unused]] const int status = ftruncate(memory_.get(), 0);
    return message;
}

} // namespace blindspot
