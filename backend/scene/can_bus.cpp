#include "scene/can_bus.h"

#include "core/errors.h"
#include "core/text.h"
#include "scene/json_table.h"

#include <algorithm>

namespace blindspot {

CanBus::CanBus(std::filesystem::path file) : file_(std::move(file)) {
    const auto add = [this](const TableRow &row) {
        const auto needed = [&](std::string_view key, size_t count) {
            std::vector<double> numbers = row.numbers(key, count);
            if (numbers.empty())
                throw BadInput("has no finite " + inQuotes(key));
            return numbers;
        };
        auto &message = messages_.emplace_back(needed("utime", 1).front(), std::vector<double>());
        for (const std::string_view key : {"accel", "rotation_rate", "vel"})
            std::ranges::copy(needed(key, 3), std::back_inserter(message.second));
    };
    readTable(file_, {"utime", "accel", "rotation_rate", "vel"}, add, [](size_t /*bytes*/) {});
}

std::vector<double> CanBus::after(double microseconds) const {
    const auto later =
        std::ranges::find_if(messages_, [&](const auto &message) { return message.first > microseconds; });
    if (later != messages_.end())
        return later->second;
    return messages_.empty() ? std::vector<double>() : messages_.back().second;
}

} // namespace blindspot
