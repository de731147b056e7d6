#include "project/figure_json.h"

namespace blindspot {
namespace {

using Json = nlohmann::ordered_json;

Json frameFigures(const FrameScore &scored, const Prediction &reached) {
    Json object{{"frame", scored.frame}, {"name", scored.name}};
    if (!scored.clean || !scored.noise) {
        object["clean_loss"] = reached.loss;
        return object;
    }
    object.update({{"eps", scored.eps},
                   {"clean_loss", scored.clean->loss},
                   {"final_loss", reached.loss},
                   {"clean", figuresOf(*scored.clean)},
                   {"attacked", figuresOf(reached)},
                   {"noise", figuresOf(*scored.noise)}});
    return object;
}

/// Null if there were some, and they were not counted.
Json labelledFrames(const Tally &tally) {
    return tally.has(total::LabelledFrames) || tally.byClass.empty() ? Json(std::lround(tally[total::LabelledFrames]))
                                                                     : Json();
}

} // namespace

Json figuresOf(const Prediction &prediction) {
    Json object{{figure::Loss, nullptr}, {figure::ChangedShare, nullptr}}; // Scripts may count on these two.
    for (const Figure &row : figureRows()) {
        if (prediction.has(row.key))
            object[row.key] = row.unit == Unit::Count ? Json(prediction.count(row.key)) : Json(prediction[row.key]);
    }
    const auto addList = [&](const char *key, const auto &array) {
        if (!array.empty())
            object[key] = std::vector(array.elements().begin(), array.elements().end());
    };
    addList("class_cells", prediction.classCells);
    addList("class_kept", prediction.classKept);
    addList("class_iou", prediction.classIou);
    if (!prediction.otherHeads.empty())
        object["heads"][prediction.head] = figuresOf(prediction.ofHead(prediction.head));
    for (const Prediction &other : prediction.otherHeads)
        object["heads"][other.head] = figuresOf(other);
    return object;
}

Json dataSetFigures(const Run &run) {
    if (!run.job.spec.isOnDataSet())
        return Json::object();
    Json object{{"frames", Json::array()}, {"skipped_frames", Json::array()}};
    for (const Step &step : run.steps) {
        if (step.scored && step.scored->problem.empty())
            object["frames"].push_back(frameFigures(*step.scored, step.prediction));
        else if (step.scored)
            object["skipped_frames"].push_back({{"frame", step.scored->frame}, {"error", step.scored->problem}});
    }
    for (const CurvePoint &point : run.curve()) {
        if (point.attacked.frames() > 0)
            object["curve"].push_back({{"eps", point.eps},
                                       {"frames", std::lround(point.attacked.frames())},
                                       {"labelled_frames", labelledFrames(point.attacked)},
                                       {"clean", figuresOf(predictionOf(point.clean))},
                                       {"attacked", figuresOf(predictionOf(point.attacked))},
                                       {"noise", figuresOf(predictionOf(point.noise))}});
    }
    if (run.result) {
        for (const WeightGradient &weight : run.result->weights)
            object["weights"].push_back({{"name", weight.name}, {"count", weight.count}, {"l2", weight.l2}});
    }
    return object;
}

} // namespace blindspot
