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

template <class T> constexpr std::string_view TypeName{};
template <> constexpr std::string_view TypeName<uint8_t> = "uint8";
template <> constexpr std::string_view TypeName<int32_t> = "int32";
template <> constexpr std::string_view TypeName<float> = "float32";
template <> constexpr std::string_view TypeName<double> = "float64";

template <class T> using ByName = std::map<std::string, T, std::less<>>;

template <class T>
concept Tagged = requires(T variant) {
    { protocol::tagsOf(variant) } -> std::same_as<protocol::Tags<T>>;
};

class Writer {
public:
    template <class T> Message message(T value) {
        // Paths need not be UTF-8, and a message must still be sent if one turns up in an error.
        message_.json = write(value).dump(-1, ' ', false, json::error_handler_t::replace);
        return message_;
    }

private:
    template <class T> json writeFields(T &value) {
        json object = json::object();
        if constexpr (!std::is_empty_v<T>)
            protocol::fields(value, [&](const char *name, auto &&member) { object[name] = this->write(member); });
        return object;
    }

    template <class T> json write(T &value) {
        if constexpr (std::is_enum_v<T>)
            return protocol::namesOf(value).at(static_cast<size_t>(value));
        else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>)
            return value;
        else
            return writeFields(value);
    }

    template <class T> json write(std::optional<T> &value) { return value ? write(*value) : json(); }

    template <class T> json write(ByName<T> &values) { return values; }

    template <class T> json write(std::vector<T> &values) {
        json list = json::array();
        for (T &value : values)
            list.push_back(write(value));
        return list;
    }

    template <size_t Count> json write(std::array<double, Count> &values) { return values; }

    template <class T> json write(Array<T> &array) {
        if (array.empty())
            return {};
        const size_t gap = -message_.payloadSize() % ArrayAlignment;
        message_.payload.push_back({std::span(Padding).first(gap), nullptr});
        json place = {{"type", TypeName<T>}, {"shape", array.shape()}, {"offset", message_.payloadSize()}};
        message_.payload.push_back({std::as_bytes(array.elements()), std::make_shared<Array<T>>(array)});
        return place;
    }

    json write(protocol::Cameras &cameras) { return cameras_ = cameras.names; }

    template <class T> json write(protocol::ByCamera<T> &array) {
        if (array.views.empty())
            return {};
        if (array.views.shape().at(0) != std::ssize(cameras_))
            throw std::logic_error("An array's views are not those of its message's cameras.");
        json place = write(array.views);
        place["shape"].erase(0);
        json views;
        for (const std::string &camera : cameras_) {
            views[camera] = place;
            place["offset"] = place["offset"].get<size_t>() + array.views.slice(0).elements().size_bytes();
        }
        return views;
    }

    template <class... Alternatives> json write(std::variant<Alternatives...> &value) {
        json object = std::visit([this](auto &alternative) { return this->write(alternative); }, value);
        if constexpr (Tagged<std::variant<Alternatives...>>)
            object[protocol::tagsOf(value).key] = protocol::tagsOf(value).names.at(value.index());
        return object;
    }

    json write(JobSpec &spec) {
        json object = write(spec.task);
        if (spec.isOnDataSet()) {
            const json name = object["task"];
            object.erase("task");
            object = {{"task", name}, {"data_set", object}};
        }
        object.emplace("data_set", nullptr); // Scripts may count on these two.
        object.emplace("continuations", json::array());
        object.update(writeFields(spec));
        return object;
    }

    Message message_;
    std::vector<std::string> cameras_;
};

[[noreturn]] void rejectName(const std::string &name) {
    throw MalformedMessage("the name '" + name + "' is not known to this version");
}

/// Makes the variant the first of its alternatives that `isWanted`, and returns false if none is.
template <size_t Index = 0, class Variant> bool choose(Variant &value, const auto &isWanted) {
    if constexpr (Index < std::variant_size_v<Variant>) {
        value.template emplace<Index>();
        return isWanted() || choose<Index + 1>(value, isWanted);
    }
    return false;
}

class Reader {
public:
    Reader(const Message &message, Arrays arrays) : payload_(message.joinedPayload()), arrays_(arrays) {}

