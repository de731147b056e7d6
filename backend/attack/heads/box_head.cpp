#include "attack/heads/aim.h"
#include "attack/heads/class_head.h"
#include "core/box_matches.h"
#include "graph/tensor_array.h"

namespace blindspot {
namespace {

/// For a detector's queries, whose last class is "no object". The losses are those of their classes.
class BoxHead : public ClassHead {
public:
    using ClassHead::ClassHead;

protected:
    void chooseLossCells(const Outputs &outputs) override {
        const at::Tensor &boxes = outputs.at("boxes");
        clean_ = {toArray<int32_t>(truth_.withoutFillers(cleanClasses_).squeeze(1)), boxesIn(outputs)};
        at::Tensor isAimed;
        if (aim_)
            isAimed = aimedCells(*aim_, cleanClasses_, boxes.narrow(1, 1, 1), boxes.narrow(1, 0, 1))
                          .logical_and(cleanClasses_.ne(noObject()));
        chooseCells(terms_, cleanClasses_, truth_.fillerRows, isAimed, "the centre of no box");
    }

    void describe(Score &score, const Outputs &outputs, const at::Tensor &classes,
                  const at::Tensor &logProbabilities) const override {
        Prediction &prediction = score.prediction;
        prediction.classes = toArray<int32_t>(classes.squeeze(1));
        prediction.boxes = boxesIn(outputs);
        prediction.confidence = toArray<float>(logProbabilities.gather(1, classes).exp().squeeze(1));

        const BoxMatches matches = matchBoxes(clean_, {prediction.classes, prediction.boxes}, noObject());
        const std::span<const int32_t> queries = prediction.classes.elements().first(matches.isLost.size());
        auto &totals = score.tally.totals;
        totals[total::Boxes] = static_cast<double>(std::ssize(queries) - std::ranges::count(queries, noObject()));
        totals[total::BoxesLost] = static_cast<double>(std::ranges::count(matches.isLost, true));
        totals[total::BoxesGained] = static_cast<double>(std::ranges::count(matches.isGained, true));
    }

private:
    int32_t noObject() const { return static_cast<int32_t>(classCount_ - 1); }
    static Array<float> boxesIn(const Outputs &outputs) {
        return toArray<float>(outputs.at("boxes").transpose(1, 2).clone());
    }

    QueryBoxes clean_;
};

} // namespace

std::unique_ptr<Head> makeBoxHead(const Head::Setup &setup) { return std::make_unique<BoxHead>(setup); }

} // namespace blindspot
