#include "attack/heads/detection_losses.h"

#include "core/errors.h"
#include "protocol/setting_table.h"

#include <ATen/ops/log_sigmoid.h>
#include <ATen/ops/where.h>

namespace blindspot {
namespace {

void requireKnownClasses(const LossSettings &loss, int64_t classes) {
    std::vector<int> named = loss.classes;
    named.insert(named.end(), {loss.target.value_or(0), loss.vanishing.value_or(0)});
    for (const int label : named) {
        if (label < 0 || label >= classes)
            throw BadInput("The detector has no class " + std::to_string(label) + "; its last is " +
                           std::to_string(classes - 1) + ".");
    }
}

} // namespace

LossKind detectionLossOf(const LossSettings &loss, int64_t classes) {
    requireKnownClasses(loss, classes);
    LossKind kind = loss.kind == LossKind::CrossEntropy ? LossKind::Detection : loss.kind;
    const std::string word(choiceOf(kind).word);
    if (kind < LossKind::Detection)
        throw BadInput("This detector has no loss " + word +
                       "; take detection, box-class, box-place, vanish or invent.");
    if (kind == LossKind::Detection && (loss.target || loss.vanishing))
        kind = loss.target ? LossKind::BoxClass : LossKind::Vanish;
    if (loss.target && kind != LossKind::BoxClass && kind != LossKind::Invent)
        throw BadInput("The loss " + word + " has no target class; --classes limits it to some.");
    if (loss.vanishing && kind != LossKind::Vanish)
        throw BadInput("The loss " + word + " has no vanishing class; --classes limits it to some.");
    if (kind == LossKind::BoxClass && classes < 2)
        throw BadInput("The loss box-class needs two classes or more; take vanish.");
    return kind;
}

std::vector<bool> chosenClasses(const LossSettings &loss, int64_t classes) {
    const std::optional<int> only = loss.kind == LossKind::Invent ? loss.target : loss.vanishing;
    std::vector<bool> isChosen;
    isChosen.reserve(static_cast<size_t>(classes));
    for (int label = 0; label < classes; ++label)
        isChosen.push_back(only.value_or(label) == label &&
                           (loss.classes.empty() || std::ranges::count(loss.classes, label) > 0));
    return isChosen;
}

at::Tensor vanishTerm(const at::Tensor &logits) { return at::log_sigmoid(logits.neg()).sum(); }

at::Tensor inventTerm(const at::Tensor &logits) { return at::log_sigmoid(logits).sum(); }

at::Tensor classTerms(const at::Tensor &logits, const at::Tensor &labels, std::optional<int> target) {
    constexpr double Margin = 0.1;
    const at::Tensor own = logits.gather(1, labels.unsqueeze(1)).squeeze(1);
    return target ? own.sub(logits.select(1, *target)).add(Margin).relu().neg() : logits.logsumexp(1).sub(own);
}

double lostClassTerm(std::optional<int> target) {
    constexpr double AsGoodAsGone = 1e-3;
    return target ? 0 : -std::log(AsGoodAsGone);
}

at::Tensor distanceFromZero(const at::Tensor &differences) {
    return at::where(differences.lt(0), differences.neg(), differences);
}

} // namespace blindspot
