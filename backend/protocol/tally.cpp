#include "protocol/tally.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace blindspot {

double Tally::operator[](std::string_view key) const {
    const auto found = totals.find(key);
    return found != totals.end() ? found->second : 0;
}

const std::vector<double> &Tally::perClass(std::string_view key) const {
    static const std::vector<double> none;
    const auto found = byClass.find(key);
    return found != byClass.end() ? found->second : none;
}

double Tally::frames() const { return (*this)[total::Frames]; }

Tally Tally::withoutClasses() const {
    Tally kept{.totals = totals, .head = head};
    std::ranges::transform(otherHeads, std::back_inserter(kept.otherHeads), &Tally::withoutClasses);
    return kept;
}

Tally Tally::withFewClasses() const {
    constexpr size_t MostClasses = 256;
    Tally kept{.totals = totals, .byClass = byClass, .head = head};
    for (auto &[key, counts] : kept.byClass) {
        if (counts.size() > MostClasses)
            counts = {std::accumulate(counts.begin(), counts.end(), 0.0)};
    }
    std::ranges::transform(otherHeads, std::back_inserter(kept.otherHeads), &Tally::withFewClasses);
    return kept;
}

std::string total::pathError(int second, bool isToTruth) {
    return (isToTruth ? "path_error_" : "clean_path_error_") + std::to_string(second);
}

std::string total::pathFrames(int second, bool isToTruth) { return pathError(second, isToTruth) + "_frames"; }

Tally &Tally::operator+=(const Tally &other) {
    if (head.empty())
        head = other.head;
    for (const auto &[key, more] : other.totals) {
        double &own = totals[key];
        if (key.starts_with("max."))
            own = std::max(own, more);
        else
            own = key.starts_with("norm.") ? std::hypot(own, more) : own + more;
    }
    for (const auto &[key, more] : other.byClass) {
        std::vector<double> &own = byClass[key];
        own.resize(std::max(own.size(), more.size()));
        std::ranges::transform(more, own, own.begin(), std::plus<>());
    }
    matches.insert(matches.end(), other.matches.begin(), other.matches.end());
    for (const Tally &more : other.otherHeads) {
        const auto own = std::ranges::find(otherHeads, more.head, &Tally::head);
        (own != otherHeads.end() ? *own : otherHeads.emplace_back(Tally{.head = more.head})) += more;
    }
    return *this;
}

} // namespace blindspot
