#include "attack/perturbations/patch_layers.h"
#include "support.h"

#include <ATen/ATen.h>

namespace blindspot {
namespace {

/// Two cameras that look along z, the second from half a metre aside. Of two slanted patches, one hides part of the
/// other.
Job twoPatchesInTwoViews() {
    Job job{.frame = {{"left", "right"}, {{2, 30, 40, 3}, std::vector<uint8_t>(7200, 90)}}};
    job.frame.calibration = {{{2, 3, 3}, {30, 0, 20, 0, 30, 15, 0, 0, 1, 30, 0, 20, 0, 30, 15, 0, 0, 1}},
                             {{2, 4, 4}, {1, 0, 0, 0,    0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1,
                                          1, 0, 0, -0.5, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}}};
    job.spec.selection = {{"left"}, {{"right", 0, 0, 17, 30}}};
    job.spec.patch =
        PatchSpec{.place = PatchSpec::Place::Plane,
                  .planes = {{0, {0, 0, 2}, {1, 0, 0.6}, {0, 0.8, 0.2}}, {0, {3, 0, 9}, {1.5, 0, -1}, {0, 1, 0}}}};
    return job;
}

} // namespace

class PatchLayersTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void theTexturesGradientIsThatOfFiniteDifferences() {
        const Job job = twoPatchesInTwoViews();
        const std::vector<SelectedView> views = selectedViews(job.frame, job.spec.selection, at::kCPU);
        const at::Tensor texture = randomTexture({1, 3, 6, 8}, 0, 0).to(at::kDouble);
        const at::Tensor weights = randomTexture({2, 1, 3, 30, 40}, 0, 1).to(at::kDouble).mul(9);
        QCOMPARE(patchSightings(job.spec.patch.value_or(PatchSpec()), job.frame, 0).size(), 4U);
        for (const uint64_t draw : {0U, 1U, 2U}) {
            const PatchLayers layers(job, views, texture, draw);
            const auto laid = [&](const at::Tensor &one) {
                const Tensors pixels = cleanPixels(views, at::kDouble);
                layers.lay(pixels, one);
                return at::stack(pixels);
            };
            const auto loss = [&](const at::Tensor &one) { return laid(one).mul(weights).sin().sum().item<double>(); };
            const at::Tensor gradient =
                layers.pullBack(laid(texture).mul(weights).cos().mul(weights).unbind(), texture).flatten();
            QVERIFY(gradient.abs().max().item<double>() > 1);
            for (int64_t texel = 0; texel < texture.numel(); ++texel) {
                const at::Tensor step = at::zeros_like(texture);
                step.view(-1)[texel] = 1e-6;
                const double slope = (loss(texture + step) - loss(texture - step)) / 2e-6;
                QVERIFY2(std::abs(slope - gradient[texel].item<double>()) < 1e-5, qPrintable(QString::number(texel)));
            }
        }
    }
};

const bool HasPatchLayersTest = addSuite<PatchLayersTest>("attack/patch_layers");

} // namespace blindspot

#include "test_patch_layers.moc"
