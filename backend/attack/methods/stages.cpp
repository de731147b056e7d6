#include "attack/methods/stages.h"

namespace blindspot {
namespace {

struct Effort {
    int steps;    ///< Of one APGD.
    int seaSteps; ///< Of one of SEA's runs, in all its legs.
    int targets;
    int starts; ///< For a head that has only one loss.
    int queries;
    int passes;
};

/// AutoAttack's and SEA's own numbers.
constexpr Effort Standard{.steps = 100, .seaSteps = 300, .targets = 9, .starts = 3, .queries = 5000, .passes = 20};
constexpr Effort Quick{.steps = 20, .seaSteps = 30, .targets = 2, .starts = 1, .queries = 400, .passes = 8};
static_assert(Standard.targets + 2 <= MostStages);

const Effort &effortOf(const JobSpec &spec) { return spec.attack.preset == Preset::Quick ? Quick : Standard; }

const HeadOutput &leadOf(const JobSpec &spec, const Model::Info &model) {
    const auto lead =
        std::ranges::find(model.heads, spec.leadHead().name, [](const HeadOutput &head) { return head.card.name; });
    return lead != model.heads.end() ? *lead : model.heads.front();
}

class StageList {
public:
    explicit StageList(const JobSpec &spec) : spec_(spec), effort_(effortOf(spec)) {}

    void addApgd(const std::string &name, LossKind kind, int targetRank = 0) {
        LossSettings &loss = stages.emplace_back(Stage{name, spec_.loss, {{1, effort_.steps}}}).loss;
        loss.kind = kind;
        loss.targetRank = targetRank;
    }

    /// Croce and Hein, 2020. Of a randomised model, as their version "rand".
    void addForImages(int64_t classes, bool isRandomised) {
        addApgd("APGD-CE", LossKind::CrossEntropy);
        if (isRandomised || spec_.loss.target || spec_.loss.vanishing) {
            const bool hasDlr = classes >= 4;
            addApgd(hasDlr ? "APGD-DLR" : "APGD-margin", hasDlr ? LossKind::Dlr : LossKind::Margin);
            return;
        }
        for (int rank = 1; rank <= std::min<int64_t>(effort_.targets, classes - 1); ++rank)
            addApgd("APGD-T", LossKind::Margin, rank);
    }

    /// Croce, Singh and Hein, 2023. A mask's two logits have no direction, and so no spherical loss.
    void addSea(bool isOfMasks) {
        const int early = effort_.seaSteps * 3 / 10;
        for (const auto &[name, kind] : {std::pair("SEA, masked CE", LossKind::MaskedCe),
                                         {"SEA, balanced CE", LossKind::SegPgd},
                                         {"SEA, Jensen-Shannon", LossKind::JensenShannon},
                                         {"SEA, masked spherical", LossKind::Spherical}}) {
            if (kind == LossKind::Spherical && isOfMasks)
                continue;
            addApgd(name, kind);
            stages.back().legs = {{2, early}, {1.5, early}, {1, effort_.seaSteps - 2 * early}};
        }
    }

    void addForBoxes(const OutputCard &head) {
        addApgd("APGD, lost and invented", LossKind::Detection);
        if (head.classes.size() != 1)
            addApgd("APGD, classes", LossKind::BoxClass);
        addApgd("APGD, places", LossKind::BoxPlace);
    }

    void addStarts() {
        for (int start = 0; start < effort_.starts; ++start)
            addApgd("APGD", spec_.loss.kind);
    }

    void addSquare(LossKind kind) {
        stages.push_back({"Square", spec_.loss, {}, effort_.queries});
        stages.back().loss.kind = kind;
    }

    std::vector<Stage> stages;

private:
    const JobSpec &spec_;
    const Effort &effort_;
};

bool hasClassesByCell(const JobSpec &spec, const OutputCard &head) {
    return head.hasClasses() && !head.isDetector() && spec.loss.kind == LossKind::CrossEntropy;
}

} // namespace

StageCost Stage::cost() const {
    StageCost cost{name, 0, queries};
    for (const Leg &leg : legs)
        cost.gradients += leg.steps;
    return cost;
}

bool classifiesImages(const JobSpec &spec, const Model::Info &model) {
    const HeadOutput &lead = leadOf(spec, model);
    return hasClassesByCell(spec, lead.card) && !lead.card.isMasks() && lead.sizes.size() == 2 &&
           spec.attackedHeads().size() == 1;
}

std::vector<Stage> stagesFor(const JobSpec &spec, const Model::Info &model) {
    if (!spec.attack.isWorstCase())
        return {};
    const HeadOutput &lead = leadOf(spec, model);
    const bool isOfImages = classifiesImages(spec, model);
    const bool hasOwnGoal = spec.object || spec.loss.target || spec.loss.vanishing;
    StageList list(spec);
    const LossKind ofSquare = isOfImages ? LossKind::Margin : spec.loss.kind;
    if (spec.attack.preset == Preset::BlackBox) {
        list.addSquare(ofSquare);
        return list.stages;
    }
    if (isOfImages)
        list.addForImages(lead.sizes[1], model.isRandomised);
    else if (hasClassesByCell(spec, lead.card))
        list.addSea(lead.card.isMasks());
    else if (lead.card.isDetector() && !hasOwnGoal)
        list.addForBoxes(lead.card);
    else
        list.addStarts();
    if (spec.attack.norm == Norm::Linf && !model.isRandomised) // It would fit itself to a randomised model's draws.
        list.addSquare(ofSquare);
    return list.stages;
}

int passesFor(const JobSpec &spec, const Model::Info &model) {
    return spec.attack.isWorstCase() && model.isRandomised && spec.loss.passes == 1 ? effortOf(spec).passes
                                                                                    : spec.loss.passes;
}

} // namespace blindspot
