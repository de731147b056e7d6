#include "cases.h"
#include "core/text.h"
#include "engine/call_check.h"
#include "engine/device.h"

#include <ATen/Context.h>
#include <ATen/ops/rand_like.h>
#include <ATen/ops/zeros.h>
#include <QRandomGenerator>

#include <ranges>

namespace blindspot {
namespace {

/// Often at a border.
Span randomSpan(QRandomGenerator &random, int64_t size) {
    const auto below = [&](int64_t limit) -> int64_t { return random.bounded(static_cast<int>(limit)); };
    const int64_t length = 1 + below(size / 5 + 1);
    const int64_t begin = std::clamp<int64_t>(below(size * 3 / 2) - size / 4, 0, size - length);
    return {begin, begin + length};
}

/// Random pixels of a case are selected. The clean frame has other values there, so that PyTorch's results for the
/// case's own pixels are those of an attack's later step.
class Selected {
public:
    Selected(const Case &model, uint32_t seed) : model_(model), random_(seed) {
        at::manual_seed(seed);
        const int views = static_cast<int>(model.pixels.size(0));
        mask_ = at::zeros({views, model.pixels.size(2), model.pixels.size(3)}, at::kBool);
        const int surely = random_.bounded(views);
        for (int view = 0; view < views; ++view) {
            const int parts = view == surely ? random_.bounded(1, 4) : random_.bounded(-3, 3);
            choice_.isViewSelected.push_back(parts >= 0);
            mask_[view].fill_(parts == 0);
            for (int part = 0; part < parts; ++part)
                paint(mask_[view]);
            if (parts > 0)
                choice_.rects[static_cast<size_t>(view)] = rectsOver(mask_[view]);
        }
        clean_ = at::rand_like(model.pixels).where(mask_.unsqueeze(1), model.pixels);
    }

    const PixelChoice &choice() const { return choice_; }

    PixelSource cleanOn(at::Device device) const {
        return [this, device](size_t view) {
            return clean_.narrow(0, static_cast<int64_t>(view), 1)
                .contiguous(at::MemoryFormat::ChannelsLast)
                .to(device);
        };
    }

    /// Under every plan, from keeping everything down to the leanest.
    void compareWithPyTorch(Engine &engine) const {
        engine.makePlan({});
        engine.prepare(cleanOn(engine.program().device()));
        for (bool hasPlan = true; hasPlan && !QTest::currentTestFailed(); hasPlan = engine.tightenPlan())
            compareStep(engine);
    }

private:
    /// A rectangle, or scattered pixels within one.
    void paint(const at::Tensor &mask) {
        const Span rows = randomSpan(random_, mask.size(0));
        const Span columns = randomSpan(random_, mask.size(1));
        const at::Tensor part = mask.slice(0, rows.begin, rows.end).slice(1, columns.begin, columns.end);
        part.bernoulli_(random_.bounded(3) == 0 ? 0.1 : 1);
        part[0][0].fill_(true);
    }

    void compareStep(const Engine &engine) const {
        const at::Device device = engine.program().device();
        Tensors views;
        Shape places;
        for (size_t view = 0; view < choice_.isViewSelected.size(); ++view) {
            if (choice_.isViewSelected[view]) {
                views.push_back(model_.view(view).to(device));
                places.push_back(static_cast<int64_t>(view));
            }
        }
        double error = 1;
        const Tensors gradients = engine.gradient(views, 0, [&](const at::Tensor &logits) {
            error = errorOf(logits, model_.logits, model_.logits);
            return model_.seed.to(device);
        });
        QVERIFY2(error < model_.tolerance(), qPrintable(QString("the logits are off by %1").arg(error)));
        for (size_t index = 0; const int64_t view : places) {
            error = errorOf(gradients[index++][0].cpu().mul(mask_[view]), model_.gradient[view].mul(mask_[view]),
                            model_.gradient);
            QVERIFY2(error < model_.tolerance(), qPrintable(QString("view %1 is off by %2").arg(view).arg(error)));
        }
    }

    const Case &model_;
    QRandomGenerator random_;
    PixelChoice choice_;
    at::Tensor mask_, clean_;
};

uint32_t seedOfRow(uint32_t round) { return qChecksum(QByteArray(QTest::currentDataTag())) * 100U + round; }

int64_t stepCalls(const Engine &engine, std::string_view name) {
    const Program &program = engine.program();
    return std::ranges::count_if(program.stepNodes(),
                                 [&](size_t node) { return program.graph().nodes[node].is({name}); });
}

double stepFlops(Engine &engine) { return engine.makePlan({}).step.forecast.work.flops; }

} // namespace

class PartsTest : public QObject {
    Q_OBJECT

    std::unique_ptr<Device> gpu_;
    std::map<std::string, int> seen_; ///< So that the random tests are known to have met what they are for.

