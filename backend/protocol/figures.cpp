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

Maybe headLoss(const Tally &tally) { return ratio(tally[total::HeadLossSum], tally[total::HeadLossCells]); }

bool isOfMasks(const Tally &tally) { return tally.has(total::OnInEither); }

/// Over the cells of all classes together. Two empty masks are the same.
Maybe maskIou(const Tally &tally) {
    const double both = sumOf(tally.perClass(total::ClassRight));
    const double either = sumOf(tally.perClass(total::ClassTrue)) + sumOf(tally.perClass(total::ClassPredicted)) - both;
    return isOfMasks(tally) && !tally.byClass.empty() ? Maybe(ratio(both, either).value_or(1)) : std::nullopt;
}

Maybe iouWithClean(const Tally &tally) {
    return isOfMasks(tally) ? Maybe(ratio(tally[total::OnInBoth], tally[total::OnInEither]).value_or(1)) : std::nullopt;
}

template <const total::DepthErrors &To, const char *total::DepthErrors::*Sum> Maybe depthError(const Tally &tally) {
    return tally.has(To.*Sum) ? ratio(tally[To.*Sum], tally[To.images]) : std::nullopt;
}

Maybe depthRatio(const Tally &tally) { return ratio(tally[total::DepthRatio], tally[total::ToCleanDepth.images]); }

template <int Second, bool IsToTruth> Maybe pathL2(const Tally &tally) {
    return ratio(tally[total::pathError(Second, IsToTruth)], tally[total::pathFrames(Second, IsToTruth)]);
}

Maybe accuracy(const Tally &tally) {
    if (isOfMasks(tally))
        return {};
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

/// Prediction::setFigures() takes these from metricsOf(), which ranks the boxes once for all of them.
Maybe fromMatches(const Tally & /*tally*/) { return {}; }

using Errors = total::DepthErrors;

constexpr auto Rows = std::to_array<Figure>({
    {figure::Loss, "Loss", Unit::Number, Worse::Higher, meanLoss, 10},
    {figure::HeadLoss, nullptr, Unit::Number, Worse::Higher, headLoss},
    {figure::ChangedShare, "Prediction changed", Unit::Share, Worse::Higher, changedShare, 20},
    {figure::Accuracy, "Accuracy", Unit::Share, Worse::Lower, accuracy, 30},
    {figure::Miou, "mIoU", Unit::Score, Worse::Lower, meanIou, 40},
    {figure::MiouClasses, nullptr, Unit::Count, Worse::Neither, meanIouClasses},
    {figure::Iou, "IoU", Unit::Score, Worse::Lower, maskIou, 35},
    {figure::IouWithClean, "IoU with clean", Unit::Score, Worse::Lower, iouWithClean, 25},
    {figure::AbsRel, "AbsRel", Unit::Number, Worse::Higher, depthError<total::ToLidar, &Errors::absRel>, 40},
    {"rmse", "RMSE", Unit::Metres, Worse::Higher, depthError<total::ToLidar, &Errors::rmse>},
    {"delta1", "δ < 1.25", Unit::Share, Worse::Lower, depthError<total::ToLidar, &Errors::within>},
    {figure::AbsRelToClean, "AbsRel to clean", Unit::Number, Worse::Higher,
     depthError<total::ToCleanDepth, &Errors::absRel>, 30},
    {"rmse_to_clean", "RMSE to clean", Unit::Metres, Worse::Higher, depthError<total::ToCleanDepth, &Errors::rmse>},
    {"delta1_to_clean", "δ < 1.25 to clean", Unit::Share, Worse::Lower,
     depthError<total::ToCleanDepth, &Errors::within>},
    {"depth_ratio", "Depth over clean", Unit::Number, Worse::Neither, depthRatio},
    {"l2_1s", "L2 at 1 s", Unit::Metres, Worse::Higher, pathL2<1, true>, 41},
    {"l2_2s", "L2 at 2 s", Unit::Metres, Worse::Higher, pathL2<2, true>, 42},
    {figure::L2ToTruth, "L2 at 3 s", Unit::Metres, Worse::Higher, pathL2<3, true>, 43},
    {"l2_1s_to_clean", "L2 to clean at 1 s", Unit::Metres, Worse::Higher, pathL2<1, false>, 31},
    {"l2_2s_to_clean", "L2 to clean at 2 s", Unit::Metres, Worse::Higher, pathL2<2, false>, 32},
    {figure::L2ToClean, "L2 to clean at 3 s", Unit::Metres, Worse::Higher, pathL2<3, false>, 33},
    {figure::Map, "mAP", Unit::Score, Worse::Lower, fromMatches, 70},
    {figure::Nds, "NDS", Unit::Score, Worse::Lower, fromMatches, 60},
    {"mate", "mATE", Unit::Metres, Worse::Higher, fromMatches},
    {"mase", "mASE", Unit::Number, Worse::Higher, fromMatches},
    {"maoe", "mAOE", Unit::Number, Worse::Higher, fromMatches},
    {"mave", "mAVE", Unit::Number, Worse::Higher, fromMatches},
    {"maae", "mAAE", Unit::Number, Worse::Higher, fromMatches},
    {figure::MapClasses, nullptr, Unit::Count, Worse::Neither, fromMatches},
    {figure::Ap, "AP", Unit::Score, Worse::Lower, fromMatches, 70},
    {"ap50", "AP at IoU 0.5", Unit::Score, Worse::Lower, fromMatches},
    {"ap75", "AP at IoU 0.75", Unit::Score, Worse::Lower, fromMatches},
    {figure::Boxes, "Detections", Unit::Count, Worse::Neither, asCounted<total::Boxes>},
    {figure::BoxesLost, "Lost", Unit::Count, Worse::Higher, asCounted<total::BoxesLost>, 50},
    {figure::BoxesGained, "Invented", Unit::Count, Worse::Higher, asCounted<total::BoxesGained>},
    {figure::BoxesMoved, "Moved", Unit::Count, Worse::Higher, asCounted<total::BoxesMoved>},
    {"linf", "L∞", Unit::Levels, Worse::Neither, asCounted<total::Linf>, 0, true},
    {"l2", "L2", Unit::Number, Worse::Neither, meanL2, 0, true},
    {"psnr", "PSNR", Unit::Decibels, Worse::Neither, psnr, 0, true},
});

} // namespace

std::span<const Figure> figureRows() { return Rows; }

std::vector<double> iouByClass(const Tally &tally) {
    const std::vector<double> &labelled = tally.perClass(total::ClassTrue);
    const std::vector<double> &predicted = tally.perClass(total::ClassPredicted);
    const std::vector<double> &right = tally.perClass(total::ClassRight);
    const std::vector<double> &scored = tally.perClass(total::ClassScored);
    std::vector<double> ious(sumOf(labelled) > 0 || isOfMasks(tally)
                                 ? std::min({labelled.size(), predicted.size(), right.size(), scored.size()})
                                 : 0);
    for (size_t index = 0; index < ious.size(); ++index)
        ious[index] = scored[index] > 0
                          ? ratio(right[index], labelled[index] + predicted[index] - right[index]).value_or(0)
                          : NAN;
    return ious;
}

} // namespace blindspot
