#include "cases.h"
#include "core/text.h"
#include "engine/call_check.h"
#include "engine/device.h"
#include "engine/engine.h"

namespace blindspot {
namespace {

void compareWithPyTorch(const Case &model, const Engine &engine, const std::vector<size_t> &selected) {
    const at::Device device = engine.program().device();
    Tensors views;
    for (const size_t view : selected)
        views.push_back(model.view(view).to(device));
    double logitError = 1;
    const Tensors gradients = engine.gradient(views, 0, [&](const at::Tensor &logits) {
        logitError = errorOf(logits, model.logits, model.logits);
        return model.seed.to(device);
    });
    QVERIFY2(logitError < model.tolerance(), qPrintable(QString::number(logitError)));
    for (size_t index = 0; index < selected.size(); ++index) {
        const double error =
            errorOf(gradients[index][0], model.gradient[static_cast<int64_t>(selected[index])], model.gradient);
        QVERIFY2(error < model.tolerance(),
                 qPrintable(QString("view %1 is off by %2").arg(selected[index]).arg(error)));
        QVERIFY2(views[index].cpu().equal(model.view(selected[index])), "the pixels were overwritten");
    }
}

/// From keeping everything down to the leanest plan.
void compareEveryPlan(const Case &model, KernelSet kernels, const std::vector<size_t> &selected,
                      at::Device device = at::kCPU, const CallNames &plainCalls = {}) {
    std::vector<bool> isSelected(static_cast<size_t>(model.pixels.size(0)));
    for (const size_t view : selected)
        isSelected[view] = true;
    Engine engine(model.graph, {isSelected}, {.device = device, .kernels = kernels, .plainCalls = plainCalls},
                  [](Phase) {});
    engine.makePlan({});
    engine.prepare([&](size_t view) { return model.view(view).to(device); });
    for (bool hasPlan = true; hasPlan && !QTest::currentTestFailed(); hasPlan = engine.tightenPlan())
        compareWithPyTorch(model, engine, selected);
}

} // namespace

class GradientsTest : public QObject {
    Q_OBJECT

    std::unique_ptr<Device> gpu_;

private Q_SLOTS:
    /// First, since LibTorch looks for CUDA only once.
    void initTestCase() { gpu_ = Device::open("cuda:1"); }

    static void theGpuKernelsMatchAutograd_data() { addCaseRows(); }

    void theGpuKernelsMatchAutograd() const {
        QFETCH(const QJsonObject, entry);
        const Case model(entry, ".pt2");
        compareEveryPlan(model, KernelSet::Fastest, {0}, gpu_->torchDevice());
        compareEveryPlan(model, KernelSet::Portable, {static_cast<size_t>(model.pixels.size(0) - 1)},
                         gpu_->torchDevice());
    }

    static void everyPlanMatchesAutograd_data() { addCaseRows(); }

    static void everyPlanMatchesAutograd() {
        QFETCH(const QJsonObject, entry);
        const Case model(entry, ".pt2");
        std::vector<size_t> all(static_cast<size_t>(model.pixels.size(0)));
        std::iota(all.begin(), all.end(), 0);
        for (const KernelSet kernels : {KernelSet::Fastest, KernelSet::Portable, KernelSet::Autograd}) {
            compareEveryPlan(model, kernels, all);
            compareEveryPlan(model, kernels, {all.back()});
            if (all.size() > 2)
                compareEveryPlan(model, kernels, {0, 2});
        }
    }

    static void thePlainRouteMatchesAutograd_data() { addCaseRows(); }

    static void thePlainRouteMatchesAutograd() {
        QFETCH(const QJsonObject, entry);
        const Case model(entry, ".pt2");
        const Engine usual(model.graph, model.allViews(), {}, [](Phase) {});
        CallNames all;
        for (const Node &node : usual.program().graph().nodes)
            all.insert(callName(node));
        compareEveryPlan(model, KernelSet::Fastest, {0}, at::kCPU, all);
    }

    static void theCallCheckFindsNothingInRightKernels_data() { addCaseRows(); }

    void theCallCheckFindsNothingInRightKernels() const {
        QFETCH(const QJsonObject, entry);
        const Case model(entry, ".pt2");
        for (const EngineOptions &options :
             {EngineOptions{}, {.usesBfloat16 = true}, {.device = gpu_->torchDevice()}}) {
            const Engine engine(model.graph, model.allViews(), options, [](Phase) {});
            const CallNames wrong = CallCheck().run(engine.program(), false, [](Phase) {}).wrong;
            QVERIFY2(wrong.empty(), joined({wrong.begin(), wrong.end()}).c_str());
        }
    }

    static void torchScriptMatchesAutograd_data() { addCaseRows(); }

    static void torchScriptMatchesAutograd() {
        QFETCH(const QJsonObject, entry);
        const Case model(entry, ".pt");
        QVERIFY(!model.graph.nodes.front().is({"run_plainly"}));
        compareEveryPlan(model, KernelSet::Fastest, {0});
    }
};

const bool HasGradientsTest = addSuite<GradientsTest>("engine/gradients");

} // namespace blindspot

#include "test_gradients.moc"
