#include "widgets/views/layer.h"

#include "jobs/wording/search_text.h"
#include "widgets/common/labels.h"
#include "widgets/prediction/class_maps.h"
#include "widgets/prediction/ground_overlay.h"

#include <QObject>

namespace blindspot {
namespace {

using Kind = ResultPictures::Kind;

Heat heatOf(const Look &look, const Moment &moment, ResultPictures &results) {
    if (const ModuleChange *change = shownModule(look, *moment.run); look.layer == Layer::Module)
        return change == nullptr || change->isFromAbove ? Heat() : Heat(change->heatmap(), Pooling::Largest);
    const bool isGradient = look.layer == Layer::Gradient;
    const Kind kind = isGradient ? Kind::GradientHeat : Kind::PerturbationHeat;
    for (const bool isSigned : {look.isSigned, false}) { // That without signs stands in while the other is made.
        if (Heat exact = results.get(moment, kind, isSigned ? 1 : 0).heat; !exact.empty())
            return exact;
    }
    const Step *step = moment.step();
    if (step == nullptr || (!isGradient && moment.isAtResult())) // A result need not be the last step's point.
        return {};
    return isGradient ? Heat(step->gradient, Pooling::Largest) : Heat(step->perturbation, Pooling::Mean);
}

/// "step 3", or empty where the layer shows a result.
QString stepOf(Layer layer, const Moment &moment) {
    const bool isOfStep = moment.run->isAttack() && moment.step() != nullptr && layer != Layer::Clean &&
                          layer != Layer::Module && (layer == Layer::Gradient || !moment.isAtResult());
    return isOfStep ? QObject::tr("step %1").arg(moment.step()->index + 1) : QString();
}

/// For a layer other than Clean, when there is nothing to draw.
QString whyAbsent(Layer layer, const Moment &moment) {
    const Run &run = *moment.run;
    const JobSpec &spec = run.job.spec;
    if (layer == Layer::Module)
        return run.activations ? QObject::tr("Choose a module whose outputs are a map, in the Modules panel.")
                               : QObject::tr("Press Why in the Objects panel to measure an attack's modules.");
    if (spec.is<task::Sweep>() || spec.isOfWeights())
        return QObject::tr("This run keeps no pictures; see the Figures panel.");
    if (layer == Layer::Gradient && (spec.patch || spec.attack.isCorruption()))
        return QObject::tr("This run keeps no gradient; see the Attacked layer.");
    if (layer == Layer::Gradient && spec.stepCount() == 0)
        return QObject::tr("Press Take gradient to see where the model is sensitive.");
    if (layer != Layer::Gradient && !run.isAttack())
        return QObject::tr("Press Run to attack the selected pixels.");
    if (!(layer == Layer::Gradient ? moment.gradient() : moment.perturbation()).empty())
        return QObject::tr("Being drawn…");
    if (!moment.stepIndex && run.result && run.result->values.empty())
        return QObject::tr("Being read…");
    if (run.ended && run.steps.empty())
        return QObject::tr("The run took no step.");
    if (spec.search && !run.ended && layer != Layer::Attacked && layer != Layer::Wipe)
        return QObject::tr("Not there until the search ends.");
    if (isHeatmap(layer) || (!run.ended && run.isAttackOnFrame() && !moment.stepIndex && layer != Layer::Amplified))
        return QObject::tr("Shown after the first step.");
    if (!run.ended)
        return QObject::tr("Not there until the attack ends.");
    return run.isAttackOnFrame() ? QObject::tr("A step keeps no pixels. Ctrl+B rebuilds them.")
                                 : QObject::tr("A step keeps no pixels.");
}

/// `shown` is the moment's clean prediction or its attacked one.
void addPredictions(Picture &picture, const Moment &moment, const Prediction &shown) {
    const Card &card = moment.run->job.spec.card;
    picture.prediction = headOverViews(shown, card);
    if (const Prediction *clean = moment.clean()) {
        picture.prediction.trueBoxes = headOverViews(*clean, card).trueBoxes;
        picture.boxes = boxMarksOfAnyHead(*clean, &shown == clean ? Prediction() : shown, card);
    }
}

Picture pictureOf(Layer layer, const Look &look, const NamedMoment &named, ResultPictures &results) {
    const Moment &moment = named.moment;
    Picture picture{.pixels = moment.run->job.frame.pixels, .label = joinedParts({named.name, stepOf(layer, moment)})};
    if (isHeatmap(layer)) {
        picture.heat = heatOf(look, moment, results);
        picture.label = picture.heat.empty() ? QObject::tr("%1, no heatmap").arg(named.name) : picture.label;
        return picture;
    }
    if (layer != Layer::Clean) {
        const ResultPictures::Made made = layer == Layer::Amplified ? results.get(moment, Kind::Amplified, look.gain)
                                                                    : results.get(moment, Kind::Attacked);
        if (made.pixels.empty())
            picture.absence = whyAbsent(layer, moment);
        else
            picture.pixels = made.pixels;
    }
    const Prediction *prediction = layer == Layer::Clean ? moment.clean() : moment.attacked();
    // A stopped run's last prediction is of other pixels than its result.
    const bool isOfOtherPixels = layer != Layer::Clean && moment.predictedStep() != nullptr &&
                                 picture.absence.isEmpty() && moment.livePixels().empty();
    if (look.showsGround && prediction != nullptr && layer != Layer::Amplified && !isOfOtherPixels)
        picture.ground = headOnGround(*prediction, moment.run->job.spec.card);
    if (look.showsPredictions && prediction != nullptr && layer != Layer::Amplified && !isOfOtherPixels)
        addPredictions(picture, moment, *prediction);
    if (!look.showsPredictions && moment.clean() != nullptr && layer != Layer::Amplified) {
        picture.boxes = boxMarksOfAnyHead(*moment.clean(), {}, moment.run->job.spec.card);
        std::erase_if(picture.boxes.all, [](const BoxMark &mark) { return !mark.isTrue(); });
    }
    return picture;
}

} // namespace

Array<uint8_t> pixelsUnderPrediction(const Moment &moment, ResultPictures &results) {
    const Card &card = moment.run->job.spec.card;
    const Drawing kind =
        moment.attacked() != nullptr ? drawingOf(headOverViews(*moment.attacked(), card), card) : Drawing::None;
    if (kind == Drawing::None || kind == Drawing::Classes)
        return {};
    return moment.predictedStep() == nullptr ? results.get(moment, Kind::Attacked).pixels : moment.livePixels();
}

const ModuleChange *shownModule(const Look &look, const Run &run) {
    if (look.layer != Layer::Module || !run.activations)
        return nullptr;
    const auto found = std::ranges::find(run.activations->modules, look.module, &ModuleChange::name);
    return found != run.activations->modules.end() && !found->cells.empty() ? &*found : nullptr;
}

QImage heatImage(const Heat &heat, ColourMap colours, double limit) {
    const Shape &shape = heat.map.levels.shape();
    const auto columns = static_cast<int>(shape.at(2));
    QImage image =
        QImage(heat.map.levels.data(), columns, static_cast<int>(shape.at(1)), columns, QImage::Format_Indexed8).copy();
    image.setColorTable(heat.levelColours(colours, limit, 1));
    return image.convertToFormat(QImage::Format_RGB32);
}

ScaleText scaleText(const Heat &heat, double limit, Layer layer) {
    if (layer == Layer::Module)
        return {"0", QObject::tr("change, over the clean outputs' RMS"),
                (heat.percentile(100) > limit ? "≥ " : "") + toQt(changeShareText(limit))};
    const bool isGradient = layer == Layer::Gradient;
    const QString end = isGradient ? QString::number(limit, 'e', 1)
                                   : QString::number(limit * 255, 'g', 2 + (limit > 0.39 ? 1 : 0)) + "/255";
    const bool isClipped = heat.percentile(100) > limit;
    QString quantity = isGradient ? QObject::tr("|∂ loss / ∂ pixel|, pixels 0–1") : QObject::tr("|local mean change|");
    if (heat.isSigned)
        quantity = isGradient ? QObject::tr("∂ loss / ∂ pixel") : QObject::tr("change of brightness");
    return {heat.isSigned ? (isClipped ? "≤ −" : "−") + end : "0", quantity, (isClipped ? "≥ " : "") + end};
}

LayerContent layerContent(const Look &look, const NamedMoment &shown, const std::optional<NamedMoment> &compared,
                          ResultPictures &results) {
    LayerContent content{.main = pictureOf(look.layer, look, shown, results), .card = shown.moment.run->job.spec.card};
    content.calibration = shown.moment.run->job.frame.calibration;
    content.heatStep = stepOf(look.layer, shown.moment);
    content.note =
        isHeatmap(look.layer) && content.main.heat.empty() ? whyAbsent(look.layer, shown.moment) : content.main.absence;
    if (compared && look.layer != Layer::Clean) {
        content.left = pictureOf(look.layer, look, *compared, results);
    } else if (look.layer == Layer::Wipe) {
        content.left = pictureOf(Layer::Clean, look, {shown.moment, QObject::tr("Clean")}, results);
        content.main.label = QObject::tr("Attacked");
    }
    if (content.left && look.isSigned && content.left->heat.isSigned != content.main.heat.isSigned) {
        Look withoutSigns = look; // One scale must serve both.
        withoutSigns.isSigned = false;
        return layerContent(withoutSigns, shown, compared, results);
    }
    if (const ModuleChange *change = shownModule(look, *shown.moment.run); change != nullptr && change->isFromAbove)
        content.fromAbove = {change->heatmap(), Pooling::Largest};
    content.limit = (content.fromAbove.empty() ? content.main.heat : content.fromAbove).percentile(look.clipPercent);
    if (content.left) {
        content.limit = std::max(content.limit, content.left->heat.percentile(look.clipPercent));
        content.left->heatColours = content.left->heat.levelColours(look.colourMap, content.limit, look.opacity);
    }
    content.main.heatColours = content.main.heat.levelColours(look.colourMap, content.limit, look.opacity);
    if (look.layer == Layer::Gradient)
        content.gradientShares = shown.moment.gradientShares();
    return content;
}

} // namespace blindspot
