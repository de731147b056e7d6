#include "attack/model/row_gradients.h"
#include "core/text.h"
#include "engine/cpu_allocator.h"
#include "engine/engine.h"
#include "engine/kernels/gather_loops.h"
#include "graph/model.h"
#include "support.h"

#include <ATen/Parallel.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/rand.h>
#include <QScopeGuard>

#include <algorithm>

namespace blindspot {
namespace {

struct FrameSize {
    int64_t views, height, width;
};

constexpr FrameSize Small{6, 27, 38};
constexpr FrameSize Large{6, 180, 320};

/// An engine with random pixels, ready to take gradients.
struct PlannedEngine {
    PlannedEngine(const std::string &model, FrameSize size, size_t selected, KernelSet kernels = KernelSet::Fastest)
        : engine(loadModel(TEST_MODELS "/" + model + ".pt2", {}, blackFrame(size.views, size.height, size.width)),
                 {firstOfSix(selected)}, {.kernels = kernels}, [](Phase) {}) {
        const auto pixels = [&](size_t) {
            return at::rand({1, 3, size.height, size.width}, engine.pixelType())
                .contiguous(at::MemoryFormat::ChannelsLast);
        };
        engine.makePlan({});
        engine.prepare(pixels);
        while (views.size() < selected)
            views.push_back(pixels(0));
    }

    static std::vector<bool> firstOfSix(size_t count) {
        std::vector<bool> isSelected(count, true);
        isSelected.resize(6);
        return isSelected;
    }

    Tensors gradient(uint64_t seed = 0) const {
        return engine.gradient(views, seed, [](const at::Tensor &logits) { return at::ones_like(logits); });
    }

    double measuredPeak() const {
        const int64_t before = cpu_allocator::tensorBytes();
        cpu_allocator::takePeakTensorBytes();
        gradient();
        return static_cast<double>(cpu_allocator::takePeakTensorBytes() - before);
    }

    int64_t callsPerStep(std::string_view name) const {
        const Program &program = engine.program();
        return std::ranges::count_if(program.stepNodes(),
                                     [&](size_t node) { return program.graph().nodes[node].is({name}); });
    }

    Engine engine;
    Tensors views;
};

} // namespace

class PlanningTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void initTestCase() { cpu_allocator::install(); }

    static void unselectedViewsAreComputedOnce_data() {
        QTest::addColumn<QString>("model");
        for (const char *model : {"residual", "attention", "dcn", "norms-and-gates", "within-views"})
            QTest::newRow(model) << model;
    }

    static void unselectedViewsAreComputedOnce() {
        QFETCH(const QString, model);
        const int64_t one = PlannedEngine(model.toStdString(), Small, 1).callsPerStep("conv2d");
        QVERIFY(one > 0);
        QCOMPARE(PlannedEngine(model.toStdString(), Small, 6).callsPerStep("conv2d"), 6 * one);
    }

    static void viewsRunOneAtATime() {
        const PlannedEngine planned("residual", Small, 6);
        const Graph &graph = planned.engine.program().graph();
        std::vector<size_t> viewOf(graph.values.size());
        for (size_t view = 0; view < graph.inputs.size(); ++view)
            viewOf[graph.inputs[view]] = view;
        std::vector<size_t> order;
        for (const Node &node : graph.nodes) {
            order.push_back(0);
            for (const ValueId input : node.inputs())
                order.back() = std::max(order.back(), viewOf[input]);
            viewOf[node.output()] = order.back();
        }
        QVERIFY(std::ranges::is_sorted(order));
        QCOMPARE(std::ranges::count(order, 0), std::ranges::count(order, 4));
    }

    static void samplingIsFused_data() {
        QTest::addColumn<QString>("model");
        QTest::addColumn<int>("reads");
        QTest::newRow("stacked") << "deformable-stacked" << 6 * 2 * 2;
        QTest::newRow("by level") << "deformable-by-level" << 6 * 2 * 2;
        QTest::newRow("dcn") << "dcn" << 6;
        QTest::newRow("dcn, summed") << "dcn-summed" << 6;
        QTest::newRow("aggregation") << "aggregation" << 6 * 2 * 2;
    }

    static void samplingIsFused() {
        QFETCH(const QString, model);
        QFETCH(const int, reads);
        const PlannedEngine planned(model.toStdString(), Small, 6);
        QCOMPARE(planned.callsPerStep("grid_sampler"), 0);
        QCOMPARE(planned.callsPerStep("sample_sum"), reads);
        for (const Node &node : planned.engine.program().graph().nodes)
            QVERIFY(!node.is({"sample_sum"}) || node.tensor("weights") != NoValue);
    }

