#include "attack/heads/head.h"
#include "support.h"

#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/randn.h>

namespace blindspot {

class HeadsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void anAimedLossIsTheCrossEntropyOfItsCells() {
        for (const Shape &shape : {Shape{2, 4, 10, 20}, Shape{2, 4, 10, 20, 3}}) {
            const auto head = makeHead({{.aim = Aim{1, 0.25, 0.2, 0.5, 0.9}}, {}, {{Logits, shape}}});
            const at::Tensor clean = at::randn(shape, at::kDouble);
            const at::Tensor attacked = at::randn(shape, at::kDouble).requires_grad_();
            head->evaluate({{Logits, clean}}, nullptr, 0);
            Outputs gradients;
            const Score score = head->evaluate({{Logits, attacked.detach()}}, &gradients, 0);

            const auto aimed = [](const at::Tensor &logits) {
                return logits.slice(0, 1).slice(2, 2, 9).slice(3, 5, 10);
            };
            const at::Tensor expected = at::cross_entropy_loss(aimed(attacked), aimed(clean).argmax(1));
            expected.backward();
            QVERIFY(std::abs(score.prediction.loss - expected.item<double>()) < 1e-12);
            QVERIFY(gradients.at(Logits).sub(attacked.grad()).abs().max().item<double>() < 1e-12);
            QCOMPARE(predictionOf(score.tally)[figure::ChangedShare],
                     attacked.argmax(1).ne(clean.argmax(1)).to(at::kDouble).mean().item<double>());
        }
    }

    static void anAimAtNothingIsRefused() {
        const auto head = makeHead({{.aim = Aim{.map = 2}}, {}, {{Logits, {2, 4}}}});
        VERIFY_CONTAINS(refusalOf([&] { head->evaluate({{Logits, at::randn({2, 4})}}, nullptr, 0); }), "holds no cell");
    }
};

const bool HasHeadsTest = addSuite<HeadsTest>("attack/heads");

} // namespace blindspot

#include "test_heads.moc"
