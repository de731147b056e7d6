#pragma once

#include "core/card.h"
#include "core/errors.h"
#include "core/json.h"
#include "core/text.h"

#include <algorithm>

namespace blindspot {

/// One JSON object of a card. Errors are the end of a sentence.
class CardSection {
public:
    CardSection(const nlohmann::json &object, std::string prefix) : object_(object), prefix_(std::move(prefix)) {}

    /// Reads `key` if it is there. `expected` describes the values that `isValid` accepts.
    template <class T, class Check> void read(const char *key, T &value, const char *expected, Check isValid) {
        known_.emplace_back(key);
        if (!has(key))
            return;
        const nlohmann::json &given = object_[key];
        try {
            given.get_to(value);
            // The comparison catches true, read as 1.
            if (nlohmann::json(value) == given && isValid(value))
                return;
        } catch (const nlohmann::json::type_error &) { // NOLINT(bugprone-empty-catch): reported below.
        }
        throw BadInput("has " + given.dump().substr(0, 60) + " for " + inQuotes(prefix_ + key) + ", which must be " +
                       expected);
    }

    template <class T> void read(const char *key, T &value, const char *expected) {
        read(key, value, expected, [](const T &) { return true; });
    }

    void choose(const char *key, std::string &value, const std::vector<std::string> &choices) {
        read(key, value, ('"' + joined(choices, R"(" or ")") + '"').c_str(),
             [&](const std::string &given) { return std::ranges::find(choices, given) != choices.end(); });
    }

    template <class T, class Check>
    void readOptional(const char *key, std::optional<T> &value, const char *expected, Check isValid) {
        T given{};
        read(key, given, expected, isValid);
        if (has(key))
            value = given;
    }

    /// Null if it is not there.
    template <class Check> nlohmann::json any(const char *key, const char *expected, Check isValid) {
        nlohmann::json value;
        read(key, value, expected, isValid);
        return value;
    }

    bool has(const char *key) const { return object_.contains(key) && !object_[key].is_null(); }

    nlohmann::json child(const char *key) {
        nlohmann::json object = nlohmann::json::object();
        read(key, object, "an object", [](const nlohmann::json &value) { return value.is_object(); });
        return object;
    }

    void rejectUnknownKeys() const {
        for (const auto &item : object_.items()) {
            if (std::ranges::find(known_, item.key()) == known_.end())
                throw BadInput("has the unknown key " + inQuotes(prefix_ + item.key()) + "; the keys there are " +
                               joined(known_));
        }
    }

private:
    const nlohmann::json &object_;
    std::string prefix_;
    std::vector<std::string> known_;
};

inline bool isPositive(double value) { return value > 0; }

void readOutputKey(CardSection &section, const char *key, std::string &value);

/// `prefix` is how errors name the object, as in "output.".
OutputCard readHead(const nlohmann::json &object, const std::string &prefix);

} // namespace blindspot
