#include "core/detection_metrics.h"

#include "core/world_box.h"

#include <cmath>
#include <tuple>

namespace blindspot {
namespace {

constexpr size_t RecallSteps = 100;
constexpr size_t FirstCountedStep = 11; ///< nuScenes leaves out recall and precision up to 10%.
constexpr double LeastPrecision = 0.1;
constexpr double WeightOfMap = 5;
constexpr size_t CocoIous = 10; ///< From 0.5 to 0.95.
constexpr size_t LeftOutBit = 16;

struct RankedBox {
    double score = 0;
    uint32_t hits = 0;
    const double *errors = nullptr; ///< If it has any.

    bool has(size_t bit) const { return (hits >> bit & 1U) != 0; }
};

struct RankedClass {
    double trueCount = 0;
    std::vector<RankedBox> boxes; ///< The most confident first.
};

template <class T> std::string_view bytesIn(const Array<T> &array) {
    return {reinterpret_cast<const char *>(array.data()), array.elements().size_bytes()};
}

/// By number. Frames that share one are told apart by their contents, so that the order of merging never shows.
std::vector<const Matches *> inFrameOrder(std::span<const Matches> frames) {
    std::vector<const Matches *> sorted;
    for (const Matches &frame : frames)
        sorted.push_back(&frame);
    std::ranges::sort(sorted, {}, [](const Matches *frame) {
        return std::tuple(frame->frame, bytesIn(frame->scores), bytesIn(frame->labels), bytesIn(frame->hits),
                          bytesIn(frame->errors));
    });
    return sorted;
}

/// A damaged project's arrays need not fit one another.
void addToClasses(const Matches &frame, std::vector<RankedClass> &classes) {
    const std::span<const int32_t> counts = frame.trueCounts.elements();
    for (size_t label = 0; label < counts.size(); ++label)
        classes[label].trueCount += std::max(counts[label], 0);
    std::span<const double> errors = frame.errors.elements();
    const size_t count =
        std::min({frame.labels.elements().size(), frame.scores.elements().size(), frame.hits.elements().size()});
    for (size_t place = 0; place < count; ++place) {
        RankedBox box{frame.scores.data()[place], static_cast<uint32_t>(frame.hits.data()[place])};
        if (box.has(DistanceOfErrors) && errors.size() >= ErrorKeys.size()) {
            box.errors = errors.data();
            errors = errors.subspan(ErrorKeys.size());
        }
        if (const auto label = static_cast<size_t>(frame.labels.data()[place]);
            label < classes.size() && !std::isnan(box.score))
            classes[label].boxes.push_back(box);
    }
}

/// Of equal scores, the devkit takes the later first, and pycocotools the earlier.
std::vector<RankedClass> rankByClass(std::span<const Matches> frames, bool isLaterFirst) {
    size_t classCount = 0;
    for (const Matches &frame : frames)
        classCount = std::max(classCount, frame.trueCounts.elements().size());
    std::vector<RankedClass> classes(classCount);
    for (const Matches *frame : inFrameOrder(frames))
        addToClasses(*frame, classes);
    for (RankedClass &ranked : classes) {
        if (isLaterFirst)
            std::ranges::reverse(ranked.boxes);
        std::ranges::stable_sort(ranked.boxes, std::greater(), &RankedBox::score);
    }
    return classes;
}

/// With the rounding of numpy.linspace, which decides on which side of a recall such as 7/100 it falls.
double recallAt(size_t step) { return static_cast<double>(step) * (1.0 / RecallSteps); }

double meanOfKnown(std::span<const double> numbers) {
    double sum = 0;
    double count = 0;
    for (const double number : numbers) {
        sum += std::isnan(number) ? 0 : number;
        count += std::isnan(number) ? 0 : 1;
    }
    return sum / count;
}

/// As numpy.interp: `xs` never fall, and of equal ones the last counts.
double interpolated(double x, std::span<const double> xs, std::span<const double> ys) {
    const auto after = static_cast<size_t>(std::ranges::upper_bound(xs, x) - xs.begin());
    if (after == 0)
        return ys.front();
    const size_t before = after - 1;
    if (after == xs.size() || xs[before] == x)
        return ys[before];
    return (ys[after] - ys[before]) / (xs[after] - xs[before]) * (x - xs[before]) + ys[before];
}

/// After each box that is not left out.
struct RecallCurve {
    std::vector<double> recall;
    std::vector<double> precision;
    std::vector<double> scores;

