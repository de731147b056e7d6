#include "cli/outcome.h"

#include "cli/answers.h"
#include "cli/run_json.h"
#include "jobs/wording/evaluation_text.h"
#include "jobs/wording/resilience.h"
#include "jobs/wording/run_text.h"

#include <iostream>

namespace blindspot {
namespace {

int exitStatus(Outcome outcome) {
    switch (outcome) {
    case Outcome::Finished:
        return 0;
    case Outcome::BadInput:
        return 2;
    case Outcome::OverBudget:
        return 3;
    case Outcome::Cancelled:
        return 130;
    case Outcome::Failed:
    case Outcome::Interrupted:
        break;
    }
    return 1;
}

} // namespace

void printJson(const Json &object) { std::cout << object.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n'; }

int reportRun(const Arguments &arguments, const Run &run, const std::string &summary, const Json &more) {
    const Ended ended = run.ended.value_or(Ended{});
    if (!ended.message.empty())
        std::cerr << ended.message << '\n';
    if (arguments.json) {
        Json object = runJson(run);
        object.update(more);
        printJson(object);
    } else if (run.result || ended.outcome == Outcome::Finished) {
        std::cout << summary;
        for (const Note &note : run.notes)
            std::cout << note.message << '\n';
    } else if (ended.outcome == Outcome::Cancelled) {
        std::cerr << progressText(run) << ".\n";
    }
    return exitStatus(ended.outcome);
}

std::string summaryOf(const Run &run) {
    const auto sentence = [](const std::string &text) { return text.empty() ? "" : text + ".\n"; };
    const std::string &note = run.job.spec.card.note;
    const bool listsFigures = // The resilience says the same of many corruptions, in a table that fits a screen.
        (run.effect() || run.job.spec.isOnDataSet()) && (run.curve().size() < 2 || resilienceOf(run).rows.empty());
    std::string tables;
    for (const auto &[title, table] : evaluationTables(run))
        tables += '\n' + plainText(table);
    return sentence(effectText(run)) + (listsFigures ? plainText(attackFigures(run)) : "") +
           (tables.empty() ? "" : tables + '\n') + answersText(run) +
           (note.empty() || !run.effect() ? "" : note + "\n") + sentence(precisionText(run)) + sentence(costText(run));
}

} // namespace blindspot
