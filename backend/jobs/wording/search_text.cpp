#include "jobs/wording/search_text.h"

#include "core/text.h"
#include "jobs/options/settings.h"
#include "jobs/wording/object_text.h"
#include "jobs/wording/run_text.h"

#include <QString>

namespace blindspot {
namespace {

bool searchesPixels(const JobSpec &spec) { return spec.searches(Search::Axis::Pixels); }

/// Without an exponent.
std::string plainNumber(double value) {
    const int decimals = value > 0 ? std::clamp(2 - static_cast<int>(std::floor(std::log10(value))), 0, 9) : 0;
    return QString::number(value, 'f', decimals).toStdString();
}

} // namespace

std::string changeShareText(double share) { return std::isfinite(share) ? plainNumber(share * 100) + '%' : ""; }

std::string amountText(const Run &run, double amount) {
    if (std::isnan(amount))
        return {};
    return searchesPixels(run.job.spec) ? counted(static_cast<size_t>(amount), "pixel")
                                        : "ε " + formatEps(amount, run.job.spec.attack.norm);
}

std::string searchText(const Run &run) {
    const Trial *held = run.heldTrial();
    if (held == nullptr || !run.found)
        return {};
    const JobSpec &spec = run.job.spec;
    const std::string goal = spec.object ? goalText(spec) : "fool the model";
    std::string amount = amountText(run, held->amount);
    if (searchesPixels(spec))
        amount += " (" + changeShareText(held->share) + " of the frame)" +
                  (spec.attack.isPatch ? "" : " at ε " + formatEps(spec.attack.eps, spec.attack.norm));
    if (spec.isLadder())
        return "The attack was made at " + counted(run.trials.size(), "value") + " of eps from " +
               amountText(run, run.trials.front().amount) + " on, and the result is that at " + amount;
    if (!held->isFooled)
        return "The attack does not " + goal + " with " + amount + ", which is the search's limit";
    if (held->amount == 0)
        return "The model is fooled by the clean frame already, so the least that it takes is 0";
    double failed = NAN;
    for (const Trial &trial : run.trials)
        failed = trial.isFooled ? failed : std::fmax(failed, trial.amount);
    return "The least that was found to " + goal + " is " + amount + ", in " + counted(run.trials.size(), "trial") +
           (std::isnan(failed) ? "" : "; the attack failed with " + amountText(run, failed)) +
           (run.hasFinished() ? "" : ". The search was cut short") +
           (run.found->foolsRounded ? ". That holds for the 8-bit images too"
                                    : ". Rounded to 8 bits, the images no longer do that");
}

FigureTable trialTable(const Run &run) {
    FigureTable table{{"Trial", searchesPixels(run.job.spec) ? "Pixels" : "Eps", "Fooled", "Loss"}};
    for (const Trial &trial : run.trials)
        table.rows.push_back({std::to_string(trial.index + 1) + (&trial == run.heldTrial() ? " (kept)" : ""),
                              amountText(run, trial.amount), trial.isFooled ? "yes" : "no",
                              formatNumber(trial.prediction.loss)});
    return table;
}

const ModuleChange *peakModule(const Run &run) {
    if (!run.activations)
        return nullptr;
    constexpr double ClearLead = 1.05; // A later module that only passes the change on is not the place.
    const ModuleChange *most = nullptr;
    double highest = 1;
    for (const ModuleChange &change : run.activations->modules) {
        const double ratio = change.attack / change.noise;
        if (std::isfinite(ratio) && ratio > ClearLead * highest && (most == nullptr || !change.name.starts_with('('))) {
            most = &change;
            highest = ratio;
        }
    }
    return most;
}

std::string gainText(const ModuleChange &change) {
    const double gain = change.attack / change.noise;
    return std::isfinite(gain) ? plainNumber(gain) + "×" : "";
}

std::string activationText(const Run &run) {
    if (!run.activations)
        return {};
    const std::string lacking = run.activations->leftOut == 0
                                    ? ""
                                    : ". The budget has no room for the outputs of " +
                                          counted(static_cast<size_t>(run.activations->leftOut), "module") +
                                          ", which are left out";
    const ModuleChange *most = peakModule(run);
    if (most == nullptr)
        return "The attack moves no module's outputs clearly more than noise of its size does" + lacking;
    return "The attack stands out most from noise of its size in " + most->name + ", whose outputs it changes by " +
           changeShareText(most->attack) + ", against the noise's " + changeShareText(most->noise) + lacking;
}

FigureTable activationTable(const Run &run) {
    FigureTable table{{"Module", "Attack", "Noise", "Ratio"}};
    for (const ModuleChange &change : run.activations ? run.activations->modules : std::vector<ModuleChange>())
        table.rows.push_back(
            {change.name, changeShareText(change.attack), changeShareText(change.noise), gainText(change)});
    return table;
}

} // namespace blindspot
