#include "protocol/figures.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace blindspot {
namespace {

using Maybe = std::optional<double>;

Maybe ratio(double part, double whole) { return whole > 0 ? Maybe(part / whole) : std::nullopt; }

double sumOf(const std::vector<double> &numbers) { return std::accumulate(numbers.begin(), numbers.end(), 0.0); }

template <const char *const &Key> Maybe asCounted(const Tally &tally) {
    return tally.has(Key) ? Maybe(tally[Key]) : std::nullopt;
}

Maybe meanLoss(const Tally &tally) { return ratio(tally[total::LossSum], tally[total::LossCells]); }

Maybe changedShare(const Tally &tally) { return ratio(tally[total::ChangedCells], tally[total::Cells]); }

Maybe accuracy(const Tally &tally) {
    return ratio(sumOf(tally.perClass(total::ClassRight)), sumOf(tally.perClass(total::ClassTrue)));
}

std::vector<double> scoredIous(const Tally &tally) {
    std::vector<double> ious = iouByClass(tally);
    std::erase_if(ious, [](double iou) { return std::isnan(iou); });
    return ious;
}

Maybe meanIou(const Tally &tally) {
    const std::vector<double> ious = scoredIous(tally);
    return ratio(sumOf(ious), static_cast<double>(ious.size()));
}

Maybe meanIouClasses(const Tally &tally) {
    const size_t count = scoredIous(tally).size();
    return count > 0 ? Maybe(count) : std::nullopt;
}

/// The root mean square over the frames.
Maybe meanL2(const Tally &tally) {
    return tally.has(total::L2) ? Maybe(tally[total::L2] / std::sqrt(tally.frames())) : std::nullopt;
}

Maybe psnr(const Tally &tally) {
    const Maybe l2 = meanL2(tally);
    return l2 ? Maybe(10 * std::log10(tally[total::ColourValues] / tally.frames() / (*l2 * *l2))) : std::nullopt;
}

constexpr auto Rows = std::to_array<Figure>({
    {figure::Loss, "Loss", Unit::Number, Worse::Higher, meanLoss, 10},
    {figure::ChangedShare, "Prediction changed", Unit::Share, Worse::Higher, changedShare, 20},
    {figure::Accuracy, "Accuracy", Unit::Share, Worse::Lower, accuracy, 30},
    {figure::Miou, "mIoU", Unit::Score, Worse::Lower, meanIou, 40},
    {figure::MiouClasses, nullptr, Unit::Count, Worse::Neither, meanIouClasses},
    {figure::Boxes, "Detections", Unit::Count, Worse::Neither, asCounted<total::Boxes>},
    {figure::BoxesLost, "Lost", Unit::Count, Worse::Higher, asCounted<total::BoxesLost>, 50},
    {figure::BoxesGained, "Gained", Unit::Count, Worse::Higher, asCounted<total::BoxesGained>},
    {"linf", "L∞", Unit::Levels, Worse::Neither, asCounted<total::Linf>},
    {"l2", "L2", Unit::Number, Worse::Neither, meanL2},
    {"psnr", "PSNR", Unit::Decibels, Worse::Neither, psnr},
});

} // namespace

std::span<const Figure> figureRows() { return Rows; }

std::vector<double> iouByClass(const Tally &tally) {
    const std::vector<double> &labelled = tally.perClass(total::ClassTrue);
    const std::vector<double> &predicted = tally.perClass(total::ClassPredicted);
    const std::vector<double> &right = tally.perClass(total::ClassRight);
    const std::vector<double> &scored = tally.perClass(total::ClassScored);
    std::vector<double> ious(
        sumOf(labelled) > 0 ? std::min({labelled.size(), predicted.size(), right.size(), scored.size()}) : 0);
    for (size_t index = 0; index < ious.size(); ++index)
        ious[index] = scored[index] > 0
                          ? ratio(right[index], labelled[index] + predicted[index] - right[index]).value_or(0)
                          : NAN;
    return ious;
}

} // namespace blindspot