    void compareConesAndTiles(const Case &model, const EngineOptions &options, uint32_t seed) {
        if (model.path.ends_with("tied-maxima"))
            QSKIP("The last bit decides among equal maxima, and a library may round a part otherwise than the whole.");
        const Selected selected(model, seed);
        Engine engine(model.graph, selected.choice(), options, [](Phase) {}, selected.cleanOn(options.device));
        seen_["cones"] += stepCalls(engine, "paste") > 3 ? 1 : 0;
        seen_["deformable cones"] += engine.isConeForOneFrame() ? 1 : 0;
        selected.compareWithPyTorch(engine);
        seen_["nested plans"] += engine.plan().step.isNested ? 1 : 0;
        if (engine.setTiled(true)) {
            ++seen_["tilings"];
            selected.compareWithPyTorch(engine);
        }
    }

private Q_SLOTS:
    /// First, since LibTorch looks for CUDA only once.
    void initTestCase() { gpu_ = Device::open("cuda:1"); }

    static void randomSelectionsMatchAutograd_data() { addCaseRows(); }

    void randomSelectionsMatchAutograd() {
        QFETCH(const QJsonObject, entry);
        const Case model(entry, ".pt2");
        const uint32_t rounds = entry["name"].toString().startsWith("local") ? 6 : 2;
        for (uint32_t round = 0; round < rounds; ++round)
            compareConesAndTiles(model, {.kernels = round % 3 == 1 ? KernelSet::Portable : KernelSet::Fastest},
                                 seedOfRow(round));
        compareConesAndTiles(model, {.device = gpu_->torchDevice()}, seedOfRow(rounds));
    }

    static void randomTilingsMatchAutograd_data() { addCaseRows(); }

    void randomTilingsMatchAutograd() {
        QFETCH(const QJsonObject, entry);
        const Case model(entry, ".pt2");
        QRandomGenerator random(seedOfRow(0));
        int64_t largest = 0;
        for (const Node &node : model.graph.nodes)
            largest = std::max(largest, model.graph[node.output()].bytes() / model.pixels.size(0));
        for (const at::Device device : {at::Device(at::kCPU), gpu_->torchDevice()}) {
            const EngineOptions options{.device = device, .largeBytes = largest / random.bounded(1, 4)};
            const Engine plain(model.graph, model.allViews(), {.device = device}, [](Phase) {});
            const Engine chunked(model.graph, model.allViews(), options, [](Phase) {});
            seen_["chunkings"] += stepCalls(chunked, "cat") > stepCalls(plain, "cat") ? 1 : 0;
            compareConesAndTiles(model, options, random.generate());
        }
    }

    static void theCallCheckFindsNothingInConesAndTiles() {
        for (const char *name :
             {"local-0", "local-1", "local-2", "residual-float32", "torchvision-deform-conv-float32"}) {
            const Case model(caseNamed(name), ".pt2");
            const Selected selected(model, 1);
            Engine engine(
                model.graph, selected.choice(), {.largeBytes = 16384}, [](Phase) {}, selected.cleanOn(at::kCPU));
            engine.setTiled(true);
            const CallNames wrong = CallCheck().run(engine.program(), false, [](Phase) {}).wrong;
            QVERIFY2(wrong.empty(), joined({wrong.begin(), wrong.end()}).c_str());
        }
    }

    static void oneEngineServesOneSelectionAfterAnother() {
        const Case model(caseNamed("torchvision-deform-conv"), ".pt2");
        Engine engine(model.graph, model.allViews(), {}, [](Phase) {});
        for (uint32_t seed = 0; seed < 6; ++seed) {
            const Selected selected(model, seed);
            engine.choose(selected.choice(), selected.cleanOn(at::kCPU));
            selected.compareWithPyTorch(engine);
        }
    }

    static void aRegionCostsWhatItReaches() {
        const Graph graph = loadModel(TEST_MODELS "/deep-relu.pt2", {}, blackFrame(6, 180, 320));
        PixelChoice choice{{true, false, false, false, false, false}};
        Engine engine(graph, choice, {}, [](Phase) {});
        const double ofView = stepFlops(engine);
        choice.rects[0] = {{{{0, 8}, {100, 108}}}, {{{90, 98}, {300, 308}}}};
        engine.choose(choice, {});
        QVERIFY(stepFlops(engine) < 0.05 * ofView);
    }

    static void aGlobalCallEndsTheCone() {
        const Case model(caseNamed("depthwise-gates"), ".pt2");
        PixelChoice choice = model.allViews();
        choice.rects[2] = {{{{5, 7}, {0, 3}}}};
        const Engine engine(model.graph, choice, {}, [](Phase) {});
        const ConeEnd &end = engine.coneEnds().at(0);
        QVERIFY(end.call.is({"mean"}) && !end.isFull && end.view == 2);
        QVERIFY((end.reach == Rects{{{{4, 8}, {0, 4}}}}));
    }

    void theRandomTestsMetWhatTheyAreFor() {
        for (const char *kind : {"cones", "deformable cones", "nested plans", "tilings", "chunkings"}) {
            qInfo("%s: %d", kind, seen_[kind]);
            QVERIFY2(seen_[kind] >= 20, kind);
        }
    }
};

const bool HasPartsTest = addSuite<PartsTest>("engine/parts");

} // namespace blindspot

#include "test_parts.moc"