    static void torchvisionsDeformableConvolutionIsFused() {
        const PlannedEngine planned("torchvision-deform-conv", Small, 1);
        QCOMPARE(planned.callsPerStep("sample_sum"), 3);
        for (const char *name : {"deform_conv2d", "grid_sampler", "batch_norm", "addcmul"})
            QCOMPARE(planned.callsPerStep(name), 0);
    }

    static void poolingIsFusedWhereThatIsExact() {
        QCOMPARE(PlannedEngine("bev-pool", Small, 6).callsPerStep("gather_add"), 1);
        const PlannedEngine others("other-pooling", Small, 6);
        QCOMPARE(others.callsPerStep("gather_add"), 5);
        QCOMPARE(others.callsPerStep("index_add"), 4);
    }

    static void poolingStoresNoProductsAndTakesWhatItForecasts() {
        constexpr double ProductBytes = 6 * 920 * 40 * 64 * 4;
        QVERIFY(PlannedEngine("wide-splat", Large, 6, KernelSet::Autograd).measuredPeak() > 2 * ProductBytes);
        for (const KernelSet kernels : {KernelSet::Fastest, KernelSet::Portable}) {
            const PlannedEngine planned("wide-splat", Large, 6, kernels);
            const double peak = planned.measuredPeak();
            QVERIFY2(peak < ProductBytes * (kernels == KernelSet::Fastest ? 0.25 : 0.75),
                     qPrintable(QString::number(peak)));
            const double ratio = peak / static_cast<double>(planned.engine.plan().step.forecast.peakBytes);
            QVERIFY2(ratio > 0.8 && ratio < 1.1, qPrintable(QString::number(ratio)));
        }
    }

    static void poolingGivesTheSameBitsOnAnyNumberOfThreads() {
        const int usual = at::get_num_threads();
        const auto restore = qScopeGuard([usual] { at::set_num_threads(usual); });
        const at::Tensor rows = at::rand({900, 19});
        const at::Tensor weights = at::rand({20000});
        const RowLinks links{at::rand({20000}).mul(899).to(at::kLong), at::rand({20000}).mul(1999).to(at::kLong)};
        Tensors sums;
        for (const int threads : {1, 5}) {
            at::set_num_threads(threads);
            addLinkedRows(links, weights, rows, sums.emplace_back(rows.new_zeros({2000, 19})));
        }
        QVERIFY(sums[0].any().item<bool>() && sums[0].equal(sums[1]));
    }

    static void leanRulesKeepFarLessThanAutograd() {
        QVERIFY(PlannedEngine("deep-relu", Large, 6).measuredPeak() * 8 <
                PlannedEngine("deep-relu", Large, 6, KernelSet::Autograd).measuredPeak());
    }

    static void checkpointingSavesWhatItForecasts() {
        PlannedEngine planned("deep-silu", Large, 6);
        const double keepingAll = planned.measuredPeak();
        const Tensors expected = planned.gradient();
        QCOMPARE(planned.engine.plan().recomputedShare, 0);
        for (bool hasPlan = true; hasPlan; hasPlan = planned.engine.tightenPlan()) {
            const double ratio =
                planned.measuredPeak() / static_cast<double>(planned.engine.plan().step.forecast.peakBytes);
            QVERIFY2(ratio > 0.9 && ratio < 1.1, qPrintable(QString::number(ratio)));
        }
        QVERIFY(planned.measuredPeak() * 4 < keepingAll);
        QVERIFY(planned.engine.plan().recomputedShare > 0.5 && planned.engine.plan().recomputedShare <= 2);
        QVERIFY(planned.gradient()[3].equal(expected[3]));
    }

    static void aLargerBudgetNeverRecomputesMore() {
        PlannedEngine planned("deep-silu", Large, 6);
        double share = 2;
        for (int64_t budget = 80 * MiB; budget < 400 * MiB; budget += 20 * MiB) {
            const Plan &plan = planned.engine.makePlan({.budgetBytes = budget});
            QVERIFY(plan.peakBytes <= budget && plan.recomputedShare <= share);
            share = plan.recomputedShare;
        }
        QCOMPARE(share, 0);
        QVERIFY_THROWS_EXCEPTION(OverBudget, planned.engine.makePlan({.budgetBytes = MiB}));
    }

    static void oneViewIsRecomputedTwiceWhereNothingElseFits() {
        PlannedEngine planned("deep-silu", Large, 1);
        const Tensors expected = planned.gradient();
        while (planned.engine.tightenPlan()) {
        }
        QVERIFY(planned.engine.plan().step.isNested);
        QVERIFY(planned.gradient().front().equal(expected.front()));
    }

    static void weightsInOneLayoutGiveTheSameBitsInLessMemory() {
        PlannedEngine planned("heavy-weights", Small, 1);
        const Tensors expected = planned.gradient();
        const int64_t withBoth = cpu_allocator::tensorBytes();
        QVERIFY(!planned.engine.makePlan({.prefersLeanest = true}).keepsBackwardWeights);
        QVERIFY(planned.gradient().front().equal(expected.front()));
        QVERIFY(cpu_allocator::tensorBytes() < withBoth - 90 * MiB);
    }