    template <class T> void read(const json &stored, T &value) {
        if constexpr (std::is_enum_v<T>) {
            const auto names = protocol::namesOf(value);
            const auto found = std::ranges::find(names, stored.get<std::string>());
            if (found == names.end())
                rejectName(stored);
            value = static_cast<T>(found - names.begin());
        } else if constexpr (std::is_floating_point_v<T>) {
            value = stored.is_null() ? NAN : stored.get<T>(); // JSON has only null for what is not finite.
        } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
            stored.get_to(value);
        } else {
            readFields(stored, value);
        }
    }

    template <class T> void read(const json &stored, std::optional<T> &value) {
        if (!stored.is_null())
            read(stored, value.emplace());
    }

    template <class T> void read(const json &stored, ByName<T> &values) {
        for (const auto &[name, element] : stored.get_ref<const json::object_t &>())
            read(element, values[name]);
    }

    template <class T> void read(const json &stored, std::vector<T> &values) {
        if (++depth_ > MostDepth)
            throw MalformedMessage("its lists are nested too deeply");
        values.clear();
        for (const json &element : stored)
            read(element, values.emplace_back());
        --depth_;
    }

    template <size_t Count> void read(const json &stored, std::array<double, Count> &values) {
        for (size_t index = 0; index < Count; ++index)
            read(stored.at(index), values.at(index));
    }

    template <class T> void read(const json &stored, Array<T> &array) {
        if (stored.is_null() || arrays_ == Arrays::Skip)
            return;
        if (const auto type = stored.at("type").get<std::string>(); type != TypeName<T>)
            throw MalformedMessage("an array is " + type + ", not " + std::string(TypeName<T>));
        const auto shape = stored.at("shape").get<Shape>();
        const auto offset = stored.at("offset").get<size_t>();
        size_t room = offset <= payload_.bytes.size() ? (payload_.bytes.size() - offset) / sizeof(T) : 0;
        for (const int64_t size : shape)
            room = size > 0 ? room / static_cast<size_t>(size) : 0;
        if (room == 0 || offset % sizeof(T) != 0)
            throw MalformedMessage("an array lies outside its message");
        const auto *first = reinterpret_cast<const T *>(payload_.bytes.data() + offset);
        array = Array<T>(shape, std::shared_ptr<const T>(payload_.owner, first));
    }

    void read(const json &stored, RealArray &array) {
        if (stored.is_object() && stored.at("type").get<std::string>() == TypeName<double>)
            array.emplace<Array<double>>();
        std::visit([&](auto &typed) { this->read(stored, typed); }, array);
    }

    void read(const json &stored, protocol::Cameras &cameras) { cameras.names = stored.get_to(cameras_); }

    /// Views that follow one another in the payload, as the writer leaves them, are one array without a copy.
    template <class T> void read(const json &stored, protocol::ByCamera<T> &array) {
        if (stored.is_null() || arrays_ == Arrays::Skip)
            return;
        Array<T> first;
        read(stored.at(cameras_.empty() ? "" : cameras_.front()), first);
        for (size_t index = 0; index < cameras_.size(); ++index) {
            Array<T> view;
            read(stored.at(cameras_[index]), view);
            if (view.empty() || view.shape() != first.shape() ||
                view.data() != first.data() + index * first.elements().size())
                throw MalformedMessage("its views differ in size, or are not in their cameras' order");
        }
        Shape shape = first.shape();
        shape.insert(shape.begin(), std::ssize(cameras_));
        array.views = Array<T>(shape, std::shared_ptr<const T>(payload_.owner, first.data()));
    }

    template <Tagged Variant> void read(const json &stored, Variant &value) {
        readVariant(stored, stored, value, [] { return true; });
    }

    void read(const json &stored, WorkerMessage &message) {
        if (stored.contains("query"))
            message.emplace<Query>();
        std::visit([&](auto &kind) { this->read(stored, kind); }, message);
    }

    void read(const json &stored, JobSpec &spec) {
        readFields(stored, spec);
        const bool hasFrames = stored.contains("data_set") && !stored["data_set"].is_null();
        if (stored.contains("task"))
            readVariant(stored, hasFrames ? stored["data_set"] : stored, spec.task,
                        [&] { return spec.isOnDataSet() == hasFrames; });
    }

private:
    static constexpr int MostDepth = 8;

    template <class T> void readFields(const json &stored, T &value) {
        if constexpr (!std::is_empty_v<T>)
            protocol::fields(value, [&](const char *name, auto &&member) {
                if (stored.contains(name))
                    this->read(stored[name], member);
            });
    }

    template <class Variant> void readVariant(const json &tagged, const json &members, Variant &value, auto fits) {
        const auto tags = protocol::tagsOf(value);
        const auto name = tagged.at(tags.key).template get<std::string>();
        if (!choose(value, [&] { return tags.names.at(value.index()) == name && fits(); }))
            rejectName(name);
        std::visit([&](auto &alternative) { this->read(members, alternative); }, value);
    }

    SharedBytes payload_;
    Arrays arrays_;
    std::vector<std::string> cameras_;
    int depth_ = 0;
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
template Message encode(const WorkerMessage &);
template WorkerMessage decode(const Message &, Arrays);
template Message encode(const DeviceList &);
template DeviceList decode(const Message &, Arrays);
template Request decode(const Message &, Arrays);
template JobSpec decode(const Message &, Arrays);
template Frame decode(const Message &, Arrays);
template Event decode(const Message &, Arrays);

} // namespace blindspot
