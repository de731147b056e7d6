#include "attack/objective.h"
#include "support.h"

#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/randn.h>

namespace blindspot {

class ObjectiveTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void anAimedLossIsTheCrossEntropyOfItsCells() {
        for (const Shape &shape : {Shape{2, 4, 10, 20}, Shape{2, 4, 10, 20, 3}}) {
            Objective objective({.aim = Aim{1, 0.25, 0.2, 0.5, 0.9}}, shape, {});
            const at::Tensor clean = at::randn(shape, at::kDouble);
            const at::Tensor attacked = at::randn(shape, at::kDouble).requires_grad_();
            objective.evaluate(clean, nullptr);
            at::Tensor gradient;
            const Prediction prediction = objective.evaluate(attacked.detach(), &gradient).prediction;

            const auto aimed = [](const at::Tensor &logits) {
                return logits.slice(0, 1).slice(2, 2, 9).slice(3, 5, 10);
            };
            const at::Tensor expected = at::cross_entropy_loss(aimed(attacked), aimed(clean).argmax(1));
            expected.backward();
            QVERIFY(std::abs(prediction.loss - expected.item<double>()) < 1e-12);
            QVERIFY(gradient.sub(attacked.grad()).abs().max().item<double>() < 1e-12);
            QCOMPARE(prediction.changedShare,
                     attacked.argmax(1).ne(clean.argmax(1)).to(at::kDouble).mean().item<double>());
        }
    }

    static void anAimAtNothingIsRefused() {
        Objective objective({.aim = Aim{.map = 2}}, {2, 4}, {});
        VERIFY_CONTAINS(refusalOf([&] { objective.evaluate(at::randn({2, 4}), nullptr); }), "holds no cell");
    }
};

const bool HasObjectiveTest = addSuite<ObjectiveTest>("attack/objective");

} // namespace blindspot

#include "test_objective.moc"