    static void viewsThatNeverMixNeedTheMemoryOfOne() {
        PlannedEngine planned("deep-silu", Large, 6);
        const Tensors expected = planned.gradient();
        const int64_t together = planned.engine.plan().peakBytes;
        const Plan &plan = planned.engine.makePlan({.budgetBytes = together / 3, .byView = ByView::IfCheap});
        QVERIFY(plan.step.isByView && plan.recomputedShare == 0);
        const int64_t before = cpu_allocator::tensorBytes();
        cpu_allocator::takePeakTensorBytes();
        const Tensors byView = RowGradients().take(planned.engine, planned.views, 0,
                                                   [](const at::Tensor &logits) { return at::ones_like(logits); }, {});
        QVERIFY(cpu_allocator::takePeakTensorBytes() - before < together / 3);
        QVERIFY(std::ranges::equal(byView, expected, &at::Tensor::equal));
    }

    static void aLossThatMixesTheViewsStillGetsItsTrueGradient() {
        PlannedEngine planned("deep-silu", Large, 6);
        const auto mixing = [](const at::Tensor &logits) { return logits.roll(1, 0).mul(logits.roll(-1, 0)); };
        const Tensors expected = planned.engine.gradient(planned.views, 0, mixing);
        const int64_t budget = planned.engine.plan().peakBytes / 3;
        QVERIFY(planned.engine.makePlan({.budgetBytes = budget, .byView = ByView::IfCheap}).step.isByView);
        const Graph &graph = planned.engine.program().graph();
        RowGradients rows;
        rows.remember(at::rand(graph[graph.output].sizes)); // As of the step before.
        QVERIFY(
            std::ranges::equal(rows.take(planned.engine, planned.views, 0, mixing, {}), expected, &at::Tensor::equal));
        QVERIFY(rows.doRowsMix());
    }

    static void speltOutAttentionIsFused() {
        const PlannedEngine planned("window-attention", Small, 1);
        QCOMPARE(planned.callsPerStep("attend"), 2);
        QCOMPARE(planned.callsPerStep("softmax"), 0);
    }

    static void windowsAreCutByTheirLinearLayers() {
        const PlannedEngine planned("moved-rows", Small, 1);
        QCOMPARE(planned.callsPerStep("linear_of_rows"), 3);
        QCOMPARE(planned.callsPerStep("mul"), 1); // The scale that is not for the channels.
    }

    static void theLastLayersComputeOnlyTheClassToken() {
        const PlannedEngine planned("class-token", Small, 1);
        std::vector<int64_t> queries;
        const Graph &graph = planned.engine.program().graph();
        for (const size_t node : planned.engine.program().stepNodes()) {
            if (graph.nodes[node].is({"scaled_dot_product_attention"}))
                queries.push_back(graph[graph.nodes[node].output()].size(2));
        }
        QCOMPARE(queries, (Shape{27 * 19 + 1, 1}));
    }

    static void noGraphOutlivesItsStep() {
        for (const char *model : {"attention", "deformable-stacked", "write-through-views"}) {
            const PlannedEngine planned(model, Small, 6);
            planned.gradient();
            const int64_t before = cpu_allocator::tensorBytes();
            QVERIFY(!planned.gradient().front().requires_grad());
            QVERIFY_THROWS_EXCEPTION(
                Cancelled,
                planned.engine.gradient(planned.views, 0, [](const at::Tensor &) -> at::Tensor { throw Cancelled(); }));
            QCOMPARE(cpu_allocator::tensorBytes(), before);
        }
    }

    static void randomOperatorsDrawTheSameWhenRecomputed() {
        const PlannedEngine planned("dropout", Small, 6);
        const Program &program = planned.engine.program();
        Tensors values;
        for (const Value &value : program.graph().values)
            values.push_back(value.constant);
        for (size_t view = 0; view < planned.views.size(); ++view)
            values[program.selectedInputs()[view]] = planned.views[view];
        Executor recomputing(program, values, 7);
        recomputing.run(
            gradientSchedule(program, {Pass{{Segment{0, program.stepNodes().size(), true}}}}),
            [](const at::Tensor &logits) { return at::ones_like(logits); }, [](Phase) {});
        const at::Tensor gradient = recomputing.takeGradient(program.selectedInputs().front());
        QVERIFY(gradient.equal(planned.gradient(7).front()));
        QVERIFY(!gradient.equal(planned.gradient(8).front()));
    }
};

const bool HasPlanningTest = addSuite<PlanningTest>("engine/planning");

} // namespace blindspot

#include "test_planning.moc"