    RecallCurve(const RankedClass &ranked, size_t level) {
        double right = 0;
        for (const RankedBox &box : ranked.boxes) {
            if (box.has(LeftOutBit + level) || ranked.trueCount == 0)
                continue;
            right += box.has(level) ? 1 : 0;
            recall.push_back(right / ranked.trueCount);
            precision.push_back(right / static_cast<double>(recall.size()));
            scores.push_back(box.score);
        }
    }

    /// One of its lists at the steps of recall that nuScenes counts, and 0 at those that are never reached.
    std::vector<double> atCountedSteps(const std::vector<double> &values) const {
        std::vector<double> found;
        for (size_t step = FirstCountedStep; step <= RecallSteps; ++step) {
            const bool isReached = !recall.empty() && recallAt(step) <= recall.back();
            found.push_back(isReached ? interpolated(recallAt(step), recall, values) : 0);
        }
        return found;
    }
};

double nuScenesAp(const RecallCurve &curve) {
    std::vector<double> precision = curve.atCountedSteps(curve.precision);
    for (double &value : precision)
        value = std::max(value - LeastPrecision, 0.0);
    return meanOfKnown(precision) / (1 - LeastPrecision);
}

/// The running mean of one error over the matches, averaged over the scores at which each step of recall is reached.
double nuScenesError(const RankedClass &ranked, std::vector<double> stepScores, size_t error) {
    std::vector<double> scores;
    std::vector<double> means;
    double sum = 0;
    double count = 0;
    for (const RankedBox &box : ranked.boxes) {
        if (box.errors == nullptr)
            continue;
        if (!std::isnan(box.errors[error])) {
            sum += box.errors[error];
            ++count;
        }
        scores.push_back(box.score);
        means.push_back(count > 0 ? sum / count : 0);
    }
    while (!stepScores.empty() && stepScores.back() == 0)
        stepScores.pop_back();
    if (count == 0 || stepScores.empty())
        return 1;
    std::ranges::reverse(scores);
    std::ranges::reverse(means);
    for (double &value : stepScores)
        value = interpolated(value, scores, means);
    return meanOfKnown(stepScores);
}

/// Cones have no heading, and neither they nor barriers move or have attributes.
bool hasError(std::string_view className, std::string_view key) {
    const bool isOfMotion = key == "ave" || key == "aae";
    return className == "traffic_cone" ? !isOfMotion && key != "aoe" : className != "barrier" || !isOfMotion;
}

DetectionMetrics nuScenesMetrics(std::vector<RankedClass> classes) {
    classes.resize(DetectionClasses.size());
    std::vector<double> table;
    std::vector<double> aps;
    std::array<std::vector<double>, ErrorKeys.size()> errors;
    for (size_t label = 0; label < classes.size(); ++label) {
        std::vector<double> stepScores;
        for (size_t level = 0; level < MatchDistances.size(); ++level) {
            const RecallCurve curve(classes[label], level);
            table.push_back(aps.emplace_back(nuScenesAp(curve)));
            if (level == DistanceOfErrors)
                stepScores = curve.atCountedSteps(curve.scores);
        }
        for (size_t error = 0; error < errors.size(); ++error) {
            const bool applies = hasError(DetectionClasses.at(label), ErrorKeys.at(error));
            table.push_back(
                errors.at(error).emplace_back(applies ? nuScenesError(classes[label], stepScores, error) : NAN));
        }
    }
    DetectionMetrics metrics{.byClass = {{std::ssize(classes), MatchDistances.size() + ErrorKeys.size()}, table}};
    double total = WeightOfMap * (metrics.figures["map"] = meanOfKnown(aps));
    for (size_t error = 0; error < errors.size(); ++error) {
        const double mean = metrics.figures["m" + std::string(ErrorKeys.at(error))] = meanOfKnown(errors.at(error));
        total += std::max(0.0, 1 - mean);
    }
    metrics.figures["nds"] = total / (WeightOfMap + ErrorKeys.size());
    metrics.figures["map_classes"] = static_cast<double>(
        std::ranges::count_if(classes, [](const RankedClass &ranked) { return ranked.trueCount > 0; }));
    return metrics;
}

/// The mean, over the steps of recall, of the best precision at that recall or beyond.
double cocoAp(RecallCurve curve) {
    std::vector<double> &best = curve.precision;
    std::inclusive_scan(best.rbegin(), best.rend(), best.rbegin(),
                        [](double later, double own) { return std::max(later, own); });
    double sum = 0;
    for (size_t step = 0; step <= RecallSteps; ++step) {
        const auto place =
            static_cast<size_t>(std::ranges::lower_bound(curve.recall, recallAt(step)) - curve.recall.begin());
        sum += place < best.size() ? best[place] : 0;
    }
    return sum / (RecallSteps + 1);
}

DetectionMetrics cocoMetrics(const std::vector<RankedClass> &classes) {
    std::vector<double> byClass;
    std::vector<double> atHalf;
    std::vector<double> atThreeQuarters;
    for (const RankedClass &ranked : classes) {
        std::array<double, CocoIous> aps{};
        for (size_t level = 0; level < aps.size(); ++level)
            aps.at(level) = ranked.trueCount > 0 ? cocoAp({ranked, level}) : NAN;
        byClass.push_back(meanOfKnown(aps));
        atHalf.push_back(aps[0]);
        atThreeQuarters.push_back(aps[5]);
    }
    if (std::isnan(meanOfKnown(byClass)))
        return {};
    return {{{"ap", meanOfKnown(byClass)}, {"ap50", meanOfKnown(atHalf)}, {"ap75", meanOfKnown(atThreeQuarters)}},
            {{std::ssize(byClass), 1}, byClass}};
}

size_t hashOfMatches(std::span<const Matches> frames) {
    const std::hash<std::string_view> hash;
    std::vector<size_t> parts;
    for (const Matches &frame : frames)
        parts.insert(parts.end(),
                     {static_cast<size_t>(frame.rules), static_cast<size_t>(frame.frame),
                      hash(bytesIn(frame.trueCounts)), hash(bytesIn(frame.labels)), hash(bytesIn(frame.scores)),
                      hash(bytesIn(frame.hits)), hash(bytesIn(frame.errors))});
    return hash({reinterpret_cast<const char *>(parts.data()), std::span(parts).size_bytes()});
}

DetectionMetrics computeMetrics(std::span<const Matches> frames) {
    return frames.front().rules == Matches::Rules::NuScenes ? nuScenesMetrics(rankByClass(frames, true))
                                                            : cocoMetrics(rankByClass(frames, false));
}

} // namespace

DetectionMetrics metricsOf(std::span<const Matches> frames) {
    if (frames.empty() || std::ranges::any_of(frames, &Array<int32_t>::empty, &Matches::trueCounts))
        return {};
    if (frames.size() == 1)
        return computeMetrics(frames);
    // Ranking a data set's boxes takes far longer than hashing them, and every panel asks for the same few tallies.
    constexpr size_t MostRemembered = 256;
    thread_local std::map<size_t, DetectionMetrics> remembered;
    const size_t key = hashOfMatches(frames);
    if (const auto known = remembered.find(key); known != remembered.end())
        return known->second;
    if (remembered.size() >= MostRemembered)
        remembered.clear();
    return remembered[key] = computeMetrics(frames);
}

std::vector<ClassMetrics> nuScenesClasses(const Array<double> &byClass) {
    std::vector<ClassMetrics> classes;
    if (byClass.shape() != Shape{DetectionClasses.size(), MatchDistances.size() + ErrorKeys.size()})
        return classes;
    for (const std::string_view name : DetectionClasses) {
        const Array<double> row = byClass.slice(classes.size());
        ClassMetrics &own = classes.emplace_back(ClassMetrics{std::string(name)});
        std::ranges::copy(row.elements().first(MatchDistances.size()), own.apByDistance.begin());
        std::ranges::copy(row.elements().last(ErrorKeys.size()), own.errors.begin());
        own.ap = meanOfKnown(own.apByDistance);
    }
    return classes;
}

} // namespace blindspot
