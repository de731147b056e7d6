#include "protocol/codec.h"

#include "core/json.h"
#include "core/sha256.h"
#include "protocol/fields.h"

#include <algorithm>
#include <cmath>

namespace blindspot {
namespace {

using nlohmann::json;

constexpr size_t ArrayAlignment = 8;
constexpr std::array<std::byte, ArrayAlignment> Padding{};

class Writer {
public:
    template <class T> Message message(T value) {
        // Paths need not be UTF-8, and a message must still be sent if one turns up in an error.
        message_.json = write(value).dump(-1, ' ', false, json::error_handler_t::replace);
        return message_;
    }

private:
    template <class T> json write(T &value) {
        if constexpr (std::is_enum_v<T>) {
            return protocol::namesOf(value).at(static_cast<size_t>(value));
        } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
            return value;
        } else {
            json object = json::object();
            protocol::fields(value, [&](const char *name, auto &member) { object[name] = this->write(member); });
            return object;
        }
    }

    template <class T> json write(std::optional<T> &value) { return value ? write(*value) : json(); }

    template <class T> json write(std::vector<T> &values) {
        json list = json::array();
        for (T &value : values)
            list.push_back(write(value));
        return list;
    }

    template <class T> json write(Array<T> &array) {
        if (array.empty())
            return {};
        const size_t gap = -message_.payloadSize() % ArrayAlignment;
        message_.payload.push_back({std::span(Padding).first(gap), nullptr});
        json place = {{"shape", array.shape()}, {"offset", message_.payloadSize()}};
        message_.payload.push_back({std::as_bytes(array.elements()), std::make_shared<Array<T>>(array)});
        return place;
    }

    json write(Event &event) {
        json object = std::visit([this](auto &alternative) { return this->write(alternative); }, event);
        object["event"] = protocol::EventNames.at(event.index());
        return object;
    }

    json write(Request &request) {
        return std::visit([this](auto &alternative) { return this->write(alternative); }, request);
    }

    Message message_;
};

size_t indexOfName(std::span<const std::string_view> names, const std::string &name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
        throw MalformedMessage("the name '" + name + "' is not known to this version");
    return static_cast<size_t>(found - names.begin());
}

class Reader {
public:
    Reader(const Message &message, Arrays arrays) : payload_(message.joinedPayload()), arrays_(arrays) {}

    template <class T> void read(const json &stored, T &value) {
        if constexpr (std::is_enum_v<T>) {
            value = static_cast<T>(indexOfName(protocol::namesOf(value), stored.get<std::string>()));
        } else if constexpr (std::is_floating_point_v<T>) {
            value = stored.is_null() ? NAN : stored.get<T>(); // JSON has only null for what is not finite.
        } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
            stored.get_to(value);
        } else {
            protocol::fields(value, [&](const char *name, auto &member) {
                if (stored.contains(name))
                    this->read(stored[name], member);
            });
        }
    }

    template <class T> void read(const json &stored, std::optional<T> &value) {
        if (!stored.is_null())
            read(stored, value.emplace());
    }

    template <class T> void read(const json &stored, std::vector<T> &values) {
        values.clear();
        for (const json &element : stored)
            read(element, values.emplace_back());
    }

    template <class T> void read(const json &stored, Array<T> &array) {
        if (stored.is_null() || arrays_ == Arrays::Skip)
            return;
        const auto shape = stored.at("shape").get<Shape>();
        const auto offset = stored.at("offset").get<size_t>();
        size_t room = offset <= payload_.bytes.size() ? (payload_.bytes.size() - offset) / sizeof(T) : 0;
        for (const int64_t size : shape)
            room = size > 0 ? room / static_cast<size_t>(size) : 0;
        if (room == 0 || offset % ArrayAlignment != 0)
            throw MalformedMessage("an array lies outside its message");
        const auto *first = reinterpret_cast<const T *>(payload_.bytes.data() + offset);
        array = Array<T>(shape, std::shared_ptr<const T>(payload_.owner, first));
    }

    template <size_t Index = 0> void read(const json &stored, Event &event) {
        if (indexOfName(protocol::EventNames, stored.at("event").get<std::string>()) == Index)
            read(stored, event.emplace<Index>());
        else if constexpr (Index + 1 < std::variant_size_v<Event>)
            read<Index + 1>(stored, event);
    }

    void read(const json &stored, Request &request) {
        if (stored.is_string())
            read(stored, request.emplace<Control>());
        else if (stored.contains("part"))
            read(stored, request.emplace<Part>());
        else if (stored.contains("fetched"))
            read(stored, request.emplace<FetchedFrame>());
        else if (stored.contains("end_step"))
            read(stored, request.emplace<Claimed>());
        else
            read(stored, request.emplace<Job>());
    }

private:
    SharedBytes payload_;
    Arrays arrays_;
};

} // namespace

template <class T> Message encode(const T &value) { return Writer().message(value); }

template <class T> T decode(const Message &message, Arrays arrays) {
    try {
        T value;
        Reader(message, arrays).read(json::parse(message.json), value);
        return value;
    } catch (const json::exception &error) {
        throw MalformedMessage(error.what());
    }
}

std::string sha256Of(const Message &message) {
    Sha256 hash;
    hash.add(std::as_bytes(std::span(message.json)));
    for (const SharedBytes &part : message.payload)
        hash.add(part.bytes);
    return hash.finish();
}

template Message encode(const Request &);
template Message encode(const JobSpec &);
template Message encode(const Frame &);
template Message encode(const Event &);
template Message encode(const DeviceList &);
template DeviceList decode(const Message &, Arrays);
template Request decode(const Message &, Arrays);
template JobSpec decode(const Message &, Arrays);
template Frame decode(const Message &, Arrays);
template Event decode(const Message &, Arrays);

} // namespace blindspot
