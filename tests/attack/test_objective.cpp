#include "attack/model/loaded_model.h"
#include "attack/pixels.h"
#include "attack/tasks/tasks.h"
#include "core/errors.h"
#include "core/text.h"
#include "engine/cpu_allocator.h"
#include "engine/host_memory.h"
#include "support.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd_native.h>
#include <ATen/ops/randn.h>
#include <QRandomGenerator>
#include <torch/library.h>

namespace blindspot {
namespace {

Job randomJob(const std::string &model, int64_t height, int64_t width) {
    QRandomGenerator random(3);
    std::vector<uint8_t> pixels(static_cast<size_t>(18 * height * width));
    std::ranges::generate(pixels, [&] { return static_cast<uint8_t>(random.bounded(256)); });
    Job job{{.task = task::Gradient{}, .model = TEST_MODELS "/" + model},
            {Card().cameras, {{6, height, width, 3}, std::move(pixels)}, {}}};
    job.spec.card.output.classAxis = 1;
    job.spec.selection.views = job.frame.cameras;
    return job;
}

enum class Fault : uint8_t { Forward, Backward, OwnKernel, AnyLayout };

/// Takes the place of one of ATen's CPU kernels for as long as it lives.
torch::Library planted(Fault fault) {
    torch::Library library(torch::Library::IMPL, "aten", c10::DispatchKey::CPU, __FILE__, __LINE__);
    if (fault == Fault::Forward) {
        library.impl("tanh",
                     [](const at::Tensor &x) { return x.mul(x.is_contiguous() ? 2 : 3).sigmoid().mul(2).sub(1); });
    } else if (fault == Fault::OwnKernel) { // Only our backward pass of a strided convolution calls it.
        library.impl("constant_pad_nd", [](const at::Tensor &x, at::IntArrayRef padding, const at::Scalar &value) {
            return at::native::constant_pad_nd(x, padding, value).flip(-1);
        });
    } else {
        library.impl("tanh_backward", [fault](const at::Tensor &gradient, const at::Tensor &y) {
            const at::Tensor right = gradient.sub(gradient.mul(y).mul(y));
            return fault == Fault::Backward && y.is_contiguous() ? right : right.flip(-1);
        });
    }
    return library;
}

/// A worker's part in jobs on the CPU.
struct InlineWorker {
    JobContext contextOf(const Job &job) {
        return {job, *device, model, [this](const Event &event) {
                    if (const auto *note = std::get_if<Note>(&event))
                        said += QString::fromStdString(note->code + ": " + note->message + "\n");
                    else if (const auto *warning = std::get_if<Warning>(&event))
                        said += QString::fromStdString(warning->code + ": " + warning->message + "\n");
                }};
    }

    at::Tensor gradient(const Job &job) {
        Objective objective(contextOf(job), {});
        objective.model().prepare();
        Step step;
        return at::cat(objective.gradient(objective.cleanPixels(), {}, step).views);
    }

    std::unique_ptr<Device> device = Device::open("cpu");
    int stopChecks = 0;
    LoadedModel model{[this](Phase) { ++stopChecks; }};
    QString said;
};

double relativeError(const at::Tensor &actual, const at::Tensor &expected) {
    return actual.sub(expected).norm().div(expected.norm()).item<double>();
}

} // namespace

class ObjectiveTest : public QObject {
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
        Objective objective({job, *device, model, collect}, {});
        objective.model().prepare();
        const Tensors pixels = objective.cleanPixels();
        Step step;
        const Tensors expected = objective.gradient(pixels, {}, step).views;
        QVERIFY(codes.empty());

        device->trim();
        cpu_allocator::setResidentLimit(residentBytes() + 120 * MiB); // As if another program had taken the rest.
        QVERIFY(objective.gradient(pixels, {}, step).views[2].equal(expected[2]));
        QVERIFY(!codes.empty() && codes.front() == "replanned");

        device->trim();
        cpu_allocator::setResidentLimit(residentBytes());
        QVERIFY_THROWS_EXCEPTION(c10::OutOfMemoryError, objective.gradient(pixels, {}, step));
    }

    static void weightsThatDoNotFitAreOverBudgetAndKeepToIt() {
        Job job = randomJob("heavy-weights.pt2", 27, 38);
        InlineWorker worker;
        worker.device->trim();
        job.spec.budgetBytes = residentBytes() + 48 * MiB;
        const int64_t before = cpu_allocator::tensorBytes();
        cpu_allocator::takePeakTensorBytes();
        QVERIFY_THROWS_EXCEPTION(OverBudget, Objective(worker.contextOf(job), {}));
        QVERIFY(cpu_allocator::takePeakTensorBytes() - before <= 48 * MiB);
    }

    static void aWrongKernelIsCaughtAndTheGradientIsStillRight_data() {
        QTest::addColumn<int>("fault");
        QTest::addColumn<QString>("call");
        QTest::newRow("forward") << static_cast<int>(Fault::Forward) << "aten::tanh in its top module";
        QTest::newRow("backward") << static_cast<int>(Fault::Backward) << "aten::tanh in its top module";
        QTest::newRow("our own") << static_cast<int>(Fault::OwnKernel) << "aten::conv2d in module 'first'";
    }

    static void aWrongKernelIsCaughtAndTheGradientIsStillRight() {
        QFETCH(const int, fault);
        QFETCH(const QString, call);
        Job job = randomJob("average-pools.pt2", 27, 38);
        job.spec.selection.views.resize(2); // The others are computed once, and must be right too.
        InlineWorker sound;
        const at::Tensor expected = sound.gradient(job);
        QCOMPARE(sound.said, "");

        const torch::Library plant = planted(static_cast<Fault>(fault));
        QVERIFY(relativeError(sound.gradient(job), expected) > 0.01); // Its check came before the fault.
        InlineWorker worker;
        QVERIFY(relativeError(worker.gradient(job), expected) < 1e-10);
        VERIFY_CONTAINS(worker.said, "plain-route: On this device, Blindspot's fast route for " + call + " disagrees");
        QCOMPARE(worker.said.count('\n'), 1);
    }

    /// Frames of another size need another engine, as those with other calibration do.
    static void callsAreCheckedOnceAndTheVerdictLastsForLaterFrames() {
        const Job first = randomJob("average-pools.pt", 27, 38);
        const Job later = randomJob("average-pools.pt", 31, 40);
        const at::Tensor expected = InlineWorker().gradient(later);
        const torch::Library plant = planted(Fault::Backward);
        InlineWorker worker;
        worker.gradient(first);
        const Objective objective(worker.contextOf(later), {});
        worker.stopChecks = 0;
        objective.model().verify();
        QCOMPARE(worker.stopChecks, 0);
        QVERIFY(relativeError(worker.gradient(later), expected) < 1e-10);
    }

    static void checkDoesNotBlameTheModelForAWrongKernel() {
        const Job job = randomJob("average-pools.pt2", 27, 38);
        for (const Fault fault : {Fault::Backward, Fault::AnyLayout}) {
            const torch::Library plant = planted(fault);
            InlineWorker worker;
            Objective objective(worker.contextOf(job), {});
            objective.model().prepare();
            runOnFrame(task::Check{}, worker.contextOf(job), objective);
            QCOMPARE(worker.said.contains("gradient-mismatch"), fault == Fault::AnyLayout);
            QCOMPARE(worker.said.contains("the fault is Blindspot's or PyTorch's"), fault == Fault::AnyLayout);
        }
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

const bool HasObjectiveTest = addSuite<ObjectiveTest>("attack/objective");

} // namespace blindspot

#include "test_objective.moc"
