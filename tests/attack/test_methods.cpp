#include "attack/model/loaded_model.h"
#include "attack/tasks/tasks.h"
#include "core/attacked_pixels.h"
#include "graph/tensor_array.h"
#include "jobs/options/settings.h"
#include "jobs/run/run.h"
#include "support.h"

#include <QRandomGenerator>

namespace blindspot {
namespace {

constexpr int64_t Height = 27;
constexpr int64_t Width = 38;

/// A third of the values are black or white, where [0, 1] binds.
Frame randomFrame() {
    QRandomGenerator random(3);
    std::vector<uint8_t> pixels(18 * Height * Width);
    std::ranges::generate(pixels, [&] { return static_cast<uint8_t>(std::clamp(random.bounded(-64, 320), 0, 255)); });
    return {Card().cameras, {{6, Height, Width, 3}, std::move(pixels)}};
}

const Setting &setting(const char *option) { return *std::ranges::find(settings(), option, &Setting::option); }

} // namespace

class MethodsTest : public QObject {
    Q_OBJECT

    Run attack(const std::string &model, const SettingTexts &texts) {
        Run run{{{.task = task::Attack{}, .model = TEST_MODELS "/" + model}, frame_}};
        run.job.spec.selection = {{"CAM_BACK"}, {{"CAM_FRONT", 5, 3, 20, 11}}};
        applySettings(run.job.spec, texts, Naming::ByOption);
        const Job job = run.job;
        runTask({job, *device_, model_, [&](const Event &event) { run.apply(event); }, [] { return 0; }});
        return run;
    }

    static at::Tensor deltaOf(const Run &run) { return toTensor(run.result.value_or(Result{}).values).to(at::kDouble); }

    static double sizeOf(const at::Tensor &delta, const Run &run) {
        return (run.job.spec.attack.norm == Norm::L2 ? delta.square().sum().sqrt() : delta.abs().max()).item<double>();
    }

    Frame frame_ = randomFrame();
    std::unique_ptr<Device> device_ = Device::open("cpu");
    LoadedModel model_{[](Phase) {}};

private Q_SLOTS:
    static void everyAttackKeepsItsPromises_data() {
        QTest::addColumn<QString>("model");
        QTest::addColumn<SettingTexts>("texts");
        auto losses = setting("--loss").choices;
        // cli/heads has the masks and the boxes.
        const QStringList ofOtherHeads{"bce", "detection", "box-class", "box-place", "vanish", "invent"};
        std::erase_if(losses, [&](const auto &loss) { return ofOtherHeads.contains(loss.first.c_str()); });
        for (const char *model : {"classifier.pt2", "dropout.pt2"}) {
            for (const auto &[method, methodLabel] : setting("--attack").choices) {
                for (const auto &[norm, normLabel] : setting("--norm").choices) {
                    // The worst case chooses its own losses.
                    for (const auto &[loss, lossLabel] :
                         std::span(losses).first(method == "worst-case" ? 1 : losses.size()))
                        QTest::addRow("%s %s %s %s", model, method.c_str(), norm.c_str(), loss.c_str())
                            << model << SettingTexts{{"--attack", method}, {"--norm", norm},
                                                     {"--loss", loss},     {"--eps", norm == "l2" ? "0.4" : "5.5/255"},
                                                     {"--steps", "6"},     {"--restarts", "2"},
                                                     {"--preset", "quick"}};
                }
            }
        }
    }

    void everyAttackKeepsItsPromises() {
        QFETCH(const QString, model);
        QFETCH(SettingTexts, texts);
        const Run run = attack(model.toStdString(), texts);
        const at::Tensor delta = deltaOf(run);
        const at::Tensor clean = toTensor(frame_.pixels).permute({0, 3, 1, 2}).to(at::kDouble).div(255);
        const double eps = run.job.spec.attack.eps;
        QVERIFY(sizeOf(delta, run) <= eps && sizeOf(delta, run) > eps / 2);
        QVERIFY(clean.add(delta).min().item<double>() > -1e-7 && clean.add(delta).max().item<double>() < 1 + 1e-7);
        const at::Tensor unselected = delta.clone();
        unselected[3].zero_();
        unselected[0].narrow(1, 3, 11).narrow(2, 5, 20).zero_();
        QVERIFY(!unselected.any().item<bool>());

        const at::Tensor rounded = toTensor(attackedPixels(frame_, toArray<float>(delta), run.rounding()))
                                       .permute({0, 3, 1, 2})
                                       .to(at::kDouble)
                                       .div(255)
                                       .sub(clean);
        QVERIFY(sizeOf(rounded, run) <= eps + 1e-12);
        const Prediction ofRounded = run.rounded.value_or(Prediction{});
        QVERIFY(std::abs(ofRounded["l2"] - rounded.square().sum().sqrt().item<double>()) < 1e-5);

        QVERIFY(deltaOf(attack(model.toStdString(), texts)).equal(delta));
        if (run.job.spec.attack.randomStart) {
            texts["--seed"] = "1";
            QVERIFY(!deltaOf(attack(model.toStdString(), texts)).equal(delta));
        }
        texts["--eps"] = "0";
        const Run idle = attack(model.toStdString(), texts);
        QVERIFY(!deltaOf(idle).any().item<bool>());
        QVERIFY(idle.clean && idle.keptPrediction()->loss == idle.clean->loss &&
                (*idle.keptPrediction())[figure::ChangedShare] == 0);
    }
};

const bool HasMethodsTest = addSuite<MethodsTest>("attack/methods");

} // namespace blindspot

#include "test_methods.moc"
