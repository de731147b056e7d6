#include "jobs/scoring/bootstrap.h"

#include "core/text.h"

#include <random>

namespace blindspot {
namespace {

/// More units than this are dealt into as many blocks, which are as independent as they are.
constexpr size_t MostUnits = 500;

/// Each draw of a detector ranks all its boxes again.
int drawsFor(const Tally &tally) {
    constexpr size_t ManyBoxes = 100000;
    size_t boxes = 0;
    for (const Matches &frame : tally.matches)
        boxes += frame.scores.elements().size();
    return boxes > ManyBoxes ? 200 : 1000;
}

double quantile(const std::vector<double> &sorted, double share) {
    const double place = share * static_cast<double>(sorted.size() - 1);
    const auto before = static_cast<size_t>(place);
    return std::lerp(sorted[before], sorted[std::min(before + 1, sorted.size() - 1)], place - std::floor(place));
}

} // namespace

Bootstrap::Bootstrap(const Run &run, size_t point, std::optional<size_t> transfer)
    : isOfScenes_(run.job.spec.isOnDataSet() && run.job.spec.dataSet()->isOfScenes) {
    const auto own = [&](const CurvePoint &of) {
        return !transfer ? of : (*transfer < of.transfers.size() ? of.transfers[*transfer] : CurvePoint());
    };
    whole_ = own(run.curve().at(point));
    std::map<std::string, size_t> unitByName;
    double frames = 0;
    for (const Step &step : run.steps) {
        // The steps of a run that was killed may be ahead of its curve.
        if (!step.scored || run.job.spec.pointOf(step) != point || frames >= whole_.attacked.frames())
            continue;
        const FrameScore &frame = *step.scored;
        const CurvePoint counted = own(frame.tallies);
        if (counted.attacked.frames() == 0)
            continue;
        frames += counted.attacked.frames();
        const std::string name =
            isOfScenes_ ? frame.name.substr(0, frame.name.rfind('/')) : std::to_string(frame.frame);
        const size_t unit = unitByFrame_[frame.frame] =
            unitByName.try_emplace(name, unitByName.size()).first->second % MostUnits;
        units_.resize(std::max(units_.size(), unit + 1));
        units_[unit] += counted;
    }
    unitCount_ = unitByName.size();
}

Estimate Bootstrap::estimate(Tally CurvePoint::*stage, const char *figure, const std::string &head) const {
    const Tally whole = tallyOfHead(whole_.*stage, head);
    Estimate found{predictionOf(whole)[figure]};
    std::vector<Tally> units;
    units.reserve(units_.size());
    for (const CurvePoint &unit : units_)
        units.push_back(tallyOfHead(unit.*stage, head));
    for (const Matches &frame : whole.matches) {
        if (const auto unit = unitByFrame_.find(frame.frame); unit != unitByFrame_.end())
            units[unit->second].matches.push_back(frame);
    }
    Tally all;
    for (const Tally &unit : units)
        all += unit;
    // The frames' own counts must give the figure: those of an old run, or of very many classes, do not.
    if (units.size() < 2 || !(std::abs(predictionOf(all)[figure] - found.value) <= 1e-9 * std::abs(found.value)))
        return found;

    std::mt19937_64 random(0); // NOLINT(*-random-generator-seed,cert-msc*): a table is the same whenever it is written.
    std::vector<double> values;
    for (int draw = drawsFor(whole); draw > 0; --draw) {
        Tally drawn;
        for (size_t place = 0; place < units.size(); ++place)
            drawn += units[random() % units.size()];
        if (const double value = predictionOf(drawn)[figure]; std::isfinite(value))
            values.push_back(value);
    }
    std::ranges::sort(values);
    return values.empty() ? found : Estimate{found.value, quantile(values, 0.025), quantile(values, 0.975)};
}

std::pair<Estimate, Estimate> Bootstrap::estimates(const char *figure, const std::string &head) const {
    return {estimate(&CurvePoint::clean, figure, head), estimate(&CurvePoint::attacked, figure, head)};
}

std::string Bootstrap::unitsText() const { return counted(unitCount_, isOfScenes_ ? "scene" : "frame"); }

} // namespace blindspot
