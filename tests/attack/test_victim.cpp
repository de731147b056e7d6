#include "attack/pixels.h"
#include "attack/victim.h"
#include "core/errors.h"
#include "core/text.h"
#include "engine/cpu_allocator.h"
#include "engine/host_memory.h"
#include "support.h"

#include <ATen/ops/randn.h>
#include <QRandomGenerator>

using namespace blindspot;

namespace {

Job randomJob(const std::string &model, int64_t height, int64_t width) {
    QRandomGenerator random(3);
    std::vector<uint8_t> pixels(static_cast<size_t>(18 * height * width));
    std::ranges::generate(pixels, [&] { return static_cast<uint8_t>(random.bounded(256)); });
    Job job{{.task = Task::Gradient, .model = TEST_MODELS "/" + model},
            {Card().cameras, {{6, height, width, 3}, std::move(pixels)}, {}}};
    job.spec.selection.views = job.frame.cameras;
    return job;
}

} // namespace

class VictimTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void cleanup() { cpu_allocator::setResidentLimit(INT64_MAX); }

    static void aFailedAllocationReplansAndSaysSo() {
        const Job job = randomJob("deep-silu.pt2", 180, 320);
        const std::unique_ptr<Device> device = Device::open("cpu");
        std::vector<std::string> codes;
        const auto collect = [&](const Event &event) {
            if (const auto *warning = std::get_if<Warning>(&event))
                codes.push_back(warning->code);
        };
        LoadedModel model([](Phase) {});
        Victim victim({job, *device, model, collect}, {});
        victim.prepare();
        const Tensors pixels = victim.cleanPixels();
        Step step;
        const Tensors expected = victim.gradient(pixels, {}, step).views;
        QVERIFY(codes.empty());

        device->trim();
        cpu_allocator::setResidentLimit(residentBytes() + 120 * MiB); // As if another program had taken the rest.
        QVERIFY(victim.gradient(pixels, {}, step).views[2].equal(expected[2]));
        QVERIFY(!codes.empty() && codes.front() == "replanned");

        device->trim();
        cpu_allocator::setResidentLimit(residentBytes());
        QVERIFY_THROWS_EXCEPTION(c10::OutOfMemoryError, victim.gradient(pixels, {}, step));
    }

    static void weightsThatDoNotFitAreOverBudget() {
        const Job job = randomJob("classifier.pt2", 27, 38);
        const std::unique_ptr<Device> device = Device::open("cpu");
        device->trim();
        cpu_allocator::setResidentLimit(0);
        LoadedModel model([](Phase) {});
        QVERIFY_THROWS_EXCEPTION(OverBudget, Victim({job, *device, model, [](const Event &) {}}, {}));
    }

    /// Doubles take the route through ATen that a GPU without our kernels takes.
    static void theCpuLoopsAgreeWithAten() {
        Job job = randomJob("", 403, 810);
        job.spec.selection = {{}, {{"CAM_BACK", 100, 200, 710, 203}}};
        const SelectedView view = selectedViews(job.frame, job.spec.selection, at::kCPU).front();
        const at::Tensor given = at::randn({1, 3, 403, 810});
        given[0][1][300][300].fill_(NAN);
        given[0][2][301][300].fill_(-INFINITY);
        given[0][2][0][0].fill_(NAN);

        std::vector<Tensors> results;
        for (const at::ScalarType type : {at::kFloat, at::kDouble}) {
            const HeatmapBuilder largest(job.frame, at::kCPU);
            const HeatmapBuilder means(job.frame, at::kCPU);
            at::Tensor gradient = given.to(type);
            const at::Tensor pixels = toPixels(view.bytes, type);
            const Screening screening = screenGradients({&gradient, 1}, {&view, 1}, largest).front();
            QCOMPARE(screening.nonFinite, 2);
            QVERIFY(std::abs(screening.magnitudeSum / gradient.abs().sum(at::kDouble).item<double>() - 1) < 1e-6);
            stepUp(pixels, gradient, view, 5.0 / 255, 8.0 / 255, means);
            stepUp(pixels, gradient, view, 5.0 / 255, 8.0 / 255, means);
            results.push_back({gradient, pixels, largest.cellsOf(view.index), means.cellsOf(view.index)});
        }
        for (size_t index = 0; index < results[0].size(); ++index) {
            QVERIFY(results[0][index].any().item<bool>());
            QVERIFY(results[0][index].sub(results[1][index]).abs().max().item<double>() < 1e-6);
        }
    }
};

QTEST_GUILESS_MAIN(VictimTest)
#include "test_victim.moc"
