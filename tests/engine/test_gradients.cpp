#include "core/text.h"
#include "engine/call_check.h"
#include "engine/device.h"
#include "engine/engine.h"
#include "graph/model.h"
#include "support.h"

#include <ATen/ops/from_blob.h>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

namespace blindspot {
namespace {

/// A model of tests/models, with what PyTorch computed for it.
struct Case {
    Case(const QJsonObject &entry, const std::string &ending)
        : path(std::string(TEST_MODELS "/") + entry["name"].toString().toStdString()),
          graph(loadModel(path + ending,
                          {.input = {.hasBatchAxis = entry["batch_axis"].toBool()}, .output = {.classAxis = 1}},
                          blackFrame(entry["views"].toInt(), entry["height"].toInt(), entry["width"].toInt()))) {
        QByteArray bytes = contentsOf(path + ".bin");
        const Value &input = graph[graph.inputs.front()];
        const Value &output = graph[graph.output];
        const Tensors parts =
            at::from_blob(bytes.data(), {bytes.size() / 8}, at::kDouble)
                .to(input.dtype, false, /*copy=*/true)
                .split_with_sizes({input.elements(), output.elements(), output.elements(), input.elements()});
        pixels = parts[0].view(input.sizes);
        logits = parts[1].view(output.sizes);
        seed = parts[2].view(output.sizes);
        gradient = parts[3].view(input.sizes);
    }

    at::Tensor view(size_t index) const {
        return pixels.narrow(0, static_cast<int64_t>(index), 1).contiguous(at::MemoryFormat::ChannelsLast);
    }
    double tolerance() const { return pixels.scalar_type() == at::kDouble ? 1e-10 : 1e-4; }

    std::string path;
    Graph graph;
    at::Tensor pixels, logits, seed, gradient;
};

double errorOf(const at::Tensor &actual, const at::Tensor &expected, const at::Tensor &scale) {
    return actual.cpu().sub(expected).norm().item<double>() / scale.norm().item<double>();
}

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
    Engine engine(model.graph, isSelected, {.device = device, .kernels = kernels, .plainCalls = plainCalls},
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

    static void theGpuKernelsMatchAutograd_data() { everyPlanMatchesAutograd_data(); }

    void theGpuKernelsMatchAutograd() const {
        QFETCH(const QJsonObject, entry);
        const Case model(entry, ".pt2");
        compareEveryPlan(model, KernelSet::Fastest, {0}, gpu_->torchDevice());
        compareEveryPlan(model, KernelSet::Portable, {static_cast<size_t>(model.pixels.size(0) - 1)},
                         gpu_->torchDevice());
    }

    static void everyPlanMatchesAutograd_data() {
        QTest::addColumn<QJsonObject>("entry");
        const QJsonArray cases = QJsonDocument::fromJson(contentsOf(TEST_MODELS "/cases.json")).array();
        QVERIFY(!cases.isEmpty());
        for (const QJsonValue entry : cases)
            QTest::newRow(qPrintable(entry["name"].toString())) << entry.toObject();
    }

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

    static void thePlainRouteMatchesAutograd_data() { everyPlanMatchesAutograd_data(); }

    static void thePlainRouteMatchesAutograd() {
        QFETCH(const QJsonObject, entry);
        const Case model(entry, ".pt2");
        const Engine usual(model.graph, std::vector<bool>(static_cast<size_t>(model.pixels.size(0)), true), {},
                           [](Phase) {});
        CallNames all;
        for (const Node &node : usual.program().graph().nodes)
            all.insert(callName(node));
        compareEveryPlan(model, KernelSet::Fastest, {0}, at::kCPU, all);
    }

    static void theCallCheckFindsNothingInRightKernels_data() { everyPlanMatchesAutograd_data(); }

    void theCallCheckFindsNothingInRightKernels() const {
        QFETCH(const QJsonObject, entry);
        const Case model(entry, ".pt2");
        for (const EngineOptions &options :
             {EngineOptions{}, {.usesBfloat16 = true}, {.device = gpu_->torchDevice()}}) {
            const Engine engine(model.graph, std::vector<bool>(static_cast<size_t>(model.pixels.size(0)), true),
                                options, [](Phase) {});
            const CallNames wrong = CallCheck().run(engine.program(), false, [](Phase) {}).wrong;
            QVERIFY2(wrong.empty(), joined({wrong.begin(), wrong.end()}).c_str());
        }
    }

    static void torchScriptMatchesAutograd_data() { everyPlanMatchesAutograd_data(); }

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
